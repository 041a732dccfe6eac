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
#include "stream/rows/keys.h"
#include "stream/rows/relations.h"
#include "value/error.h"

/* SLOT_ENDS has the object that each first and last holds, so the one before can be collected. */
enum { SLOT_ANCHORS = SLOT_OWN, SLOT_ENDS };

typedef struct GroupBy {
  Stage stage;
  Grouping grouping;
  size_t memory;
  bool of_items;
  bool holds_objects;
  uint32_t given; /* groups */
  Arena scratch;
} GroupBy;

/* Reads the weir.private.Aggregate at the top. `*keys` counts those that are spoken for. */
static Measure read_measure(const GroupBy *group_by, lua_State *L, int *keys) {
  static const char *const kinds[] = {"count",          "sum",   "mean", "min",  "max", "median",
                                      "count_distinct", "first", "last", "list", NULL};
  lua_getfield(L, -1, "kind");
  AggregateKind kind = (AggregateKind)luaL_checkoption(L, -1, NULL, kinds);
  bool has_key = lua_getfield(L, -2, "selector") != LUA_TNIL || group_by->of_items;
  Value selector = value_read_scalar(L, -1);
  lua_pop(L, 2);
  return (Measure){.aggregate = aggregate_new(kind, group_by->grouping.groups.width > 0),
                   .key = has_key ? (*keys)++ : -1,
                   .field = selector.type == VALUE_OPAQUE ? value_nil() : selector};
}

