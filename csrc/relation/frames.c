#include "relation/frames.h"

#include "batch/compare.h"
#include "relation/quantile.h"

/* What a row brings. The second is that of a correlation, or the sort key of an ordered list. */
typedef struct Cells {
  Value of[2];
} Cells;

static size_t state_size(const Window *window) {
  SummaryKind summary = window_summary(window);
  return sizeof(Frame) + (summary == SUMMARY_TOTAL     ? sizeof(Total)
                          : summary == SUMMARY_MOMENTS ? moments_size(window->form.arity)
                                                       : 0);
}

Frames frames_new(const Window *window) {
  return (Frames){window, .rings = {window->reach, .width = window->form.arity > 1 ? 2 : 1}};
}

bool frames_grow(Frames *frames, uint32_t groups) {
  return buffer_extend(&frames->states, groups * state_size(frames->window));
}

uint32_t frames_count(const Frames *frames) {
  return (uint32_t)(frames->states.length / state_size(frames->window));
}

Frame *frames_at(const Frames *frames, uint32_t group) {
  return (Frame *)(frames->states.bytes + group * state_size(frames->window));
}

/* Summaries */

static bool beats(AggregateKind kind, Value later, Value earlier) {
  if (AGGREGATES[kind].summary == SUMMARY_END)
    return kind == AGGREGATE_LAST;
  int order = value_compare(later, earlier);
  return kind == AGGREGATE_MAX ? order > 0 : order < 0;
}

static bool add_candidate(Frames *frames, Frame *frame, Value cell, Problem *problem) {
  Shelf *shelf = &frames->shelf;
  Line *line = &frame->candidates;
  AggregateKind kind = frames->window->form.kind;
  if (AGGREGATES[kind].summary == SUMMARY_EXTREME && line->last != 0 &&
      !value_check_order(cell, shelf_link(shelf, line->last)->value, problem))
    return false;
  while (line->last != 0 && beats(kind, cell, shelf_link(shelf, line->last)->value))
    line_pop_last(shelf, line);
  return (line->last != 0 && frames->window->reach == FRAME_RUNNING) ||
         line_push(shelf, line, cell, frame->rows) || problem_no_memory(problem);
}

/* The weight is 1 for a row that enters the frame, and -1 for the one that leaves it. */
static inline bool summarize(Frames *frames, Frame *frame, const Cells *cells, int weight,
                             Problem *problem) {
  const AggregateForm *form = &frames->window->form;
  Shelf *shelf = &frames->shelf;
  if (!aggregate_counts(form->kind, cells->of[0]) ||
      (form->kind == AGGREGATE_CORRELATION && value_is_missing(cells->of[1])))
    return true;
  if (!aggregate_check(form->kind, cells->of[0], problem) ||
      (form->arity == 2 && !aggregate_check(form->kind, cells->of[1], problem)))
    return false;
  frame->count += weight;
  switch (AGGREGATES[form->kind].summary) {
  case SUMMARY_TOTAL:
    return total_add((Total *)(frame + 1), cells->of[0], weight, problem);
  case SUMMARY_MOMENTS:
    return moments_add((Moments *)(frame + 1), form->arity, cells->of, weight) ||
           problem_no_memory(problem);
  case SUMMARY_EXTREME:
  case SUMMARY_END:
    if (weight > 0)
      return add_candidate(frames, frame, cells->of[0], problem);
    if (shelf_link(shelf, frame->candidates.first)->mark == frame->rows - frames->window->reach)
      line_pop_first(shelf, &frame->candidates);
    return true;
  default:
    break;
  }
  bool is_quantile = form->kind == AGGREGATE_QUANTILE;
  if (!is_quantile && form->kind != AGGREGATE_COUNT_DISTINCT)
    return true;
  if (weight < 0)
    sorted_bag_remove(shelf, &frame->values, cells->of[0], is_quantile);
  return weight < 0 || sorted_bag_add(shelf, &frame->values, cells->of[0], is_quantile) ||
         problem_no_memory(problem);
}

/* NULL without memory. */
static Value *list_values(const Frames *frames, const Frame *frame, Arena *arena) {
  const Rings *rings = &frames->rings;
  size_t width = rings->width, count = 0;
  Value *values = ARENA_NEW(arena, Value, width * ((size_t)frame->count + 1));
  for (int64_t row = frame->rows < rings->reach ? 0 : frame->rows - rings->reach + 1;
       values != NULL && row <= frame->rows; row++) {
    const Value *slots = ring_slots(rings, frame->recent, row);
    Value *pair = &values[width * count];
    if (!slot_get(&slots[0], &pair[width - 1], arena) || !slot_get(&slots[width - 1], pair, arena))
      return NULL;
    count += !value_is_missing(pair[width - 1]);
  }
  if (width == 2 && count > 1)
    sort_by_leading_value(values, count, 2 * sizeof(Value));
  for (size_t i = 0; width == 2 && i < count; i++)
    values[i] = values[2 * i + 1];
  return values;
}

