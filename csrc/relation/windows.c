/* A lead is found as the lag of the ordinals: that is the row which the cell in hand answers. */
#include "relation/windows.h"

enum { GROUP_BYTES = 4, BYTES_FOR_A_STEP = 1 << 18 };

static void begin(Windows *windows) {
  for (uint32_t i = 0; i < windows->count; i++) {
    Window *window = &windows->list[i];
    windows->frames[i] = frames_new(window);
    windows->wholes[i] = aggregate_new(window->form, windows->groups.width > 0, NULL);
    windows->wholes[i].ordering = window->ordering.count > 0 ? &window->ordering : NULL;
  }
  windows->has_answered_leads = false;
  windows->concluded = 0;
}

bool windows_open(Windows *windows, Arena *arena) {
  windows->wholes = ARENA_NEW(arena, Aggregate, windows->count);
  windows->results = ARENA_NEW(arena, Value, windows->count);
  if (windows->wholes != NULL && windows->results != NULL)
    windows->frames = ARENA_NEW(arena, Frames, windows->count);
  if (windows->frames != NULL)
    begin(windows);
  return windows->frames != NULL;
}

static uint32_t add_to_column(Windows *windows, uint32_t column, WindowLanes lanes, Arena *arena,
                              Problem *problem) {
  const Window *window = &windows->list[column];
  const Key *keys = window->form.arity > 0 ? lanes.keys + window->key : NULL;
  uint32_t groups = windows->groups.width > 0 ? windows->groups.count : 1;
  if (window->kind >= WINDOW_RANK)
    return lanes.members.selection.count;
  if (window->kind == WINDOW_WHOLE)
    return aggregate_grow(&windows->wholes[column], groups)
               ? aggregate_add(&windows->wholes[column], keys, lanes.members, problem)
               : problem_no_memory(problem);
  if (!frames_grow(&windows->frames[column], groups))
    return problem_no_memory(problem);
  return frames_add(&windows->frames[column],
                    window->kind == WINDOW_LEAD ? &(Key){.cells = lanes.ordinals} : keys,
                    lanes.members, lanes.results[column]->cells, arena, problem);
}

/* Each column stops where the one before did, so the problem is that of the earliest lane. */
uint32_t windows_add(Windows *windows, WindowLanes lanes, Arena *arena, Problem *problem) {
  uint32_t *count = &lanes.members.selection.count;
  for (uint32_t column = 0; column<windows->count && * count> 0; column++) {
    uint32_t added = add_to_column(windows, column, lanes, arena, problem);
    if (added < *count && windows->list[column].form.arity == 1)
      shape_blame_column(windows->list[column].field, problem);
    *count = added;
  }
  return *count;
}

static bool answer_column(const Window *window, uint32_t column, WindowLanes lanes,
                          Answers *answers, Problem *problem) {
  for (uint32_t i = 0; i < lanes.members.selection.count; i++) {
    Lane lane = lanes.members.selection.lanes[i];
    Value ordinal = lanes.ordinals[lane], cell = lanes.results[column]->cells[lane];
    if (window->kind == WINDOW_LEAD) {
      ordinal = cell;
      cell = lanes.keys[window->key].cells[lane];
    }
    if (ordinal.type == VALUE_INTEGER &&
        !answers_set(answers, (uint64_t)ordinal.as.integer, column, cell, problem))
      return false;
  }
  return true;
}

static uint32_t count_wholes(const Windows *windows) {
  uint32_t count = 0;
  for (uint32_t column = 0; column < windows->count; column++)
    count += windows->list[column].kind == WINDOW_WHOLE;
  return count;
}

static bool add_member(Windows *windows, uint32_t id, uint64_t ordinal, Problem *problem) {
  char group[GROUP_BYTES];
  write_in_order(group, id, GROUP_BYTES);
  return external_sort_add(&windows->members, (Text){group, sizeof group},
                           (Text){(const char *)&ordinal, sizeof ordinal}, problem);
}

