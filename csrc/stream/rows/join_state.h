/* What the parts of the join stage share; see join.c. */
#ifndef WEIR_STREAM_ROWS_JOIN_STATE_H
#define WEIR_STREAM_ROWS_JOIN_STATE_H

#include "relation/column_union.h"
#include "relation/join_table.h"
#include "relation/pairs.h"
#include "stream/rows/holding.h"
#include "value/read.h"

/* SLOT_KEPT holds the right side's objects; SLOT_ANCHORS has them, and the left's, weakly. */
enum { SLOT_KEPT = SLOT_OWN, SLOT_ANCHORS, SLOT_LEFT };

typedef enum How { HOW_INNER, HOW_LEFT, HOW_RIGHT, HOW_FULL, HOW_SEMI, HOW_ANTI } How;

typedef struct Join {
  Stage stage;
  How how;
  bool combines;
  size_t memory, lua_bytes;
  MergeRule rule;
  JoinTable table;
  ColumnUnion columns[SIDES]; /* that are null where their side is missing */
  const Shape *first_left;
  bool is_opened, is_loaded;
  bool has_objects; /* on the right, so that merged rows cannot be a batch */
  Stage *left;      /* while the right side is being read */
  /* the left lanes in hand, or the one item in SLOT_LEFT */
  Pairs pairs;
  bool has_item;
  uint32_t firsts[BATCH_LANES]; /* for each lane, its next match */
  uint32_t done, count;
  uint32_t unmatched; /* right rows that have been looked at, after the end of the left */
  LastMerge last;
  bool owes_left_columns; /* those of `last` are not yet in `columns` */
  Arena fixed, scratch;
} Join;

static inline bool join_only_filters(const Join *join) {
  return join->how >= HOW_SEMI;
}

static inline bool join_keeps_lone(const Join *join, Side side) {
  return join->how == HOW_FULL || join->how == (side == SIDE_LEFT ? HOW_LEFT : HOW_RIGHT);
}

static inline bool join_as_side(Value *item, Arena *arena, Problem *problem) {
  const Record *side = NULL;
  if (!merge_side(*item, &side, arena, problem))
    return false;
  *item = value_record(side);
  return true;
}

/* join_right.c */

Move join_take_right_item(Join *join, lua_State *L, const Batch *keys);

Move join_take_right_batch(Join *join, lua_State *L, const Batch *batch);

Move join_end_right_side(Join *join, lua_State *L);

/* join_give.c */

/* The left item in hand as a side. Its tables stay Lua's, in `anchors`. */
bool join_read_left(Join *join, lua_State *L, int anchors, Value *left, Problem *problem);

bool join_plan_merge(Join *join, const Shape *left, const Shape *right, Problem *problem);

Move join_give_pairs(Join *join, lua_State *L);

/* A row that weir read is copied for each match but the last, as `combine` may change it. */
Move join_give_next_match(Join *join, lua_State *L);

Move join_give_unmatched(Join *join, lua_State *L);

#endif
