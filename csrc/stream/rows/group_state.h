/* What the parts of the group_by stage share; see group_by.c. group_by_time builds on them. */
#ifndef WEIR_STREAM_ROWS_GROUP_STATE_H
#define WEIR_STREAM_ROWS_GROUP_STATE_H

#include "relation/group_results.h"
#include "stream/rows/holding.h"

enum { NO_CULPRIT = BATCH_LANES };

typedef struct GroupBy {
  Holding holding;
  Grouping grouping;
  uint32_t given, portion_groups;
  struct Fold *folds;
  uint32_t fold_count, next_fold;
  uint64_t checked_epoch;
  /* the batch in hand */
  Batch batch;
  uint32_t added;   /* of its lanes */
  uint32_t culprit; /* the lane that has the problem */
  Problem problem;
  bool is_folding;
  Handler end_batch; /* follows once its lanes have been added and folded */
  /* past `memory` */
  bool is_shedding, has_shed, defers;
  Budget objects;          /* once it defers, for what it keeps in Lua */
  Lane known[BATCH_LANES]; /* the lanes in hand that were not deferred */
  RowWriting writing;
  Tape own_rows;
  DeferredGroups deferred;
} GroupBy;

static inline void group_by_note_added(GroupBy *group_by, uint32_t added) {
  group_by->added = added;
  if (added < group_by->batch.selection.count)
    group_by->culprit = group_by->batch.selection.lanes[added];
}

/* group_by.c */

void group_by_open(Stage *stage, lua_State *L, int node);

CellForm group_by_form(const Stage *stage, int key);

/* group_spill.c */

Move group_by_check_size(GroupBy *group_by, lua_State *L);

Move group_by_shed(GroupBy *group_by, lua_State *L);

/* Narrows the batch in hand to the lanes of known groups. False if the others cannot be deferred.
 */
bool group_by_add_or_defer(GroupBy *group_by, lua_State *L, const KeyProbe *probes,
                           Problem *problem);

Move group_by_give_spilled(GroupBy *group_by, lua_State *L);

/* group_fold.c */

/* Reads the node's `folds`, a weir.private.Fold for each such aggregate. */
void folds_open(GroupBy *group_by, lua_State *L, int node);

/* Folds the lanes that were added, and then goes on with `end_batch`. */
Move folds_start(GroupBy *group_by, lua_State *L);
Move folds_go_on(Stage *stage, lua_State *L);

/* Gives the one group of nothing its first accumulators. False without memory. */
bool folds_finish(GroupBy *group_by, lua_State *L);

#endif
