/* What group_by.c shares with group_fold.c, which calls the functions of weir.fold. */
#ifndef WEIR_STREAM_ROWS_GROUP_STATE_H
#define WEIR_STREAM_ROWS_GROUP_STATE_H

#include "relation/grouping.h"
#include "stream/rows/holding.h"

typedef struct GroupBy {
  Stage stage;
  Grouping grouping;
  Budget budget;
  uint32_t given; /* groups */
  Arena scratch;
  struct Fold *folds;
  uint32_t fold_count, next_fold;
  uint64_t checked_epoch;
  /* the batch in hand */
  Batch batch;
  uint32_t added; /* lanes; if that is not all, the next has the problem */
  Problem problem;
  bool is_folding;
} GroupBy;

/* Reads the node's `folds`, a weir.private.Fold for each such aggregate. */
void folds_open(GroupBy *group_by, lua_State *L, int node);

/* Folds the lanes that were added, and then goes on with group_by_end_batch. */
Move folds_start(GroupBy *group_by, lua_State *L);
Move folds_go_on(Stage *stage, lua_State *L);

/* Gives the one group of nothing its first accumulators. False without memory. */
bool folds_finish(GroupBy *group_by, lua_State *L);

Move group_by_end_batch(GroupBy *group_by, lua_State *L);

#endif
