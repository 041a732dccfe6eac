#include "relation/frames.h"

#include "batch/compare.h"
#include "relation/quantile.h"

/* A group's state. A Total or Moments follow it, if the aggregate has them. */
typedef struct Frame {
  int64_t rows;  /* that the group has had */
  int64_t count; /* of those in the frame that count */
  Line recent;   /* the cells of those in the frame, unless none will be needed again */
  union {
    Line candidates; /* for an extreme or an end: each wins once those before it have left */
    SortedBag values;
  };
} Frame;

/* What a row brings. The second is that of a correlation, or the sort key of an ordered list. */
typedef struct Cells {
  Value of[2];
} Cells;

static SummaryKind summary_of(const Window *window) {
  return window->kind == WINDOW_FRAME ? AGGREGATES[window->form.kind].summary : SUMMARY_COUNT;
}

static size_t state_size(const Window *window) {
  SummaryKind summary = summary_of(window);
  return sizeof(Frame) + (summary == SUMMARY_TOTAL     ? sizeof(Total)
                          : summary == SUMMARY_MOMENTS ? moments_size(window->form.arity)
                                                       : 0);
}

static Value or_null(Value cell) {
  return cell.type == VALUE_NIL ? value_null() : cell;
}

bool frames_grow(Frames *frames, uint32_t groups) {
  return buffer_extend(&frames->states, groups * state_size(frames->window));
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
  size_t width = frames->window->form.arity > 1 ? 2 : 1, count = 0;
  Value *values = ARENA_NEW(arena, Value, width * (size_t)frame->count);
  for (uint32_t number = frame->recent.first; values != NULL && number != 0;) {
    const Link *value = shelf_link(&frames->shelf, number);
    const Link *key = width == 2 ? shelf_link(&frames->shelf, value->after) : value;
    number = key->after;
    if (value_is_missing(value->value))
      continue;
    values[width * count] = key->value;
    values[width * count++ + width - 1] = value->value;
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

static inline bool slide(Frames *frames, Frame *frame, const Key *keys, Lane lane,
                         Problem *problem) {
  const Window *window = frames->window;
  uint32_t arity = window->form.arity, width = arity > 1 ? 2 : 1;
  Cells cells = {{value_boolean(true)}}, oldest = cells;
  for (uint32_t i = 0; i < width && i < arity; i++)
    cells.of[i] = or_null(keys[i].cells[lane]);
  if (window->ordering.count > 0 && !make_sort_key(frames, frame, keys, lane, &cells.of[1]))
    return problem_no_memory(problem);
  if (frame->rows >= window->reach) {
    for (uint32_t i = 0; i < width; i++)
      oldest.of[i] = line_pop_first(&frames->shelf, &frame->recent);
    if (!summarize(frames, frame, &oldest, -1, problem))
      return false;
  }
  bool is_needed = window->reach != FRAME_RUNNING || window->form.kind == AGGREGATE_LIST;
  for (uint32_t i = 0; is_needed && i < width; i++) {
    if (!line_push(&frames->shelf, &frame->recent, cells.of[i], 0))
      return problem_no_memory(problem);
  }
  return summarize(frames, frame, &cells, 1, problem);
}

static inline bool lag(Frames *frames, Frame *frame, Value cell, Value *result, Problem *problem) {
  int64_t reach = frames->window->reach;
  *result = reach == 0 ? cell : value_null();
  if (reach > 0 && frame->rows >= reach)
    *result = line_pop_first(&frames->shelf, &frame->recent);
  return reach == 0 || line_push(&frames->shelf, &frame->recent, cell, 0) ||
         problem_no_memory(problem);
}

static void prefetch(const Frames *frames, Members members, size_t size) {
  const char *states = frames->states.bytes;
  for (uint32_t i = 0; i < members.selection.count; i++) {
    __builtin_prefetch(states + members.ids[i] * size, 1);
    __builtin_prefetch(states + members.ids[i] * size + size - 1, 1);
  }
  for (uint32_t i = 0; frames->shelf.links.length > 0 && i < members.selection.count; i++) {
    const Frame *frame = (const Frame *)(states + members.ids[i] * size);
    if (frame->recent.first != 0) {
      __builtin_prefetch(shelf_link(&frames->shelf, frame->recent.first), 1);
      __builtin_prefetch(shelf_link(&frames->shelf, frame->recent.last), 1);
    }
  }
}

uint32_t frames_add(Frames *frames, const Key *keys, Members members, Value *results, Arena *arena,
                    Problem *problem) {
  size_t size = state_size(frames->window);
  shelf_tidy(&frames->shelf);
  if (frames_size(frames) > BYTES_IN_CACHE)
    prefetch(frames, members, size);
  for (uint32_t i = 0; i < members.selection.count; i++) {
    Frame *frame = (Frame *)(frames->states.bytes + members.ids[i] * size);
    Lane lane = members.selection.lanes[i];
    bool is_added = frames->window->kind == WINDOW_FRAME
                        ? slide(frames, frame, keys, lane, problem) &&
                              conclude(frames, frame, &results[lane], arena, problem)
                        : lag(frames, frame, or_null(keys->cells[lane]), &results[lane], problem);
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
    if (summary_of(window) == SUMMARY_TOTAL)
      total_free(summary);
    else if (summary_of(window) == SUMMARY_MOMENTS)
      moments_free(summary, window->form.arity);
  }
  buffer_free(&frames->states);
  buffer_free(&frames->sort_key);
  shelf_free(&frames->shelf);
}
