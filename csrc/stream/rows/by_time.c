/*
 * The stage of group_by_time. Its node has what that of group_by has, and `size` and `every`, or
 * `gap`; `lateness`; and `time`, the selector of its last key.
 *
 * With `idle`, it sets `patience` whenever it pulls: how far the watermark is from closing a
 * window. A source that has waited sets `quiet_for` to how long, and reports that it is quiet.
 */
#include <math.h>

#include "stream/rows/by_time_state.h"
#include "stream/rows/relations.h"
#include "value/anchors.h"

enum { BOUNDS = 2 }; /* the columns `start` and `stop` */

static Value node_value(lua_State *L, int node, const char *name) {
  lua_getfield(L, node, name);
  return value_read_scalar(L, -1);
}

static Move end_additions(Stage *stage, lua_State *L);

static void open_by_time(Stage *stage, lua_State *L, int node) {
  ByTime *by_time = (ByTime *)stage;
  group_by_open(stage, L, node);
  by_time_clear_measures(by_time);
  by_time->group_by.end_batch = end_additions;
  by_time->timeline = (Timeline){node_value(L, node, "size"), node_value(L, node, "every"),
                                 node_value(L, node, "gap"),
                                 time_of(node_value(L, node, "lateness")), .watermark = -HUGE_VAL};
  by_time->time_field = selector_field(node_value(L, node, "time"));
  by_time->follows_clock = node_flag(L, node, "idle");
  lua_getfield(L, node, "steps");
  by_time->key_count = (uint32_t)lua_rawlen(L, -1) - 1;
}

/* Putting lanes in their windows */

static bool check_time(const ByTime *by_time, Value time, Problem *problem) {
  const Timeline *timeline = &by_time->timeline;
  if (value_is_missing(time))
    problem_set(problem, PROBLEM_DATA, "the item has no time");
  else if (!value_is_number(time))
    problem_set(problem, time.type == VALUE_TEXT ? PROBLEM_USAGE : PROBLEM_DATA,
                "the time must be milliseconds, not %s; read it as \"timestamp\" with `types` or "
                "`cast`",
                value_describe_type(time));
  else if (!(fabs(time_of(time)) < 0x1p52))
    problem_set(problem, PROBLEM_DATA, "%.14g is no time in milliseconds", time_of(time));
  else if (timeline_has_closed(timeline, time_of(time)))
    problem_set(problem, PROBLEM_LATE,
                "the item is late, %.14g ms behind the watermark; to wait for such items, raise "
                "`lateness`",
                timeline->watermark - time_of(time));
  else
    return true;
  return shape_blame_column(by_time->time_field, problem);
}

static bool add_addition(ByTime *by_time, Addition addition) {
  return buffer_append(&by_time->additions, &addition, sizeof addition);
}

static bool release_waiting(ByTime *by_time, uint32_t number, double until) {
  TimeWindow *window = timeline_window(&by_time->timeline, number);
  for (; window->first != NULL && window->first->time <= until;
       window->first = window->first->next) {
    if (!add_addition(by_time, (Addition){window->first, .window = number}))
      return false;
  }
  return true;
}

/* What the aggregates would refuse is refused now, while the item has its place. */
static bool make_lane_wait(ByTime *by_time, uint32_t number, Lane lane, Problem *problem) {
  Batch one = by_time->input;
  one.selection = selection_of_lane(lane);
  if (grouping_screen(&by_time->group_by.grouping, &one, problem) == 0)
    return false;
  Waiting *waiting = by_time_new_waiting(by_time);
  if (waiting == NULL)
    return problem_no_memory(problem);
  waiting->time = time_of(one.keys[by_time->key_count].cells[lane]);
  waiting->ordinal = by_time->timeline.items;
  for (uint32_t i = 0; i <= by_time->key_count; i++)
    waiting->cells[i] = i < by_time->key_count ? one.keys[i].cells[lane] : value_null();
  if ((by_time->group_by.fold_count > 0 &&
       !batch_item(&one, lane, &by_time->arena, &waiting->cells[by_time->key_count])) ||
      !by_time_keep_waiting(by_time, waiting))
    return problem_no_memory(problem);
  window_add_waiting(timeline_window(&by_time->timeline, number), waiting);
  return release_waiting(by_time, number, by_time->timeline.watermark) ||
         problem_no_memory(problem);
}