bool windows_answer(Windows *windows, WindowLanes lanes, Answers *answers, Problem *problem) {
  const bool has_whole = count_wholes(windows) > 0;
  for (uint32_t column = 0; column < windows->count; column++) {
    const Window *window = &windows->list[column];
    if (window->kind <= WINDOW_LEAD && !answer_column(window, column, lanes, answers, problem))
      return false;
  }
  const Members members = lanes.members;
  if (has_whole && !answers->has_spilled)
    return buffer_append(&windows->row_groups, members.ids,
                         members.selection.count * sizeof *members.ids) ||
           problem_no_memory(problem);
  for (uint32_t i = 0; has_whole && i < members.selection.count; i++) {
    Value ordinal = lanes.ordinals[members.selection.lanes[i]];
    if (!add_member(windows, members.ids[i], (uint64_t)ordinal.as.integer, problem))
      return false;
  }
  return true;
}

/* Concluding */

static bool answer_open_leads(const Windows *windows, Answers *answers, Problem *problem) {
  for (uint32_t column = 0; column < windows->count; column++) {
    const Buffer *slots = &windows->frames[column].rings.slots;
    for (size_t i = 0; windows->list[column].kind == WINDOW_LEAD && i < BUFFER_COUNT(slots, Value);
         i++) {
      Value ordinal = BUFFER_ITEMS(slots, Value)[i];
      if (ordinal.type == VALUE_INTEGER &&
          !answers_set(answers, (uint64_t)ordinal.as.integer, column, value_null(), problem))
        return false;
    }
  }
  return true;
}

static bool shed_all(Aggregate *whole, const Spillway *way, Problem *problem) {
  while (aggregate_sheddable(whole) > 0) {
    if (!aggregate_shed(whole, way, problem))
      return false;
  }
  return true;
}

static bool conclude_group(Windows *windows, uint32_t group, Problem *problem) {
  arena_reset(&windows->arena);
  windows->concluded = group + 1;
  for (uint32_t column = 0; column < windows->count; column++) {
    const Window *window = &windows->list[column];
    Aggregate *whole = &windows->wholes[column];
    Value *result = &windows->results[column];
    if (window->kind != WINDOW_WHOLE)
      continue;
    if ((whole->surplus.way != NULL && !shed_all(whole, whole->surplus.way, problem)) ||
        !aggregate_result(whole, group, &windows->arena, result, problem))
      return shape_blame_column(window->field, problem);
    *result = window->is_wrapped ? result->as.items[0] : *result;
  }
  return true;
}

/* The group is the last that was concluded, or a later one. */
static bool answer_row(Windows *windows, uint32_t group, uint64_t ordinal, Answers *answers,
                       Problem *problem) {
  if (group >= windows->concluded && !conclude_group(windows, group, problem))
    return false;
  for (uint32_t column = 0; column < windows->count; column++) {
    if (windows->list[column].kind == WINDOW_WHOLE &&
        !answers_set(answers, ordinal, column, windows->results[column], problem))
      return false;
  }
  return true;
}

static bool answer_by_group(Windows *windows, Answers *answers, bool *is_done, Problem *problem) {
  ExternalSort *members = &windows->members;
  if (!external_sort_start(members, problem))
    return false;
  for (uint64_t end = answers->added + BYTES_FOR_A_STEP;
       answers->added < end && members->front != NULL;) {
    uint32_t group = (uint32_t)read_in_order(sort_record_key(members->front).bytes, GROUP_BYTES);
    uint64_t ordinal = 0;
    memcpy(&ordinal, sort_record_item(members->front).bytes, sizeof ordinal);
    if (!answer_row(windows, group, ordinal, answers, problem) ||
        !external_sort_advance(members, problem))
      return false;
  }
  *is_done = members->front == NULL;
  return true;
}