static void open_group_by(Stage *stage, lua_State *L, int node) {
  GroupBy *group_by = (GroupBy *)stage;
  Grouping *grouping = &group_by->grouping;
  group_by->memory = (size_t)node_integer(L, node, "memory");
  group_by->of_items = node_flag(L, node, "of_items");
  holding_new_table(stage, L, SLOT_ANCHORS);
  holding_new_table(stage, L, SLOT_ENDS);
  lua_getfield(L, node, "names");
  lua_getfield(L, node, "aggregates");
  uint32_t columns = (uint32_t)lua_rawlen(L, -2), measures = (uint32_t)lua_rawlen(L, -1);
  if (!grouping_open(grouping, columns - measures, measures))
    error_raise_no_memory(L);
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

static Move pull_within_memory(Stage *stage, lua_State *L) {
  const GroupBy *group_by = (GroupBy *)stage;
  return grouping_size(&group_by->grouping) > group_by->memory ? MOVE_AGAIN : stage_pull(stage, L);
}

static Move add_batch(Stage *stage, lua_State *L, const Batch *batch) {
  GroupBy *group_by = (GroupBy *)stage;
  Batch keyed = *batch;
  arena_reset(&group_by->scratch);
  if (group_by->of_items && !keys_add_items(&keyed, &group_by->scratch))
    return stage_fail_no_memory(stage, L);
  Problem problem;
  uint32_t added = grouping_add(&group_by->grouping, &keyed, &problem);
  if (added == batch->selection.count)
    return pull_within_memory(stage, L);
  stage_unpack(stage, L, batch, batch->selection.lanes[added]);
  return stage_fail_with(stage, L, &problem);
}

static bool accepts_lane(const Stage *stage, const Batch *batch, Lane lane) {
  const GroupBy *group_by = (const GroupBy *)stage;
  const Measure *measures = group_by->grouping.measures;
  for (uint32_t i = 0; i < group_by->grouping.measure_count; i++) {
    int key = measures[i].key;
    if (key >= 0 && !aggregate_accepts(&measures[i].aggregate, group_by->of_items
                                                                   ? batch_glance(batch, lane)
                                                                   : batch->keys[key].cells[lane]))
      return false;
  }
  return true;
}

static bool compares_content(AggregateKind kind) {
  return kind == AGGREGATE_MIN || kind == AGGREGATE_MAX || kind == AGGREGATE_COUNT_DISTINCT;
}

static bool read_item(GroupBy *group_by, lua_State *L, Batch *batch, Problem *problem) {
  const Grouping *grouping = &group_by->grouping;
  uint32_t count = keys_count(L);
  Reading reading = {.arena = &group_by->scratch,
                     .problem = problem,
                     .anchors = holding_push_table(&group_by->stage, L, SLOT_ANCHORS)};
  if (!keys_read(L, count, grouping->groups.width, &reading, batch))
    return false;
  for (uint32_t i = 0; i < grouping->measure_count; i++) {
    int key = grouping->measures[i].key;
    if (compares_content(grouping->measures[i].aggregate.kind) &&
        !value_read(L, stage_key(key), &reading, (Value *)batch->keys[key].cells))
      return false;
  }
  return true;
}

static lua_Integer place_of_end(const Grouping *grouping, uint32_t group, uint32_t measure) {
  return (lua_Integer)group * grouping->measure_count + measure + 1;
}

/* Keeps the object of the item in hand alive, if the measure took it. */
static void keep_object(GroupBy *group_by, lua_State *L, uint32_t number, Value object) {
  Grouping *grouping = &group_by->grouping;
  Measure *measure = &grouping->measures[number];
  AggregateKind kind = measure->aggregate.kind;
  Value held;
  Problem none;
  if (kind == AGGREGATE_LIST) {
    stage_push(&group_by->stage, L, SLOT_ANCHORS);
    lua_pushvalue(L, stage_key(measure->key));
    lua_rawsetp(L, -2, object.as.address);
    lua_pop(L, 1);
  } else if ((kind == AGGREGATE_FIRST || kind == AGGREGATE_LAST) &&
             aggregate_result(&measure->aggregate, grouping->ids[0], &held, &none) &&
             held.type == VALUE_OPAQUE && held.as.address == object.as.address) {
    stage_push(&group_by->stage, L, SLOT_ENDS);
    lua_pushvalue(L, stage_key(measure->key));
    lua_rawseti(L, -2, place_of_end(grouping, grouping->ids[0], number));
    lua_pop(L, 1);
  }
}

static Move add_item(Stage *stage, lua_State *L) {
  GroupBy *group_by = (GroupBy *)stage;
  Grouping *grouping = &group_by->grouping;
  Problem problem;
  Batch batch;
  if (group_by->of_items)
    keys_push_item(L);
  arena_reset(&group_by->scratch);
  if (!read_item(group_by, L, &batch, &problem))
    return stage_reject_with(stage, L, &problem);
  if (grouping_add(grouping, &batch, &problem) == 0)
    return stage_fail_with(stage, L, &problem);
  for (uint32_t i = 0; i < grouping->measure_count; i++) {
    int key = grouping->measures[i].key;
    if (key >= 0 && batch.keys[key].cells->type == VALUE_OPAQUE)
      keep_object(group_by, L, i, *batch.keys[key].cells);
  }
  return pull_within_memory(stage, L);
}

/* Output */

/* Pushes the anchors, with the objects of the only row's first and last among them. */
static int push_anchors(const GroupBy *group_by, lua_State *L, const Batch *row) {
  const Grouping *grouping = &group_by->grouping;
  int anchors = holding_push_table(&group_by->stage, L, SLOT_ANCHORS);
  int ends = holding_push_table(&group_by->stage, L, SLOT_ENDS);
  for (uint32_t i = 0; i < grouping->measure_count; i++) {
    Value result = row->columns[grouping->groups.width + i]->cells[0];
    if (result.type == VALUE_OPAQUE) {
      lua_rawgeti(L, ends, place_of_end(grouping, group_by->given, i));
      lua_rawsetp(L, anchors, result.as.address);
    }
  }
  return anchors;
}

static Move give_rows(Stage *stage, lua_State *L) {
  GroupBy *group_by = (GroupBy *)stage;
  Problem problem;
  Batch rows;
  Value row;
  arena_reset(&group_by->scratch);
  if (!grouping_rows(&group_by->grouping, group_by->given,
                     group_by->holds_objects ? 1 : BATCH_LANES, &group_by->scratch, &rows,
                     &problem))
    return stage_fail_with(stage, L, &problem);
  if (!group_by->holds_objects) {
    group_by->given += rows.size;
    return stage_give_batch(stage, &rows);
  }
  if (!batch_item(&rows, 0, &group_by->scratch, &row))
    return stage_fail_no_memory(stage, L);
  value_push(L, row, push_anchors(group_by, L, &rows));
  group_by->given++;
  return stage_give_combined(stage, L);
}

static Move pull_group_by(Stage *stage, lua_State *L) {
  const GroupBy *group_by = (GroupBy *)stage;
  if (stage->input != NULL && grouping_size(&group_by->grouping) > group_by->memory)
    return holding_fail(stage, L, "the groups");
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
  group_by->holds_objects =
      !holding_is_empty(stage, L, SLOT_ANCHORS) || !holding_is_empty(stage, L, SLOT_ENDS);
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
                                   .item = add_item,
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
  value_push(L, value_is_missing(result) ? value_nil() : result, push_anchors(group_by, L, &row));
  return MOVE_END;
}

const StageClass aggregate_stage = {.name = "aggregate",
                                    .size = sizeof(GroupBy),
                                    .open = open_group_by,
                                    .pull = pull_group_by,
                                    .item = add_item,
                                    .batch = add_batch,
                                    .may_defer = accepts_lane,
                                    .finish = end_with_aggregate,
                                    .release = release_group_by};