static bool place_lane(ByTime *by_time, uint32_t owner, Lane lane, Problem *problem) {
  Timeline *timeline = &by_time->timeline;
  Value time = by_time->input.keys[by_time->key_count].cells[lane];
  buffer_clear(&by_time->numbers);
  if (!timeline_place(timeline, owner, time, &by_time->numbers))
    return problem_no_memory(problem);
  const uint32_t *numbers = BUFFER_ITEMS(&by_time->numbers, uint32_t);
  size_t count = BUFFER_COUNT(&by_time->numbers, uint32_t);
  by_time->group_by.holding.stage.counts.dropped += count == 0;
  if (timeline->gap.type != VALUE_NIL &&
      (time_of(time) > timeline->watermark || timeline_window(timeline, *numbers)->first != NULL))
    return make_lane_wait(by_time, *numbers, lane, problem);
  for (size_t i = 0; i < count; i++) {
    if (!add_addition(by_time, (Addition){NULL, numbers[i], lane}))
      return problem_no_memory(problem);
  }
  return true;
}

/* Closes the windows that the watermark has reached, and gives the aggregates their groups. */
static Move close_windows(ByTime *by_time, lua_State *L) {
  Timeline *timeline = &by_time->timeline;
  Grouping *grouping = &by_time->group_by.grouping;
  bool has_room = true;
  for (uint32_t first = 0;
       has_room && (first = timeline_first(timeline)) != NO_WINDOW &&
       time_of(timeline_window(timeline, first)->stop) <= timeline->watermark;) {
    has_room = release_waiting(by_time, first, HUGE_VAL) &&
               buffer_append(&by_time->closed, &first, sizeof first);
    timeline_close_first(timeline);
  }
  for (uint32_t i = 0; i < grouping->measure_count; i++)
    has_room =
        has_room && aggregate_grow(&grouping->measures[i].aggregate, timeline_count(timeline));
  return has_room ? MOVE_AGAIN : stage_fail_no_memory(&by_time->group_by.holding.stage, L);
}

/* It takes the lanes before the first that has no window, so the rows that they close come first.
 * Keys are looked up a few at a time, as that may be any lane. */
static Move take_batch(Stage *stage, lua_State *L, const Batch *batch) {
  enum { KEYS_AT_ONCE = 64, ENOUGH_ADDITIONS = 4 * BATCH_LANES };
  ByTime *by_time = (ByTime *)stage;
  KeyTable *owners = &by_time->group_by.grouping.groups;
  const Value *times = batch->keys[by_time->key_count].cells;
  uint32_t ids[KEYS_AT_ONCE] = {0}, taken = 0;
  Selection rest = batch->selection;
  Problem problem;
  by_time->input = *batch;
  arena_reset(&by_time->arena);
  for (; rest.count > 0 && by_time->additions.length < ENOUGH_ADDITIONS * sizeof(Addition) &&
         check_time(by_time, times[*rest.lanes], &problem);
       selection_take(&rest, 1), taken++) {
    Selection next = rest;
    if (taken % KEYS_AT_ONCE == 0 && owners->width > 0 &&
        !key_table_add(owners, batch->keys, selection_take(&next, KEYS_AT_ONCE), NULL, ids))
      return stage_fail_no_memory(stage, L);
    if (!place_lane(by_time, ids[taken % KEYS_AT_ONCE], *rest.lanes, &problem)) {
      stage_unpack_item(stage, L, batch, *rest.lanes);
      return stage_fail_with(stage, L, &problem);
    }
  }
  by_time->last_watermark = by_time->timeline.watermark;
  by_time->has_had_item = true;
  if (taken == 0) {
    stage_unpack_first(stage, L, batch);
    return stage_reject_with(stage, L, &problem);
  }
  stage_put_back(stage, rest);
  return close_windows(by_time, L);
}

/* Adding items to the aggregates */

/* Each window keeps and drops a table by itself, so each needs a place of its own for it. */
static Value own_cell(ByTime *by_time, lua_State *L, Value cell) {
  if (cell.type == VALUE_OPAQUE) {
    value_push(L, cell, STAGE_SLOTS);
    cell.length = anchors_add(L, &by_time->group_by.holding.stage.holder, -1);
    lua_pop(L, 1);
  }
  return cell;
}

static bool copy_keys(ByTime *by_time, lua_State *L, const Addition *additions, Batch *batch) {
  Batch keyed;
  Column **columns = batch_new_keys(&keyed, &by_time->arena, by_time->key_count, batch->size);
  uint32_t first = by_time->group_by.grouping.groups.width;
  for (uint32_t key = 0; columns != NULL && key < by_time->key_count; key++) {
    const Key *given = by_time->input.key_count > 0 ? &by_time->input.keys[key] : NULL;
    ((Key *)keyed.keys)[key].untyped = given != NULL && given->untyped;
    for (uint32_t i = 0; key >= first && i < batch->size; i++)
      columns[key]->cells[i] =
          own_cell(by_time, L,
                   additions[i].waiting != NULL || given == NULL ? additions[i].waiting->cells[key]
                                                                 : given->cells[additions[i].lane]);
  }
  batch->keys = keyed.keys;
  batch->key_count = keyed.key_count;
  return columns != NULL;
}

