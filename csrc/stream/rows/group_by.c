/*
 * Stages that work out aggregates. Their nodes have `memory`, and what a weir.private.Grouping has.
 * The keys are those of the groups, then one for each aggregate that has a selector.
 *   group_by: gives a row a group
 *   aggregate: a sink, which ends with its one aggregate; with `of_items`, that of the items
 *
 * first, last and list hand back the very tables and functions that Lua gave them, so these stay in
 * Lua. Rows that hold any are given one by one.
 */
#include <lauxlib.h>

#include "relation/grouping.h"
#include "stream/rows/holding.h"
#include "stream/rows/relations.h"
#include "value/error.h"
#include "value/read.h"

typedef struct GroupBy {
  Stage stage;
  Grouping grouping;
  Budget budget;
  uint32_t given; /* groups */
  Arena scratch;
} GroupBy;

/* Reads the weir.private.Aggregate at the top. `*keys` counts those that are spoken for. */
static Measure read_measure(GroupBy *group_by, lua_State *L, int *keys) {
  AggregateKind kind = aggregate_named(node_text(L, lua_gettop(L), "kind"));
  bool has_key = lua_getfield(L, -1, "selector") != LUA_TNIL || group_by->stage.keyed_by_item;
  Value selector = value_read_scalar(L, -1);
  lua_pop(L, 1);
  return (Measure){.aggregate = aggregate_new(kind, group_by->grouping.groups.width > 0,
                                              &group_by->stage.holder),
                   .key = has_key ? (*keys)++ : -1,
                   .field = selector.type == VALUE_OPAQUE ? value_nil() : selector};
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
  int keys = (int)(columns - measures);
  for (uint32_t i = 0; i < measures; i++, lua_pop(L, 1)) {
    lua_rawgeti(L, -1, (lua_Integer)i + 1);
    grouping->measures[i] = read_measure(group_by, L, &keys);
  }
  for (uint32_t i = 0; i < columns; i++, lua_pop(L, 1)) {
    lua_rawgeti(L, -2, (lua_Integer)i + 1);
    grouping->fields[i].key = value_read_scalar(L, -1);
  }
}

/* Input */

static bool compares_content(AggregateKind kind) {
  return AGGREGATES[kind].summary == SUMMARY_EXTREME ||
         AGGREGATES[kind].summary == SUMMARY_DISTINCT;
}

static CellForm form_of(const Stage *stage, int key) {
  const Grouping *grouping = &((const GroupBy *)stage)->grouping;
  if (key == THE_ITEM)
    return CELL_UNUSED;
  for (uint32_t i = 0; i < grouping->measure_count; i++) {
    if (grouping->measures[i].key == key && !compares_content(grouping->measures[i].aggregate.kind))
      return CELL_ITSELF;
  }
  return CELL_CONTENT;
}

static Move add_batch(Stage *stage, lua_State *L, const Batch *batch) {
  GroupBy *group_by = (GroupBy *)stage;
  Problem problem;
  uint32_t added = grouping_add(&group_by->grouping, batch, &problem);
  if (added < batch->selection.count) {
    stage_unpack_item(stage, L, batch, batch->selection.lanes[added]);
    return stage_fail_with(stage, L, &problem);
  }
  return holding_is_over(stage, L, &group_by->budget, grouping_size(&group_by->grouping))
             ? holding_fail(stage, L, "the groups")
             : MOVE_PULL;
}

/* A weak table or a finalizer would tell if an object that no group keeps were held back. */
static bool accepts_lane(const Stage *stage, const Batch *batch, Lane lane) {
  const Grouping *grouping = &((const GroupBy *)stage)->grouping;
  for (uint32_t i = 0; i < grouping->measure_count; i++) {
    const Measure *measure = &grouping->measures[i];
    Value cell = measure->key < 0 ? value_nil() : batch->keys[measure->key].cells[lane];
    bool may_be_dropped = cell.type == VALUE_OPAQUE && measure->aggregate.kind != AGGREGATE_LIST;
    if (may_be_dropped || !aggregate_accepts(&measure->aggregate, cell))
      return false;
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
  return MOVE_AGAIN;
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
