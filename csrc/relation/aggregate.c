/*
 * Each summary is one of five states for a group: a count, a Total, Moments, one value, or a list
 * of them. A zeroed state is empty. Each adds a whole batch in one loop, so it is chosen once a
 * batch.
 */
#include "relation/aggregate.h"

#include "base/memory.h"
#include "batch/compare.h"
#include "relation/garbage.h"
#include "relation/total.h"

enum { BYTES_IN_CACHE = 1 << 18, LISTS_IN_CACHE = 1 << 8 };

static inline Value member_cell(Key key, Members members, uint32_t i) {
  return key.cells[members.selection.lanes[i]];
}

/* Counts */

static uint32_t add_to_counts(Aggregate *aggregate, const Key *keys, Members members,
                              Problem *problem) {
  const Key key = aggregate->form.arity > 0 ? *keys : (Key){0};
  (void)problem;
  int64_t *counts = BUFFER_ITEMS(&aggregate->states, int64_t);
  if (key.cells == NULL && aggregate->groups == 1) {
    counts[0] += members.selection.count;
  } else {
    for (uint32_t i = 0; i < members.selection.count; i++)
      counts[members.ids[i]] +=
          key.cells == NULL || aggregate_counts(aggregate->form.kind, member_cell(key, members, i));
  }
  return members.selection.count;
}

static uint32_t count_new_values(Aggregate *aggregate, const Key *keys, Members members,
                                 Problem *problem) {
  const Key key = *keys;
  Value groups[BATCH_LANES];
  Lane lanes[BATCH_LANES];
  uint32_t ids[BATCH_LANES], count = 0, known = aggregate->seen.count;
  for (uint32_t i = 0; i < members.selection.count; i++) {
    lanes[count] = members.selection.lanes[i];
    groups[lanes[count]] = value_integer(members.ids[i]);
    count += !value_is_missing(member_cell(key, members, i));
  }
  Key tuple[] = {key, {.cells = groups}};
  if (!key_table_add(&aggregate->seen, tuple, (Selection){lanes, count}, NULL, ids))
    return problem_no_memory(problem);
  for (uint32_t i = 0; i < count; i++) {
    if (ids[i] == known) {
      BUFFER_ITEMS(&aggregate->states, int64_t)[groups[lanes[i]].as.integer]++;
      known++;
    }
  }
  return members.selection.count;
}

/* Totals */

static bool add_unusual_term(Aggregate *aggregate, Total *total, Value term, Problem *problem) {
  bool had_spill = total->sum.spill != NULL;
  bool added = total_add(total, term, 1, problem);
  if (!had_spill && total->sum.spill != NULL)
    aggregate->outside += EXACT_SUM_SPILL_SIZE;
  return added;
}

/*
 * Adds the integers at the front to the only group, and returns how many it added. Without floats,
 * no stream is long enough to make the sum spill.
 */
static uint32_t add_leading_integers(Total *total, Key key, Selection selection) {
  Int128 sum = 0;
  uint32_t count = 0;
  for (; count < selection.count; count++) {
    const Value *cell = &key.cells[selection.lanes[count]];
    if (cell->type != VALUE_INTEGER)
      break;
    sum += cell->as.integer;
  }
  if (total->floats > 0 || !exact_sum_add_integer(&total->sum, sum))
    return 0;
  total->integers += count;
  return count;
}

static uint32_t add_to_totals(Aggregate *aggregate, const Key *keys, Members members,
                              Problem *problem) {
  const Key key = *keys;
  Total *totals = BUFFER_ITEMS(&aggregate->states, Total);
  uint32_t count = members.selection.count;
  uint32_t i = aggregate->groups == 1 ? add_leading_integers(totals, key, members.selection) : 0;
  for (; i < count; i++) {
    Total *total = &totals[members.ids[i]];
    const Value *term = &key.cells[members.selection.lanes[i]];
    if (term->type == VALUE_FLOAT && exact_sum_try_float(&total->sum, term->as.real))
      total->floats++;
    else if (term->type == VALUE_INTEGER && exact_sum_try_term(&total->sum, term->as.integer, 0))
      total->integers++;
    else if (!add_unusual_term(aggregate, total, *term, problem))
      break;
  }
  return i;
}

/* Moments */