/* Only folds read the items. One that has waited has no line. */
static bool copy_items(ByTime *by_time, const Addition *additions, Batch *batch) {
  const Batch *input = &by_time->input;
  uint32_t *lines = ARENA_NEW(&by_time->arena, uint32_t, batch->size);
  batch->origin = (Origin){input->origin.file, 0, lines};
  for (uint32_t i = 0; lines != NULL && i < batch->size; i++) {
    const Waiting *waiting = additions[i].waiting;
    Value *item = &batch->columns[0]->cells[i];
    lines[i] = waiting != NULL ? 0 : (uint32_t)batch_line(input, additions[i].lane);
    if (waiting != NULL)
      *item = waiting->cells[by_time->key_count];
    else if (!batch_item(input, additions[i].lane, &by_time->arena, item))
      return false;
  }
  return lines != NULL;
}

static Move add_some(ByTime *by_time, lua_State *L) {
  GroupBy *group_by = &by_time->group_by;
  const Addition *additions = BUFFER_ITEMS(&by_time->additions, Addition) + by_time->added;
  size_t left = BUFFER_COUNT(&by_time->additions, Addition) - by_time->added;
  Batch *batch = &group_by->batch;
  arena_reset(&by_time->arena);
  if (!batch_new(batch, &by_time->arena, NULL, left < BATCH_LANES ? (uint32_t)left : BATCH_LANES) ||
      !copy_keys(by_time, L, additions, batch) ||
      (group_by->fold_count > 0 && !copy_items(by_time, additions, batch)))
    return stage_fail_no_memory(&group_by->holding.stage, L);
  for (uint32_t i = 0; i < batch->size; i++)
    group_by->grouping.ids[i] = additions[i].window;
  group_by->culprit = NO_CULPRIT;
  group_by_note_added(group_by, grouping_add_known(&group_by->grouping, batch, &group_by->problem));
  return group_by->fold_count > 0 ? folds_start(group_by, L)
                                  : end_additions(&group_by->holding.stage, L);
}

static Move end_additions(Stage *stage, lua_State *L) {
  ByTime *by_time = (ByTime *)stage;
  GroupBy *group_by = &by_time->group_by;
  const Addition *additions = BUFFER_ITEMS(&by_time->additions, Addition) + by_time->added;
  by_time->added += group_by->batch.size;
  if (group_by->culprit == NO_CULPRIT)
    return MOVE_AGAIN;
  if (additions[group_by->culprit].waiting == NULL)
    stage_unpack_item(stage, L, &by_time->input, additions[group_by->culprit].lane);
  return stage_fail_with(stage, L, &group_by->problem);
}

/* Giving rows */

static const Shape *shape_of_rows(const Grouping *grouping, Arena *arena) {
  uint32_t width = grouping->groups.width, count = width + BOUNDS + grouping->measure_count;
  Field *fields = ARENA_NEW(arena, Field, count);
  if (fields == NULL)
    return NULL;
  memcpy(fields, grouping->fields, width * sizeof *fields);
  fields[width] = (Field){.key = value_text(text_of("start"))};
  fields[width + 1] = (Field){.key = value_text(text_of("stop"))};
  for (uint32_t i = 0; i < grouping->measure_count; i++)
    fields[width + BOUNDS + i] =
        (Field){grouping->fields[width + i].key, grouping->measures[i].aggregate.untyped};
  return shape_new(arena, &(Shape){SHAPE_ROW, true, count, count, .fields = fields});
}

static bool fill_row(ByTime *by_time, const Batch *rows, Lane lane, Problem *problem) {
  Grouping *grouping = &by_time->group_by.grouping;
  uint32_t number = BUFFER_ITEMS(&by_time->closed, uint32_t)[by_time->given + lane];
  const TimeWindow *window = timeline_window(&by_time->timeline, number);
  Column *const *after_keys = rows->columns + grouping->groups.width;
  key_table_get(&grouping->groups, window->owner, rows->columns, lane);
  after_keys[0]->cells[lane] = window->start;
  after_keys[1]->cells[lane] = window->stop;
  return grouping_fill_results(grouping, number, after_keys + BOUNDS, lane, &by_time->arena,
                               problem);
}

