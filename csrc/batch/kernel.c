#include "batch/kernel.h"

void exits_add_all(Exits *exits, Batch *batch) {
  for (uint32_t i = 0; i < batch->selection.count; i++)
    exits_add(exits, batch->selection.lanes[i]);
  batch->selection.count = 0;
}

bool batch_add_key(Batch *batch, Key key, Arena *arena) {
  Key *keys = ARENA_NEW(arena, Key, batch->key_count + 1);
  if (keys == NULL)
    return false;
  for (uint32_t i = 0; i < batch->key_count; i++)
    keys[i] = batch->keys[i];
  keys[batch->key_count++] = key;
  batch->keys = keys;
  return true;
}