static uint32_t add_to_moments(Aggregate *aggregate, const Key *keys, Members members,
                               Problem *problem) {
  uint32_t width = aggregate->form.arity;
  size_t size = moments_size(width);
  for (uint32_t i = 0; i < members.selection.count; i++) {
    Moments *moments = (Moments *)(aggregate->states.bytes + members.ids[i] * size);
    const Value cells[] = {member_cell(keys[0], members, i),
                           member_cell(keys[width - 1], members, i)};
    if (value_is_missing(cells[0]) || value_is_missing(cells[1]))
      continue;
    if (!aggregate_check(aggregate->form.kind, cells[0], problem) ||
        !aggregate_check(aggregate->form.kind, cells[1], problem))
      return i;
    if (width == 1 && moments_try_number(moments, cells[0]))
      continue;
    aggregate->outside -= moments_outside(moments, width);
    bool is_added = moments_add(moments, width, cells, 1) || problem_no_memory(problem);
    aggregate->outside += moments_outside(moments, width);
    if (!is_added)
      return i;
  }
  return members.selection.count;
}

/* One value a group */

static inline bool own(Aggregate *aggregate, Value *value, Problem *problem) {
  holder_keep(aggregate->holder, *value);
  return value->type < VALUE_TEXT || value_copy(value, &aggregate->arena) ||
         problem_no_memory(problem);
}

static void collect_garbage(Aggregate *aggregate) {
  garbage_collect(&aggregate->arena, &aggregate->live, &aggregate->states, sizeof(Value));
}

/* Whether it is plain at a glance that the cell loses. `sign` is that of a winner's order. */
static inline bool surely_loses(Value held, Value cell, int sign) {
  if (held.type == VALUE_INTEGER && cell.type == VALUE_INTEGER)
    return sign > 0 ? cell.as.integer <= held.as.integer : cell.as.integer >= held.as.integer;
  if (held.type == VALUE_FLOAT && cell.type == VALUE_FLOAT)
    return sign > 0 ? cell.as.real <= held.as.real : cell.as.real >= held.as.real;
  return value_is_missing(cell);
}

static uint32_t keep_extremes(Aggregate *aggregate, const Key *keys, Members members,
                              Problem *problem) {
  const Key key = *keys;
  collect_garbage(aggregate);
  untyped_count(&aggregate->ordered, key, members.selection);
  aggregate->untyped |= key.untyped;
  int sign = aggregate->form.kind == AGGREGATE_MAX ? 1 : -1;
  for (uint32_t i = 0; i < members.selection.count; i++) {
    Value *held = &BUFFER_ITEMS(&aggregate->states, Value)[members.ids[i]];
    Value cell = member_cell(key, members, i);
    if (surely_loses(*held, cell, sign))
      continue;
    if (!value_check_order(cell, *held, problem))
      return i;
    if (held->type != VALUE_NIL && value_compare(cell, *held) * (int64_t)sign <= 0)
      continue;
    if (!own(aggregate, &cell, problem))
      return i;
    holder_drop(aggregate->holder, *held);
    *held = cell;
    aggregate->types |= 1U << cell.type;
  }
  return members.selection.count;
}

static uint32_t keep_ends(Aggregate *aggregate, const Key *keys, Members members,
                          Problem *problem) {
  const Key key = *keys;
  collect_garbage(aggregate);
  aggregate->untyped |= key.untyped;
  for (uint32_t i = 0; i < members.selection.count; i++) {
    Value *held = &BUFFER_ITEMS(&aggregate->states, Value)[members.ids[i]];
    Value cell = member_cell(key, members, i);
    if (value_is_missing(cell) ||
        (aggregate->form.kind == AGGREGATE_FIRST && held->type != VALUE_NIL))
      continue;
    if (!own(aggregate, &cell, problem))
      return i;
    holder_drop(aggregate->holder, *held);
    *held = cell;
  }
  return members.selection.count;
}

static uint32_t leave_to_stage(Aggregate *aggregate, const Key *keys, Members members,
                               Problem *problem) {
  (void)aggregate;
  (void)keys;
  (void)problem;
  return members.selection.count;
}

bool aggregate_replace(Aggregate *aggregate, uint32_t group, Value value) {
  Problem problem;
  collect_garbage(aggregate);
  if (!own(aggregate, &value, &problem))
    return false;
  holder_drop(aggregate->holder, aggregate_held(aggregate)[group]);
  aggregate_held(aggregate)[group] = value;
  return true;
}

/* Every value */

