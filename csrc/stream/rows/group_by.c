/*
 * Stages that work out aggregates. Their nodes have what a weir.private.Grouping has.
 * The keys are those of the groups, then those of the aggregates' selectors.
 *   group_by: gives a row a group
 *   aggregate: a sink, which ends with its one aggregate; with `of_items`, that of the items
 *
 * first, last and list hand back the very tables and functions that Lua gave them, so these stay in
 * Lua. Rows that hold any are given one by one.
 *
 * group_fold.c calls the functions of weir.fold, and group_spill.c goes on past `memory`.
 */
#include <lauxlib.h>

#include "relation/saving.h"
#include "stream/rows/group_state.h"
#include "stream/rows/relations.h"
#include "value/error.h"
#include "value/read.h"

static Move end_batch(Stage *stage, lua_State *L) {
  GroupBy *group_by = (GroupBy *)stage;
  if (group_by->culprit == NO_CULPRIT)
    return group_by_check_size(group_by, L);
  stage_unpack_item(stage, L, &group_by->batch, (Lane)group_by->culprit);
  return stage_fail_with(stage, L, &group_by->problem);
}

/* Reads the weir.private.Aggregate at the top. `*keys` counts those that are spoken for. */
static void read_measure(GroupBy *group_by, lua_State *L, uint32_t number, uint32_t *keys) {
  int top = lua_gettop(L);
  AggregateForm form = aggregate_form(node_list(L, top, "form"));
  Value selectors = node_list(L, top, "selectors");
  form.arity += group_by->holding.stage.keyed_by_item;
  Measure measure = {{.form = form},
                     *keys,
                     selectors.length > 0 ? selector_field(selectors.as.items[0]) : value_nil()};
  if (!grouping_set_measure(&group_by->grouping, number, measure))
    error_raise_no_memory(L);
  Ordering *ordering = group_by->grouping.measures[number].aggregate.ordering;
  for (uint32_t i = 0; ordering != NULL && i < ordering->count; i++)
    ordering->keys[i].field = selector_field(selectors.as.items[i + 1]);
  *keys += form.arity;
  lua_settop(L, top);
}

void group_by_open(Stage *stage, lua_State *L, int node) {
  GroupBy *group_by = (GroupBy *)stage;
  Grouping *grouping = &group_by->grouping;
  holding_open(&group_by->holding, L, node);
  stage->keyed_by_item = node_flag(L, node, "of_items");
  if (lua_getfield(L, node, "group_names") == LUA_TNIL)
    lua_getfield(L, node, "names");
  lua_getfield(L, node, "aggregates");
  uint32_t columns = (uint32_t)lua_rawlen(L, -2), measures = (uint32_t)lua_rawlen(L, -1);
  if (!grouping_open(grouping, columns - measures, measures))
    error_raise_no_memory(L);
  grouping->groups.holder = &stage->holder;
  uint32_t keys = columns - measures;
  for (uint32_t i = 0; i < measures; i++, lua_pop(L, 1)) {
    lua_rawgeti(L, -1, (lua_Integer)i + 1);
    read_measure(group_by, L, i, &keys);
  }
  for (uint32_t i = 0; i < columns; i++, lua_pop(L, 1)) {
    lua_rawgeti(L, -2, (lua_Integer)i + 1);
    grouping->fields[i].key = value_read_scalar(L, -1);
  }
  folds_open(group_by, L, node);
  stage->reads_only_keys = group_by->fold_count == 0;
  group_by->end_batch = end_batch;
}

/* Input */

static bool compares_content(AggregateKind kind) {
  return AGGREGATES[kind].summary == SUMMARY_EXTREME ||
         AGGREGATES[kind].summary == SUMMARY_DISTINCT;
}

CellForm group_by_form(const Stage *stage, int key) {
  const GroupBy *group_by = (const GroupBy *)stage;
  if (key == THE_ITEM)
    return group_by->fold_count > 0 ? CELL_ITSELF : CELL_UNUSED;
  for (uint32_t i = 0; i < group_by->grouping.measure_count; i++) {
    const Measure *measure = &group_by->grouping.measures[i];
    AggregateForm form = measure->aggregate.form;
    if (form.arity > 0 && measure->key == (uint32_t)key && !compares_content(form.kind))
      return CELL_ITSELF;
  }
  return CELL_CONTENT;
}

static Move add_batch(Stage *stage, lua_State *L, const Batch *batch) {
  GroupBy *group_by = (GroupBy *)stage;
  Grouping *grouping = &group_by->grouping;
  const KeyProbe *probes = holding_probes(stage, &grouping->groups);
  Problem problem;
  group_by->batch = *batch;
  group_by->culprit = NO_CULPRIT;
  if (!group_by->defers || grouping->groups.width == 0)
    group_by_note_added(group_by, grouping_add(grouping, batch, probes, &group_by->problem));
  else if (!group_by_add_or_defer(group_by, L, probes, &problem))
    return stage_fail_with(stage, L, &problem);
  return group_by->fold_count > 0 ? folds_start(group_by, L) : end_batch(stage, L);
}

static void name_errands(const Stage *stage, Errands *errands) {
  holding_ask_probes(&((const GroupBy *)stage)->grouping.groups, errands);
}