/* Rows that may hold a table of Lua's are given one by one. */
static Move give_rows(ByTime *by_time, lua_State *L) {
  Stage *stage = &by_time->group_by.holding.stage;
  size_t left = BUFFER_COUNT(&by_time->closed, uint32_t) - by_time->given;
  uint32_t count = stage->holder.kept > 0 ? 1 : left < BATCH_LANES ? (uint32_t)left : BATCH_LANES;
  Problem problem;
  Batch rows;
  Value row;
  arena_reset(&by_time->arena);
  const Shape *shape = shape_of_rows(&by_time->group_by.grouping, &by_time->arena);
  if (shape == NULL || !batch_new(&rows, &by_time->arena, shape, count))
    return stage_fail_no_memory(stage, L);
  if (!grouping_check_order(&by_time->group_by.grouping, &problem))
    return stage_fail_with(stage, L, &problem);
  Lane filled = 0;
  while (filled < count && fill_row(by_time, &rows, filled, &problem))
    filled++;
  by_time->given += rows.size = rows.selection.count = filled;
  if (filled == 0)
    return stage_fail_with(stage, L, &problem);
  if (stage->holder.kept == 0)
    return stage_give_batch(stage, &rows);
  if (!batch_item(&rows, 0, &by_time->arena, &row))
    return stage_fail_no_memory(stage, L);
  value_push(L, row, STAGE_SLOTS);
  return stage_give_combined(stage, L);
}

/* The clock */

static void tell_patience(ByTime *by_time, lua_State *L) {
  uint32_t first = timeline_first(&by_time->timeline);
  stage_push(&by_time->group_by.holding.stage, L, SLOT_NODE);
  lua_pushnumber(L, first == NO_WINDOW ? HUGE_VAL
                                       : time_of(timeline_window(&by_time->timeline, first)->stop) -
                                             by_time->last_watermark);
  lua_setfield(L, -2, "patience");
  if (by_time->has_had_item)
    node_set_flag(L, lua_gettop(L), "quiet_since", false);
  by_time->has_had_item = false;
}

static Move follow_clock(Stage *stage, lua_State *L) {
  ByTime *by_time = (ByTime *)stage;
  Timeline *timeline = &by_time->timeline;
  if (stage_push_field(stage, L, "quiet_for") != LUA_TNUMBER)
    return stage_report_quiet(stage, L);
  double watermark = by_time->last_watermark + lua_tonumber(L, -1);
  uint32_t first = timeline_first(timeline);
  if (first != NO_WINDOW) { /* the sum may round to just short of it */
    double stop = time_of(timeline_window(timeline, first)->stop);
    watermark =
        lua_tonumber(L, -1) >= stop - by_time->last_watermark ? fmax(watermark, stop) : watermark;
  }
  timeline->watermark = fmax(timeline->watermark, watermark);
  stage_push(stage, L, SLOT_NODE);
  node_set_flag(L, lua_gettop(L), "quiet_for", false);
  stage->has_taken = true;
  return close_windows(by_time, L);
}

static Move pull_by_time(Stage *stage, lua_State *L) {
  ByTime *by_time = (ByTime *)stage;
  Problem problem;
  if (by_time->group_by.is_folding)
    return folds_go_on(stage, L);
  if (by_time->added < BUFFER_COUNT(&by_time->additions, Addition))
    return add_some(by_time, L);
  if (by_time->given < BUFFER_COUNT(&by_time->closed, uint32_t))
    return give_rows(by_time, L);
  by_time->additions.length = by_time->closed.length = by_time->added = by_time->given = 0;
  by_time->input = (Batch){0};
  if (stage->input != NULL && !by_time_tidy(by_time, L, &problem))
    return stage_fail_with(stage, L, &problem);
  if (by_time->follows_clock)
    tell_patience(by_time, L);
  return MOVE_PULL;
}

static Move finish_by_time(Stage *stage, lua_State *L) {
  if (stage->failed)
    return MOVE_PULL;
  ((ByTime *)stage)->timeline.watermark = HUGE_VAL;
  return close_windows((ByTime *)stage, L);
}

static void release_by_time(Stage *stage) {
  ByTime *by_time = (ByTime *)stage;
  holding_release(&by_time->group_by.holding);
  grouping_free(&by_time->group_by.grouping);
  timeline_free(&by_time->timeline);
  buffer_free(&by_time->numbers);
  buffer_free(&by_time->additions);
  buffer_free(&by_time->closed);
  arena_free(&by_time->waiting);
  arena_free(&by_time->arena);
}

const StageClass group_by_time_stage = {.name = "group_by_time",
                                        .size = sizeof(ByTime),
                                        .open = open_by_time,
                                        .pull = pull_by_time,
                                        .form = group_by_form,
                                        .batch = take_batch,
                                        .finish = finish_by_time,
                                        .quiet = follow_clock,
                                        .save = by_time_save,
                                        .restore = by_time_restore,
                                        .can_save = stage_is_at_mark,
                                        .release = release_by_time};