static bool make_room(Aggregate *aggregate, List *list, Problem *problem) {
  size_t capacity = (size_t)list->capacity + list->capacity / 2 + 2;
  if (capacity > VALUE_MAX_LENGTH)
    return problem_set(problem, PROBLEM_LIMIT, "a group has too many values");
  Value *items = memory_resize(list->items, capacity * sizeof *items);
  if (items == NULL)
    return problem_no_memory(problem);
  aggregate->outside += (capacity - list->capacity) * sizeof *items;
  *list = (List){items, list->count, (uint32_t)capacity};
  return true;
}

static inline bool append(Aggregate *aggregate, List *list, Value value, Problem *problem) {
  if (!own(aggregate, &value, problem) ||
      (list->count == list->capacity && !make_room(aggregate, list, problem)))
    return false;
  list->items[list->count++] = value;
  return true;
}

bool aggregate_append(Aggregate *aggregate, List *list, Value value, Problem *problem) {
  return append(aggregate, list, value, problem);
}

/* In an ordered list each value follows its sort key, which ends in its place: ties keep it. */
static bool append_sort_key(Aggregate *aggregate, List *list, const Key *order, Lane lane,
                            Problem *problem) {
  Buffer *key = &aggregate->sort_key;
  char place[sizeof list->count];
  write_in_order(place, list->count, sizeof place);
  buffer_clear(key);
  ordering_append_key(aggregate->ordering, order, lane, key);
  buffer_append(key, place, sizeof place);
  return key->failed ? problem_no_memory(problem)
                     : append(aggregate, list, value_text(buffer_text(key)), problem);
}

/* False without memory. */
static bool put_in_order(Digest *digest, Arena *arena) {
  size_t count = (size_t)digest->count / 2;
  Value *values = ARENA_NEW(arena, Value, count);
  if (count > 1)
    sort_by_leading_value(digest->values, count, 2 * sizeof(Value));
  for (size_t i = 0; values != NULL && i < count; i++)
    values[i] = digest->values[2 * i + 1];
  *digest = (Digest){(int64_t)count, .values = values};
  return values != NULL;
}

static uint32_t add_to_lists(Aggregate *aggregate, const Key *keys, Members members,
                             Problem *problem) {
  const Key key = *keys;
  uint32_t count = aggregate->ordering == NULL
                       ? members.selection.count
                       : ordering_check(aggregate->ordering, keys + 1, members.selection, problem);
  List *lists = BUFFER_ITEMS(&aggregate->states, List);
  for (uint32_t i = 0; aggregate->groups > LISTS_IN_CACHE && i < count; i++) {
    if (lists[members.ids[i]].count > 0)
      __builtin_prefetch(lists[members.ids[i]].items + lists[members.ids[i]].count, 1);
  }
  for (uint32_t i = 0; i < count; i++) {
    List *list = &lists[members.ids[i]];
    Value cell = member_cell(key, members, i);
    if (value_is_missing(cell))
      continue;
    if (!aggregate_check(aggregate->form.kind, cell, problem) ||
        (aggregate->ordering != NULL &&
         !append_sort_key(aggregate, list, keys + 1, members.selection.lanes[i], problem)) ||
        !append(aggregate, list, cell, problem))
      return i;
  }
  return count;
}

/* The summaries */

static const struct {
  size_t state_size;
  uint32_t (*add)(Aggregate *aggregate, const Key *keys, Members members, Problem *problem);
} summaries[] = {
    [SUMMARY_COUNT] = {sizeof(int64_t), add_to_counts},
    [SUMMARY_DISTINCT] = {sizeof(int64_t), count_new_values},
    [SUMMARY_TOTAL] = {sizeof(Total), add_to_totals},
    [SUMMARY_EXTREME] = {sizeof(Value), keep_extremes},
    [SUMMARY_END] = {sizeof(Value), keep_ends},
    [SUMMARY_VALUES] = {sizeof(List), add_to_lists},
    [SUMMARY_MOMENTS] = {0, add_to_moments},
    [SUMMARY_ACCUMULATOR] = {sizeof(Value), leave_to_stage},
};

static SummaryKind summary_of(const Aggregate *aggregate) {
  return AGGREGATES[aggregate->form.kind].summary;
}

static size_t state_size(const Aggregate *aggregate) {
  return summary_of(aggregate) == SUMMARY_MOMENTS ? moments_size(aggregate->form.arity)
                                                  : summaries[summary_of(aggregate)].state_size;
}

