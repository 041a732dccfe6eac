#include "stream/rows/keys.h"

#include "batch/kernel.h"

bool keys_read(lua_State *L, uint32_t count, uint32_t compared, const Reading *reading,
               Batch *batch) {
  Key *keys = ARENA_NEW(reading->arena, Key, count);
  Value *cells = ARENA_NEW(reading->arena, Value, count);
  if (keys == NULL || cells == NULL)
    return problem_no_memory(reading->problem);
  for (uint32_t i = 0; i < count; i++) {
    int index = stage_key((int)i);
    if (i >= compared)
      cells[i] = value_read_scalar(L, index);
    else if (!value_read(L, index, reading, &cells[i]))
      return false;
    keys[i] = (Key){&cells[i], lua_toboolean(L, index + 1)};
  }
  *batch = (Batch){.size = 1, .selection = selection_all(1), .keys = keys, .key_count = count};
  return true;
}

void keys_push_item(lua_State *L) {
  lua_pushvalue(L, STAGE_ITEM);
  lua_pushboolean(L, false);
}

bool keys_add_items(Batch *batch, Arena *arena) {
  const Value *items = batch_items(batch, arena);
  return items != NULL && batch_add_key(batch, (Key){.cells = items}, arena);
}
