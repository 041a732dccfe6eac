/*
 * Stages that work out aggregates. Their nodes have `memory`, and what a weir.private.Grouping has.
 * The keys are those of the groups, then those of the aggregates' selectors.
 *   group_by: gives a row a group
 *   aggregate: a sink, which ends with its one aggregate; with `of_items`, that of the items
 *
 * first, last and list hand back the very tables and functions that Lua gave them, so these stay in
 * Lua. Rows that hold any are given one by one.
 */
#include <lauxlib.h>

#include "stream/rows/group_state.h"
#include "stream/rows/relations.h"
#include "value/error.h"
#include "value/read.h"

static Value field_of(Value selector) {
  return selector.type == VALUE_OPAQUE ? value_nil() : selector;
}

static Ordering *new_ordering(AggregateForm form, Value selectors, Arena *arena) {
  Ordering *ordering = ARENA_NEW(arena, Ordering, 1);
  OrderedKey *keys = ARENA_NEW(arena, OrderedKey, form.arity - 1);
  if (ordering == NULL || keys == NULL)
    return NULL;
  *ordering = (Ordering){.groups = key_table_new(0), .keys = keys, .count = form.arity - 1};
  for (uint32_t i = 0; i < ordering->count; i++)
    keys[i] =
        (OrderedKey){(form.descending >> i & 1) != 0, .field = field_of(selectors.as.items[i + 1])};
  return ordering;
}

/* Reads the weir.private.Aggregate at the top. `*keys` counts those that are spoken for. */
static Measure read_measure(GroupBy *group_by, lua_State *L, uint32_t *keys) {
  Grouping *grouping = &group_by->grouping;
  int top = lua_gettop(L);
  AggregateForm form = aggregate_form(node_list(L, top, "form"));
  Value selectors = node_list(L, top, "selectors");
  form.arity += group_by->stage.keyed_by_item;
  Measure measure = {aggregate_new(form, grouping->groups.width > 0, &group_by->stage.holder),
                     *keys, selectors.length > 0 ? field_of(selectors.as.items[0]) : value_nil()};
  if (form.kind == AGGREGATE_LIST && form.arity > 1 &&
      (measure.aggregate.ordering = new_ordering(form, selectors, &grouping->arena)) == NULL)
    error_raise_no_memory(L);
  *keys += form.arity;
  lua_settop(L, top);
  return measure;
}

static void open_group_by(Stage *stage, lua_State *L, int node) {
  GroupBy *group_by = (GroupBy *)stage;
  Grouping *grouping = &group_by->grouping;
  group_by->budget = holding_budget(L, node);
  stage->keyed_by_item = node_flag(L, node, "of_items");
  lua_getfield(L, node, "names");
  lua_getfield(L, node, "aggregates");
  uint32_t columns = (uint32_t)lua_rawlen(L, -2), measures = (uint32_t)lua_rawlen(L, -1);
  if (!grouping_open(grouping, columns - measures, measures))
    error_raise_no_memory(L);
  grouping->groups.holder = &stage->holder;
  uint32_t keys = columns - measures;
  for (uint32_t i = 0; i < measures; i++, lua_pop(L, 1)) {
    lua_rawgeti(L, -1, (lua_Integer)i + 1);
    grouping->measures[i] = read_measure(group_by, L, &keys);
  }
  for (uint32_t i = 0; i < columns; i++, lua_pop(L, 1)) {
    lua_rawgeti(L, -2, (lua_Integer)i + 1);
    grouping->fields[i].key = value_read_scalar(L, -1);
  }
  folds_open(group_by, L, node);
}

/* Input */

static bool compares_content(AggregateKind kind) {
  return AGGREGATES[kind].summary == SUMMARY_EXTREME ||
         AGGREGATES[kind].summary == SUMMARY_DISTINCT;
}