static inline bool conclude(Frames *frames, const Frame *frame, Value *result, Arena *arena,
                            Problem *problem) {
  const AggregateForm *form = &frames->window->form;
  Value around[2];
  Digest digest = {frame->count, (const Total *)(frame + 1), (const Moments *)(frame + 1),
                   .values = around};
  SummaryKind summary = AGGREGATES[form->kind].summary;
  if (summary == SUMMARY_DISTINCT) {
    digest.count = frame->values.variety;
  } else if ((summary == SUMMARY_EXTREME || summary == SUMMARY_END) && frame->count > 0) {
    around[0] = shelf_link(&frames->shelf, frame->candidates.first)->value;
  } else if (form->kind == AGGREGATE_QUANTILE && frame->count > 0) {
    QuantilePlace place = quantile_place(frame->count, form->fraction);
    digest.count = place.beyond > 0 ? 2 : 1;
    digest.fraction = place.beyond;
    for (int i = 0; i < digest.count; i++)
      around[i] = sorted_bag_at(&frames->shelf, frame->values, place.index + i);
  } else if (form->kind == AGGREGATE_LIST) {
    digest.values = list_values(frames, frame, arena);
  }
  return digest.values != NULL ? aggregate_conclude(form->kind, digest, result, problem)
                               : problem_no_memory(problem);
}

/* Rows */

/* A sort key ends in the row's number, so ties keep their order. */
static bool make_sort_key(Frames *frames, const Frame *frame, const Key *keys, Lane lane,
                          Value *cell) {
  Buffer *key = &frames->sort_key;
  char number[sizeof frame->rows];
  write_in_order(number, (uint64_t)frame->rows, sizeof number);
  buffer_clear(key);
  ordering_append_key(&frames->window->ordering, keys + 1, lane, key);
  buffer_append(key, number, sizeof number);
  *cell = value_text(buffer_text(key));
  return !key->failed;
}

/* Puts a row's cells in its ring, in place of those of the row that leaves the frame, if one does.
 */
static ALWAYS_INLINE bool exchange(Rings *rings, Frame *frame, const Value *cells, Value *oldest,
                                   Arena *arena) {
  if (!ring_make_room(rings, &frame->recent, frame->rows))
    return false;
  Value *slots = ring_slots(rings, frame->recent, frame->rows);
  for (uint32_t i = 0; i < rings->width; i++) {
    if (!slot_get(&slots[i], &oldest[i], arena) || !slot_set(rings, &slots[i], cells[i]))
      return false;
  }
  return true;
}

static inline bool slide(Frames *frames, Frame *frame, const Key *keys, Lane lane, Arena *arena,
                         Problem *problem) {
  const Window *window = frames->window;
  Cells cells = {{value_boolean(true)}}, oldest = {0};
  for (uint32_t i = 0; i < frames->rings.width && i < window->form.arity; i++)
    cells.of[i] = keys[i].cells[lane];
  bool is_needed = window->reach != FRAME_RUNNING || window->form.kind == AGGREGATE_LIST;
  if ((window->ordering.count > 0 && !make_sort_key(frames, frame, keys, lane, &cells.of[1])) ||
      (is_needed && !exchange(&frames->rings, frame, cells.of, oldest.of, arena)))
    return problem_no_memory(problem);
  return (frame->rows < window->reach || summarize(frames, frame, &oldest, -1, problem)) &&
         summarize(frames, frame, &cells, 1, problem);
}

static inline bool lag(Frames *frames, Frame *frame, Value cell, Value *result, Arena *arena) {
  *result = cell;
  bool is_added = frames->rings.reach == 0 || exchange(&frames->rings, frame, &cell, result, arena);
  *result = result->type == VALUE_NIL ? value_null() : *result;
  return is_added;
}

/*
 * A lane's state is fetched well ahead, and then the slots that it points to. GCC drops a call
 * that only prefetches, unless it is inlined.
 */
static ALWAYS_INLINE void prefetch(const Frames *frames, const uint32_t *ids, uint32_t left,
                                   size_t size) {
  enum { SLOTS_AHEAD = 12, STATES_AHEAD = 2 * SLOTS_AHEAD };
  if (left <= STATES_AHEAD)
    return;
  __builtin_prefetch(frames->states.bytes + ids[STATES_AHEAD] * size, 1);
  __builtin_prefetch(frames->states.bytes + ids[STATES_AHEAD] * size + size - 1, 1);
  const Frame *frame = (const Frame *)(frames->states.bytes + ids[SLOTS_AHEAD] * size);
  if (frame->recent.capacity > 0)
    __builtin_prefetch(ring_slots(&frames->rings, frame->recent, frame->rows), 1);
}

uint32_t frames_add(Frames *frames, const Key *keys, Members members, Value *results, Arena *arena,
                    Problem *problem) {
  size_t size = state_size(frames->window);
  shelf_tidy(&frames->shelf);
  rings_tidy(&frames->rings);
  for (uint32_t i = 0; i < members.selection.count; i++) {
    prefetch(frames, members.ids + i, members.selection.count - i, size);
    Frame *frame = (Frame *)(frames->states.bytes + members.ids[i] * size);
    Lane lane = members.selection.lanes[i];
    bool is_added = frames->window->kind == WINDOW_FRAME
                        ? slide(frames, frame, keys, lane, arena, problem) &&
                              conclude(frames, frame, &results[lane], arena, problem)
                        : lag(frames, frame, keys->cells[lane], &results[lane], arena) ||
                              problem_no_memory(problem);
    if (!is_added)
      return i;
    frame->rows++;
  }
  return members.selection.count;
}

void frames_free(Frames *frames) {
  const Window *window = frames->window;
  for (size_t at = 0; at < frames->states.length; at += state_size(window)) {
    void *summary = frames->states.bytes + at + sizeof(Frame);
    if (window_summary(window) == SUMMARY_TOTAL)
      total_free(summary);
    else if (window_summary(window) == SUMMARY_MOMENTS)
      moments_free(summary, window->form.arity);
  }
  buffer_free(&frames->states);
  buffer_free(&frames->sort_key);
  rings_free(&frames->rings);
  shelf_free(&frames->shelf);
}