static bool answer_first_row(Windows *windows, uint32_t group, Answers *answers, Problem *problem) {
  if (!answer_row(windows, group, windows->answered, answers, problem))
    return false;
  const Value *cells = answers_of_row(answers, windows->answered);
  for (uint32_t column = 0; column < windows->count; column++) {
    if (windows->list[column].kind == WINDOW_WHOLE)
      buffer_append(&windows->shared, &cells[column], sizeof *cells);
  }
  return !windows->shared.failed || problem_no_memory(problem);
}

/* Groups are numbered as they are first seen, so their first rows come in their order. */
static bool answer_by_row(Windows *windows, Answers *answers, bool *is_done, Problem *problem) {
  const size_t rows = BUFFER_COUNT(&windows->row_groups, uint32_t), width = count_wholes(windows);
  for (uint64_t end = answers->added + BYTES_FOR_A_STEP;
       answers->added < end && windows->answered < rows; windows->answered++) {
    uint32_t group = BUFFER_ITEMS(&windows->row_groups, uint32_t)[windows->answered];
    if (group >= windows->concluded && !answer_first_row(windows, group, answers, problem))
      return false;
    const Value *shared = BUFFER_ITEMS(&windows->shared, Value) + group * width;
    Value *cells = answers_of_row(answers, windows->answered);
    for (uint32_t column = 0; column < windows->count; column++) {
      if (windows->list[column].kind == WINDOW_WHOLE)
        cells[column] = *shared++;
    }
    answers->added += width * sizeof *cells;
  }
  *is_done = windows->answered == rows;
  return true;
}

bool windows_conclude(Windows *windows, Answers *answers, bool *is_done, Problem *problem) {
  if (!windows->has_answered_leads && !answer_open_leads(windows, answers, problem))
    return false;
  windows->has_answered_leads = true;
  return (answers->has_spilled ? answer_by_group : answer_by_row)(windows, answers, is_done,
                                                                  problem);
}

/* Memory */

static void forget_row_groups(Windows *windows) {
  buffer_free(&windows->row_groups);
  buffer_free(&windows->shared);
  windows->answered = 0;
}

bool windows_spill_members(Windows *windows, Problem *problem) {
  for (size_t i = windows->answered; i < BUFFER_COUNT(&windows->row_groups, uint32_t); i++) {
    if (!add_member(windows, BUFFER_ITEMS(&windows->row_groups, uint32_t)[i], i, problem))
      return false;
  }
  forget_row_groups(windows);
  windows->concluded = 0;
  return true;
}

size_t windows_size_of_members(const Windows *windows) {
  return windows->row_groups.length + windows->shared.length +
         external_sort_size(&windows->members);
}

size_t windows_size_of_frames(const Windows *windows) {
  size_t size = 0;
  for (uint32_t i = 0; i < windows->count; i++)
    size += frames_size(&windows->frames[i]);
  return size;
}

size_t windows_size(const Windows *windows) {
  size_t size = key_table_size(&windows->groups) + windows_size_of_frames(windows);
  for (uint32_t i = 0; i < windows->count; i++)
    size += aggregate_size(&windows->wholes[i]);
  return size;
}

size_t windows_sheddable(const Windows *windows) {
  size_t size = 0;
  for (uint32_t i = 0; i < windows->count; i++)
    size += aggregate_sheddable(&windows->wholes[i]);
  return size;
}

bool windows_shed(Windows *windows, const Spillway *way, Problem *problem) {
  for (uint32_t i = 0; i < windows->count; i++) {
    if (!shed_all(&windows->wholes[i], way, problem))
      return false;
  }
  return true;
}

void windows_empty(Windows *windows) {
  for (uint32_t i = 0; windows->frames != NULL && i < windows->count; i++) {
    frames_free(&windows->frames[i]);
    aggregate_free(&windows->wholes[i]);
  }
  key_table_free(&windows->groups);
  external_sort_free(&windows->members);
  forget_row_groups(windows);
  arena_free(&windows->arena);
  if (windows->frames != NULL)
    begin(windows);
}