static CellForm form_of(const Stage *stage, int key) {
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

Move group_by_end_batch(GroupBy *group_by, lua_State *L) {
  Stage *stage = &group_by->stage;
  const Batch *batch = &group_by->batch;
  if (group_by->added < batch->selection.count) {
    stage_unpack_item(stage, L, batch, batch->selection.lanes[group_by->added]);
    return stage_fail_with(stage, L, &group_by->problem);
  }
  return holding_is_over(stage, L, &group_by->budget, grouping_size(&group_by->grouping))
             ? holding_fail(stage, L, "the groups")
             : MOVE_PULL;
}

static Move add_batch(Stage *stage, lua_State *L, const Batch *batch) {
  GroupBy *group_by = (GroupBy *)stage;
  group_by->batch = *batch;
  group_by->added = grouping_add(&group_by->grouping, batch, &group_by->problem);
  return group_by->fold_count > 0 ? folds_start(group_by, L) : group_by_end_batch(group_by, L);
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

static Move give_rows(Stage *stage, lua_State *L) {
  GroupBy *group_by = (GroupBy *)stage;
  Problem problem;
  Batch rows;
  Value row;
  bool holds_objects = stage->holder.kept > 0;
  arena_reset(&group_by->scratch);
  if (!grouping_rows(&group_by->grouping, group_by->given, holds_objects ? 1 : BATCH_LANES,
                     &group_by->scratch, &rows, &problem))
    return stage_fail_with(stage, L, &problem);
  if (!holds_objects) {
    group_by->given += rows.size;
    return stage_give_batch(stage, &rows);
  }
  if (!batch_item(&rows, 0, &group_by->scratch, &row))
    return stage_fail_no_memory(stage, L);
  value_push(L, row, STAGE_SLOTS);
  group_by->given++;
  return stage_give_combined(stage, L);
}

static Move pull_group_by(Stage *stage, lua_State *L) {
  const GroupBy *group_by = (GroupBy *)stage;
  if (group_by->is_folding)
    return folds_go_on(stage, L);
  if (stage->input != NULL || group_by->given == grouping_count(&group_by->grouping))
    return MOVE_PULL;
  return give_rows(stage, L);
}

static Move finish_group_by(Stage *stage, lua_State *L) {
  GroupBy *group_by = (GroupBy *)stage;
  Problem problem;
  if (stage->failed)
    return MOVE_PULL;
  if (!grouping_finish(&group_by->grouping, &problem))
    return stage_fail_with(stage, L, &problem);
  return folds_finish(group_by, L) ? MOVE_AGAIN : stage_fail_no_memory(stage, L);
}

static void release_group_by(Stage *stage) {
  grouping_free(&((GroupBy *)stage)->grouping);
  arena_free(&((GroupBy *)stage)->scratch);
}

const StageClass group_by_stage = {.name = "group_by",
                                   .size = sizeof(GroupBy),
                                   .open = open_group_by,
                                   .pull = pull_group_by,
                                   .form = form_of,
                                   .batch = add_batch,
                                   .may_defer = accepts_lane,
                                   .finish = finish_group_by,
                                   .release = release_group_by};

static Move end_with_aggregate(Stage *stage, lua_State *L) {
  GroupBy *group_by = (GroupBy *)stage;
  Problem problem;
  Batch row;
  if (stage->failed)
    return MOVE_PULL;
  if (!grouping_finish(&group_by->grouping, &problem) ||
      !grouping_rows(&group_by->grouping, 0, 1, &group_by->scratch, &row, &problem))
    return stage_fail_with(stage, L, &problem);
  Value result = row.columns[0]->cells[0];
  value_push(L, value_is_missing(result) ? value_nil() : result, STAGE_SLOTS);
  return MOVE_END;
}

const StageClass aggregate_stage = {.name = "aggregate",
                                    .size = sizeof(GroupBy),
                                    .open = open_group_by,
                                    .pull = pull_group_by,
                                    .form = form_of,
                                    .batch = add_batch,
                                    .may_defer = accepts_lane,
                                    .finish = end_with_aggregate,
                                    .release = release_group_by};
