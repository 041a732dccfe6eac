/*
 * weir.fold in a group_by. Each item goes to all the functions before the next does, unless all are
 * lifted: then each runs on by itself, up to an item that needs Lua.
 */
#include "lift/compiler/lifted.h"
#include "lift/machine/machine.h"
#include "stream/rows/group_state.h"
#include "stream/run/run.h"
#include "value/anchors.h"
#include "value/error.h"
#include "value/kernel_box.h"
#include "value/read.h"

enum { SLOT_FOLDS = SLOT_OWN };

typedef struct Fold {
  Aggregate *aggregate;
  const KernelBox *box; /* NULL unless it is lifted */
  Value init;
  uint32_t done; /* lanes of the batch */
} Fold;

static void push_field(const GroupBy *group_by, lua_State *L, uint32_t fold, const char *name) {
  stage_push(&group_by->holding.stage, L, SLOT_FOLDS);
  lua_rawgeti(L, -1, (lua_Integer)fold + 1);
  lua_getfield(L, -1, name);
  lua_replace(L, -3);
  lua_pop(L, 1);
}

void folds_open(GroupBy *group_by, lua_State *L, int node) {
  Grouping *grouping = &group_by->grouping;
  lua_getfield(L, node, "folds");
  stage_keep(&group_by->holding.stage, L, SLOT_FOLDS);
  group_by->folds = ARENA_NEW(&grouping->arena, Fold, grouping->measure_count);
  if (group_by->folds == NULL) {
    error_raise_no_memory(L);
    return;
  }
  for (uint32_t i = 0; i < grouping->measure_count; i++) {
    if (grouping->measures[i].aggregate.form.kind != AGGREGATE_FOLD)
      continue;
    push_field(group_by, L, group_by->fold_count, "kernel");
    push_field(group_by, L, group_by->fold_count, "init");
    group_by->folds[group_by->fold_count++] = (Fold){
        &grouping->measures[i].aggregate, lua_touserdata(L, -2), value_read_scalar(L, -1), 0};
    lua_pop(L, 2);
  }
}

static void check_guards(GroupBy *group_by, lua_State *L) {
  bool are_current = true;
  for (uint32_t i = 0;
       group_by->checked_epoch != group_by->holding.stage.run->epoch && i < group_by->fold_count;
       i++) {
    const KernelBox *box = group_by->folds[i].box;
    push_field(group_by, L, i, "kernel");
    are_current = are_current &&
                  (box == NULL || box->is_current == NULL || box->is_current(L, lua_gettop(L)));
    lua_pop(L, 1);
  }
  group_by->checked_epoch = group_by->holding.stage.run->epoch;
  group_by->holding.stage.run->careful |= !are_current;
  for (uint32_t i = 0; !are_current && i < group_by->fold_count; i++)
    group_by->folds[i].box = NULL;
}

static void fold_in_c(GroupBy *group_by, Fold *fold) {
  Batch rest = group_by->batch;
  rest.selection = (Selection){rest.selection.lanes + fold->done, group_by->added - fold->done};
  Accumulators accumulators = {aggregate_held(fold->aggregate), group_by->grouping.ids + fold->done,
                               fold->init};
  holding_reset_scratch(&group_by->holding);
  fold->done += machine_fold(&((const Lifted *)fold->box->kernel)->program, &rest, accumulators,
                             &group_by->holding.scratch);
}

/* Makes the value at the top a group's accumulator. False without memory. */
static bool keep_accumulator(GroupBy *group_by, lua_State *L, const Fold *fold, uint32_t group) {
  Value value = value_read_scalar(L, -1), old = aggregate_held(fold->aggregate)[group];
  if (value.type == VALUE_OPAQUE && old.type == VALUE_OPAQUE && value.as.address == old.as.address)
    return true;
  if (value.type == VALUE_OPAQUE)
    value.length = anchors_add(L, &group_by->holding.stage.holder, lua_gettop(L));
  return aggregate_replace(fold->aggregate, group, value);
}

static Move after_call(Stage *stage, lua_State *L) {
  GroupBy *group_by = (GroupBy *)stage;
  Fold *fold = &group_by->folds[group_by->next_fold];
  if (lua_isnil(L, -1)) {
    lua_pushliteral(L, "the function of weir.fold returned nil; return the accumulator");
    return stage_fail(stage, L);
  }
  return keep_accumulator(group_by, L, fold, group_by->grouping.ids[fold->done++])
             ? MOVE_AGAIN
             : stage_fail_no_memory(stage, L);
}

static Move fold_in_lua(GroupBy *group_by, lua_State *L, const Fold *fold) {
  Stage *stage = &group_by->holding.stage;
  stage_unpack_item(stage, L, &group_by->batch, group_by->batch.selection.lanes[fold->done]);
  push_field(group_by, L, group_by->next_fold, "call");
  value_push(L, aggregate_held(fold->aggregate)[group_by->grouping.ids[fold->done]], STAGE_SLOTS);
  lua_pushvalue(L, STAGE_ITEM);
  return stage_call(stage, 2, 1, after_call, stage_fail);
}

Move folds_go_on(Stage *stage, lua_State *L) {
  GroupBy *group_by = (GroupBy *)stage;
  check_guards(group_by, L);
  group_by->next_fold = 0;
  for (uint32_t i = 1; i < group_by->fold_count; i++) {
    if (group_by->folds[i].done < group_by->folds[group_by->next_fold].done)
      group_by->next_fold = i;
  }
  Fold *fold = &group_by->folds[group_by->next_fold];
  uint32_t done = fold->done;
  if (done == group_by->added) {
    group_by->is_folding = false;
    return group_by->end_batch(stage, L);
  }
  if (fold->box != NULL)
    fold_in_c(group_by, fold);
  return fold->done > done ? MOVE_AGAIN : fold_in_lua(group_by, L, fold);
}

Move folds_start(GroupBy *group_by, lua_State *L) {
  for (uint32_t i = 0; i < group_by->fold_count; i++)
    group_by->folds[i].done = 0;
  group_by->is_folding = true;
  return folds_go_on(&group_by->holding.stage, L);
}

bool folds_finish(GroupBy *group_by, lua_State *L) {
  for (uint32_t i = 0; group_by->grouping.groups.width == 0 && i < group_by->fold_count; i++) {
    push_field(group_by, L, i, "init");
    if (aggregate_held(group_by->folds[i].aggregate)->type == VALUE_NIL &&
        !keep_accumulator(group_by, L, &group_by->folds[i], 0))
      return false;
    lua_pop(L, 1);
  }
  return true;
}
