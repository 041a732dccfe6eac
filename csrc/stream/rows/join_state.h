/* What the parts of the join stage share; see join.c. */
#ifndef WEIR_STREAM_ROWS_JOIN_STATE_H
#define WEIR_STREAM_ROWS_JOIN_STATE_H

#include "relation/column_union.h"
#include "relation/join_solver.h"
#include "relation/ordering.h"
#include "relation/pairs.h"
#include "stream/rows/holding.h"

enum { SLOT_LEFT = SLOT_OWN };

typedef struct Join {
  Holding holding;
  How how;
  bool combines;
  MergeRule rule;
  /* the right side */
  JoinTable table;
  KeyTypes types;
  OrderedKey time;         /* of an as-of join */
  ShapeSet shapes;         /* the first few of its records', if they are to be merged */
  const Shape *only_shape; /* of them all, if batches can be merged with them; or NULL */
  bool is_opened, is_loaded;
  Stage *left; /* while the right side is being read */
  /* the left lanes in hand, or the one item in SLOT_LEFT */
  Matching matching;
  bool has_item;
  uint32_t unmatched; /* right rows that have been looked at, after the end of the left */
  /* merging */
  ColumnUnion columns[SIDES]; /* that are null where their side is missing */
  const Shape *first_left;
  bool knows_left_columns;
  LastMerge last;
  bool owes_left_columns; /* those of `last` are not yet in `columns` */
  /* past `memory` */
  uint32_t deferred_rows; /* of the table */
  DeferredJoin deferred;
  _Atomic int64_t dropped;
  Batch unmerged;  /* results that go one by one, each with its right item as its key */
  Problem refusal; /* of the item in SLOT_LEFT, if it has a code; it follows the results */
  Arena fixed;
} Join;

static inline bool join_as_side(Value *item, Arena *arena, Problem *problem) {
  const Record *side = NULL;
  if (!merge_side(*item, &side, arena, problem))
    return false;
  *item = value_record(side);
  return true;
}

/* How many left lanes come before the first with a key that can never match. */
static inline uint32_t join_check_left(const Join *join, const Batch *batch, Problem *problem) {
  const JoinTable *table = &join->table;
  Selection lanes = batch->selection;
  if (table->is_asof)
    lanes.count = asof_index_check(&table->index, batch->keys[table->keys.width], lanes, problem);
  return key_types_check(join->types, batch->keys, lanes, problem);
}

/* join_right.c */

/*
 * Whether a lane has a table that all of its matches must share, as they would if it had come as a
 * loose item: only what weir read is copied for each, and a lifted function's tables are the
 * user's.
 */
bool join_lane_is_shared(const Join *join, const Batch *batch, Lane lane);

void join_name_right_errand(const Join *join, Errands *errands);

Move join_take_right_batch(Join *join, lua_State *L, const Batch *batch);

Move join_end_right_side(Join *join, lua_State *L);

/* join_give.c */

/* Whether a batch has what it takes to be merged as a batch, apart from names that clash. */
bool join_batch_is_whole(const Join *join, const Batch *batch);

/* Whether the columns of the next left item are needed, even if it has no match. */
static inline bool join_wants_first_left(const Join *join) {
  return join->how == HOW_RIGHT && !join->combines && join->first_left == NULL;
}

/* Takes note of them, for the item in hand. False without memory. */
bool join_note_first_left(Join *join, lua_State *L);

bool join_plan_merge(Join *join, const Shape *left, const Shape *right, Problem *problem);

/* For when rows of these shapes were merged on another thread. False without memory. */
bool join_note_merged(Join *join, const Shape *left);

/* Marks and counts what the pairs in hand have found. */
void join_note_pairs(Join *join);

/* Makes their batch, on any thread. Unless the join only filters, `merge` is for their shapes. */
bool join_make_batch(const Join *join, const Pairs *pairs, const Merge *merge, Arena *arena,
                     Batch *batch);

Move join_give_pairs(Join *join, lua_State *L);

/* The left item is in hand, or nil; `right` is packed, or NULL. */
Move join_give_one(Join *join, lua_State *L, const char *right);

/* A row that weir read is copied for each match but the last, so a change reaches no other. */
Move join_give_next_match(Join *join, lua_State *L);

Move join_give_unmatched(Join *join, lua_State *L);

/* join_spill.c */

/* Defers some rows of the table, and empties it after the last. */
Move join_defer_table(Join *join, lua_State *L);

bool join_defer_right(Join *join, lua_State *L, const Batch *batch, const RightLanes *lanes,
                      Problem *problem);

Move join_defer_left(Join *join, lua_State *L, const Batch *batch);

/* Once the left side has ended or failed, or has been refused. */
Move join_give_spilled(Join *join, lua_State *L);

#endif