/* A weak table or a finalizer would tell if an object that no group keeps were held back. */
static bool accepts_lane(const Stage *stage, const Batch *batch, Lane lane) {
  const Grouping *grouping = &((const GroupBy *)stage)->grouping;
  for (uint32_t i = 0; i < grouping->measure_count; i++) {
    const Aggregate *aggregate = &grouping->measures[i].aggregate;
    if (aggregate->form.kind == AGGREGATE_FOLD || aggregate->ordering != NULL)
      return false;
    for (uint32_t key = 0; key < aggregate->form.arity; key++) {
      Value cell = batch->keys[grouping->measures[i].key + key].cells[lane];
      bool may_be_dropped = cell.type == VALUE_OPAQUE && aggregate->form.kind != AGGREGATE_LIST;
      if (may_be_dropped || !aggregate_accepts(aggregate, cell))
        return false;
    }
  }
  return true;
}

/* Output */

static bool has_more_groups(const Holding *holding) {
  const GroupBy *group_by = (const GroupBy *)holding;
  return group_by->given < grouping_count(&group_by->grouping);
}

static bool fill_with_groups(Holding *holding, Portion *portion, Problem *problem) {
  (void)problem;
  GroupBy *group_by = (GroupBy *)holding;
  uint32_t left = grouping_count(&group_by->grouping) - group_by->given;
  portion->first = group_by->given;
  portion->count = left < group_by->portion_groups ? left : group_by->portion_groups;
  group_by->given += portion->count;
  return true;
}

static bool make_rows(void *owner, Portion *portion, uint32_t done, Serving *serving) {
  return grouping_rows(&((GroupBy *)owner)->grouping, portion->first + done, portion->count - done,
                       &portion->arena, &serving->batch, &portion->problem);
}

static void begin_output(GroupBy *group_by) {
  static const Outflow outflow = {has_more_groups, fill_with_groups, make_rows};
  Holding *holding = &group_by->holding;
  size_t mean = grouping_size(&group_by->grouping) / (grouping_count(&group_by->grouping) + 1U);
  size_t count = holding->portion_size / (mean + 1) + 1;
  group_by->portion_groups = count < BATCH_LANES ? (uint32_t)count : BATCH_LANES;
  holding_begin_output(holding, &outflow, holding->stage.holder.kept > 0);
}

static Move pull_group_by(Stage *stage, lua_State *L) {
  GroupBy *group_by = (GroupBy *)stage;
  if (group_by->is_folding)
    return folds_go_on(stage, L);
  if (group_by->is_shedding)
    return group_by_shed(group_by, L);
  if (stage->input != NULL)
    return MOVE_PULL;
  return group_by->holding.may_spill ? group_by_give_spilled(group_by, L)
                                     : holding_serve(&group_by->holding, L);
}

static Move finish_group_by(Stage *stage, lua_State *L) {
  GroupBy *group_by = (GroupBy *)stage;
  Problem problem;
  if (stage->failed)
    return MOVE_PULL;
  if (!grouping_finish(&group_by->grouping, &problem))
    return stage_fail_with(stage, L, &problem);
  if (!folds_finish(group_by, L))
    return stage_fail_no_memory(stage, L);
  if (!group_by->holding.may_spill)
    begin_output(group_by);
  return MOVE_AGAIN;
}

/* Checkpoints. The output leaves the groups as they are, but a quantile reorders its values. */

static bool can_save_groups(const Stage *stage) {
  return !stage->has_taken && !((const Holding *)stage)->may_spill;
}

static void save_groups(Stage *stage, lua_State *L, Saver *saver) {
  (void)L;
  portions_wait(&((Holding *)stage)->portions);
  grouping_save(&((GroupBy *)stage)->grouping, saver);
}

static void restore_groups(Stage *stage, lua_State *L, Loader *loader) {
  (void)L;
  grouping_load(&((GroupBy *)stage)->grouping, loader);
}

#define SAVES_GROUPS .save = save_groups, .restore = restore_groups, .can_save = can_save_groups

static void release_group_by(Stage *stage) {
  holding_release((Holding *)stage);
  grouping_free(&((GroupBy *)stage)->grouping);
  tape_free(&((GroupBy *)stage)->own_rows);
}

const StageClass group_by_stage = {.name = "group_by",
                                   .size = sizeof(GroupBy),
                                   .open = group_by_open,
                                   .pull = pull_group_by,
                                   .form = group_by_form,
                                   .batch = add_batch,
                                   .may_defer = accepts_lane,
                                   .finish = finish_group_by,
                                   .name_errands = name_errands,
                                   .report = holding_report,
                                   SAVES_GROUPS,
                                   .release = release_group_by};

static Move end_with_aggregate(Stage *stage, lua_State *L) {
  GroupBy *group_by = (GroupBy *)stage;
  Problem problem;
  Batch row;
  if (stage->failed)
    return MOVE_PULL;
  if (!grouping_finish(&group_by->grouping, &problem) ||
      !grouping_rows(&group_by->grouping, 0, 1, &group_by->holding.scratch, &row, &problem))
    return stage_fail_with(stage, L, &problem);
  Value result = row.columns[0]->cells[0];
  value_push(L, value_is_missing(result) ? value_nil() : result, STAGE_SLOTS);
  return MOVE_END;
}

const StageClass aggregate_stage = {.name = "aggregate",
                                    .size = sizeof(GroupBy),
                                    .open = group_by_open,
                                    .pull = pull_group_by,
                                    .form = group_by_form,
                                    .batch = add_batch,
                                    .may_defer = accepts_lane,
                                    .finish = end_with_aggregate,
                                    SAVES_GROUPS,
                                    .release = release_group_by};
