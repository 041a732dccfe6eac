/* Stages that look for equal keys. Their nodes have `key_count`, or else an item is its own key. */
#ifndef WEIR_STREAM_ROWS_KEYED_H
#define WEIR_STREAM_ROWS_KEYED_H

#include "stream/run/stage.h"

/* Returns how many keys there are. */
static inline uint32_t keyed_open(Stage *stage, lua_State *L, int node) {
  stage->keyed_by_item = !node_flag(L, node, "key_count");
  return stage->keyed_by_item ? 1 : (uint32_t)node_integer(L, node, "key_count");
}

static inline CellForm keyed_form(const Stage *stage, int key) {
  (void)stage;
  return key == THE_ITEM ? CELL_UNUSED : CELL_CONTENT;
}

/* Hands on some lanes of the input's batch, and drops the others. */
static inline Move keyed_give(Stage *stage, lua_State *L, const Batch *batch, Selection kept) {
  stage->counts.dropped += batch->selection.count - kept.count;
  return kept.count == 0 ? MOVE_PULL : stage_give_lanes(stage, L, batch, kept);
}

#endif
