/* The keys of a Lua item as a batch of one lane, so that a keyed stage is written over batches. */
#ifndef WEIR_STREAM_ROWS_KEYS_H
#define WEIR_STREAM_ROWS_KEYS_H

#include "stream/run/stage.h"
#include "value/read.h"

/* How many keys came with the item in hand. Ask before pushing anything. */
static inline uint32_t keys_count(lua_State *L) {
  return (uint32_t)(lua_gettop(L) - STAGE_ITEM) / 2;
}

/*
 * Makes a batch that has lane 0, the `count` keys of the item in hand, and no columns: the item
 * stays at STAGE_ITEM. The first `compared` keys are read by content. In the others a table is
 * opaque, like a function, and nothing anchors it: the value itself is at stage_key. The batch
 * stands on the reading's arena and on the stack.
 */
bool keys_read(lua_State *L, uint32_t count, uint32_t compared, const Reading *reading,
               Batch *batch);

/* For a stage without selectors: makes the item in hand its own one key. */
void keys_push_item(lua_State *L);

/* The same for a batch, which is only a view. False without memory. */
bool keys_add_items(Batch *batch, Arena *arena);

#endif
