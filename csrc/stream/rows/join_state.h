/* What the parts of the join stage share; see join.c. */
#ifndef WEIR_STREAM_ROWS_JOIN_STATE_H
#define WEIR_STREAM_ROWS_JOIN_STATE_H

#include "relation/column_union.h"
#include "relation/join_table.h"
#include "relation/pairs.h"
#include "stream/rows/holding.h"
#include "value/read.h"

enum { SLOT_LEFT = SLOT_OWN };

typedef enum How { HOW_INNER, HOW_LEFT, HOW_RIGHT, HOW_FULL, HOW_SEMI, HOW_ANTI } How;

typedef struct Join {
  Stage stage;
  How how;
  bool combines;
  Budget budget;
  MergeRule rule;
  JoinTable table;
  ColumnUnion columns[SIDES]; /* that are null where their side is missing */
  const Shape *first_left;
  bool is_opened, is_loaded;
  Stage *left; /* while the right side is being read */
  /* the left lanes in hand, or the one item in SLOT_LEFT */
  Pairs pairs;
  bool has_item;
  uint32_t firsts[BATCH_LANES]; /* for each lane, its next match */
  uint32_t done, count;
  uint32_t unmatched; /* right rows that have been looked at, after the end of the left */
  LastMerge last;
  bool owes_left_columns; /* those of `last` are not yet in `columns` */
  ShapeMemo memo;         /* for the items that are read into the scratch */
  Arena fixed, scratch;
} Join;

static inline bool join_only_filters(const Join *join) {
  return join->how >= HOW_SEMI;
}

static inline bool join_keeps_lone(const Join *join, Side side) {
  return join->how == HOW_FULL || join->how == (side == SIDE_LEFT ? HOW_LEFT : HOW_RIGHT);
}

static inline void join_reset_scratch(Join *join) {
  shape_memo_detach(&join->memo);
  arena_reset(&join->scratch);
}

static inline bool join_as_side(Value *item, Arena *arena, Problem *problem) {
  const Record *side = NULL;
  if (!merge_side(*item, &side, arena, problem))
    return false;
  *item = value_record(side);
  return true;
}

/*
 * Whether a lane has a table that all of its matches must share, as they would if it had come as a
 * loose item: only what weir read is copied for each, and a lifted function's tables are the
 * user's.
 */
bool join_lane_is_shared(const Join *join, const Batch *batch, Lane lane);

/* join_right.c */

Move join_take_right_batch(Join *join, lua_State *L, const Batch *batch);

Move join_end_right_side(Join *join, lua_State *L);

/* join_give.c */

/* The left item in hand as a side. Its tables stay Lua's, until the next is read. */
bool join_read_left(Join *join, lua_State *L, Value *left, Problem *problem);

bool join_plan_merge(Join *join, const Shape *left, const Shape *right, Problem *problem);

Move join_give_pairs(Join *join, lua_State *L);

/* A row that weir read is copied for each match but the last, so that changes to one result reach
 * no other. */
Move join_give_next_match(Join *join, lua_State *L);

Move join_give_unmatched(Join *join, lua_State *L);

#endif