Aggregate aggregate_new(AggregateForm form, bool grouped, Holder *holder) {
  Aggregate aggregate = {form, .holder = holder};
  if (form.kind == AGGREGATE_COUNT_DISTINCT)
    aggregate.seen = key_table_new(grouped ? 2 : 1);
  aggregate.seen.holder = holder;
  return aggregate;
}

bool aggregate_grow(Aggregate *aggregate, uint32_t groups) {
  if (groups <= aggregate->groups)
    return true;
  if (!buffer_extend(&aggregate->states, groups * state_size(aggregate)))
    return false;
  aggregate->groups = groups;
  return true;
}

uint32_t aggregate_add(Aggregate *aggregate, const Key *keys, Members members, Problem *problem) {
  size_t size = state_size(aggregate);
  for (uint32_t i = 0; aggregate->states.length > BYTES_IN_CACHE && i < members.selection.count;
       i++) {
    __builtin_prefetch(aggregate->states.bytes + members.ids[i] * size, 1);
    __builtin_prefetch(aggregate->states.bytes + members.ids[i] * size + size - 1, 1);
  }
  return summaries[summary_of(aggregate)].add(aggregate, keys, members, problem);
}

static bool takes_lane(const Aggregate *aggregate, const Key *keys, Lane lane, Problem *problem) {
  Value first = keys[0].cells[lane], last = keys[aggregate->form.arity - 1].cells[lane];
  return value_is_missing(first) || value_is_missing(last) ||
         (aggregate_check(aggregate->form.kind, first, problem) &&
          aggregate_check(aggregate->form.kind, last, problem));
}

uint32_t aggregate_screen(Aggregate *aggregate, const Key *keys, Selection lanes,
                          Problem *problem) {
  SummaryKind summary = summary_of(aggregate);
  if (summary == SUMMARY_EXTREME)
    untyped_count(&aggregate->ordered, *keys, lanes);
  if (summary == SUMMARY_EXTREME || summary == SUMMARY_END)
    aggregate->untyped |= keys->untyped;
  for (uint32_t i = 0; AGGREGATES[aggregate->form.kind].wants_numbers && i < lanes.count; i++) {
    if (!takes_lane(aggregate, keys, lanes.lanes[i], problem))
      return i;
  }
  return aggregate->ordering == NULL
             ? lanes.count
             : ordering_check(aggregate->ordering, keys + 1, lanes, problem);
}

void *aggregate_state(const Aggregate *aggregate, uint32_t group) {
  return aggregate->states.bytes + group * state_size(aggregate);
}

bool aggregate_result(Aggregate *aggregate, uint32_t group, Arena *arena, Value *result,
                      Problem *problem) {
  if (aggregate->surplus.way != NULL)
    return aggregate_result_of_surplus(aggregate, group, arena, result, problem);
  void *state = aggregate_state(aggregate, group);
  SummaryKind summary = summary_of(aggregate);
  Digest digest = {.total = state, .moments = state, .fraction = aggregate->form.fraction};
  if (summary == SUMMARY_COUNT || summary == SUMMARY_DISTINCT) {
    digest.count = *(int64_t *)state;
  } else if (summary == SUMMARY_VALUES) {
    digest.values = ((List *)state)->items;
    digest.count = ((List *)state)->count;
    if (aggregate->ordering != NULL && !put_in_order(&digest, arena))
      return problem_no_memory(problem);
  } else if (summary != SUMMARY_TOTAL && summary != SUMMARY_MOMENTS) {
    digest.values = state;
    digest.count = ((Value *)state)->type != VALUE_NIL;
  }
  return aggregate_conclude(aggregate->form.kind, digest, result, problem);
}

size_t aggregate_size(const Aggregate *aggregate) {
  return aggregate->states.length + aggregate->outside + aggregate->arena.held +
         key_table_size(&aggregate->seen);
}

void aggregate_free(Aggregate *aggregate) {
  for (uint32_t group = 0; aggregate->outside > 0 && group < aggregate->groups; group++) {
    if (summary_of(aggregate) == SUMMARY_TOTAL)
      total_free(aggregate_state(aggregate, group));
    else if (summary_of(aggregate) == SUMMARY_MOMENTS)
      moments_free(aggregate_state(aggregate, group), aggregate->form.arity);
    else
      memory_free(((List *)aggregate_state(aggregate, group))->items);
  }
  buffer_free(&aggregate->states);
  buffer_free(&aggregate->sort_key);
  arena_free(&aggregate->arena);
  key_table_free(&aggregate->seen);
  surplus_free(&aggregate->surplus);
}
