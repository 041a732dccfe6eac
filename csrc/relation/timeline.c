#include "relation/timeline.h"

#include <math.h>

/* The heap */

typedef struct Due {
  double stop;
  uint64_t ordinal;
  uint32_t window;
} Due;

static bool comes_before(Due a, Due b) {
  return a.stop != b.stop ? a.stop < b.stop : a.ordinal < b.ordinal;
}

static Due due_of(const Timeline *timeline, uint32_t number) {
  const TimeWindow *window = timeline_window(timeline, number);
  return (Due){time_of(window->stop), window->ordinal, number};
}

static bool push_due(Timeline *timeline, Due due) {
  size_t at = BUFFER_COUNT(&timeline->heap, Due);
  if (!buffer_append(&timeline->heap, &due, sizeof due))
    return false;
  Due *heap = BUFFER_ITEMS(&timeline->heap, Due);
  for (; at > 0 && comes_before(due, heap[(at - 1) / 2]); at = (at - 1) / 2)
    heap[at] = heap[(at - 1) / 2];
  heap[at] = due;
  return true;
}

static void replace_top(Timeline *timeline, Due due) {
  Due *heap = BUFFER_ITEMS(&timeline->heap, Due);
  size_t count = BUFFER_COUNT(&timeline->heap, Due), at = 0;
  for (size_t child = 1; child < count; at = child, child = 2 * at + 1) {
    child += child + 1 < count && comes_before(heap[child + 1], heap[child]);
    if (!comes_before(heap[child], due))
      break;
    heap[at] = heap[child];
  }
  heap[at] = due;
}

static void pop_due(Timeline *timeline) {
  timeline->heap.length -= sizeof(Due);
  replace_top(timeline, BUFFER_ITEMS(&timeline->heap, Due)[BUFFER_COUNT(&timeline->heap, Due)]);
}

uint32_t timeline_first(Timeline *timeline) {
  while (timeline->heap.length > 0) {
    Due top = BUFFER_ITEMS(&timeline->heap, Due)[0], now = due_of(timeline, top.window);
    if (!timeline_window(timeline, top.window)->is_open)
      pop_due(timeline);
    else if (comes_before(top, now))
      replace_top(timeline, now);
    else
      return top.window;
  }
  return NO_WINDOW;
}

void timeline_close_first(Timeline *timeline) {
  timeline_window(timeline, BUFFER_ITEMS(&timeline->heap, Due)[0].window)->is_open = false;
  pop_due(timeline);
}

/* An owner's windows. Closed ones stay at the end of its list, where no item that is in time looks.
 */

/* A place in that list: the window before it, if any, and the one after. */
typedef struct Gap {
  uint32_t owner, later, earlier;
} Gap;

static Gap first_gap(const Timeline *timeline, uint32_t owner) {
  bool has_any = owner < BUFFER_COUNT(&timeline->latest, uint32_t);
  return (Gap){owner, NO_WINDOW,
               has_any ? BUFFER_ITEMS(&timeline->latest, uint32_t)[owner] - 1 : NO_WINDOW};
}

static void pass_window(const Timeline *timeline, Gap *gap) {
  gap->later = gap->earlier;
  gap->earlier = timeline_window(timeline, gap->later)->earlier;
}

static double start_after(const Timeline *timeline, Gap gap) {
  return gap.earlier == NO_WINDOW ? -HUGE_VAL
                                  : time_of(timeline_window(timeline, gap.earlier)->start);
}

static void link_after(const Timeline *timeline, Gap *gap, uint32_t number) {
  if (gap->later == NO_WINDOW)
    BUFFER_ITEMS(&timeline->latest, uint32_t)[gap->owner] = number + 1;
  else
    timeline_window(timeline, gap->later)->earlier = number;
  gap->earlier = number;
}

static bool open_window(Timeline *timeline, Gap *gap, TimeWindow window) {
  uint32_t number = timeline_count(timeline);
  window.owner = gap->owner;
  window.earlier = gap->earlier;
  window.is_open = true;
  if (number == NO_WINDOW - 1 ||
      !buffer_extend(&timeline->latest, ((size_t)gap->owner + 1) * sizeof(uint32_t)) ||
      !buffer_append(&timeline->windows, &window, sizeof window))
    return false;
  link_after(timeline, gap, number);
  return push_due(timeline, due_of(timeline, number));
}

bool timeline_reopen(Timeline *timeline, TimeWindow window) {
  Gap gap = first_gap(timeline, window.owner);
  return open_window(timeline, &gap, window);
}

/* An integer, if it is made of two. */
static Value time_like(double time, Value a, Value b) {
  return a.type == VALUE_INTEGER && b.type == VALUE_INTEGER ? value_integer((int64_t)time)
                                                            : value_float(time);
}

/* Windows of one size */

/* The last of the multiples of `every` that is not past a time, as a count of them. */
static double last_step(const Timeline *timeline, double time) {
  double every = time_of(timeline->every), step = floor(time / every);
  return step * every > time ? step - 1 : (step + 1) * every <= time ? step + 1 : step;
}

static double stop_of_step(const Timeline *timeline, double step) {
  return step * time_of(timeline->every) + time_of(timeline->size);
}

static bool place_in_steps(Timeline *timeline, Gap gap, double time, Buffer *numbers) {
  double last = last_step(timeline, time);
  for (uint32_t back = 0; stop_of_step(timeline, last - back) > time; back++) {
    double start = (last - back) * time_of(timeline->every);
    while (start_after(timeline, gap) > start)
      pass_window(timeline, &gap);
    if (start_after(timeline, gap) < start) {
      Value stop = time_like(stop_of_step(timeline, last - back), timeline->every, timeline->size);
      TimeWindow window = {time_like(start, timeline->every, timeline->size), stop,
                           .ordinal = timeline->items};
      if (!open_window(timeline, &gap, window))
        return false;
    }
    if (!buffer_append(numbers, &gap.earlier, sizeof gap.earlier))
      return false;
  }
  return true;
}

/* Sessions */

void window_add_waiting(TimeWindow *window, Waiting *waiting) {
  *(window->first != NULL ? &window->last->next : &window->first) = waiting;
  window->last = waiting;
  waiting->next = NULL;
}

static void absorb(TimeWindow *session, TimeWindow *later) {
  Waiting *lists[] = {session->first, later->first};
  session->first = NULL;
  while (lists[0] != NULL || lists[1] != NULL) {
    int side = lists[0] == NULL || (lists[1] != NULL && lists[1]->ordinal < lists[0]->ordinal);
    Waiting *next = lists[side];
    lists[side] = next->next;
    window_add_waiting(session, next);
  }
  session->stop = later->stop;
  session->ordinal = later->ordinal < session->ordinal ? later->ordinal : session->ordinal;
  later->is_open = false;
}

static bool reaches_past(const Timeline *timeline, uint32_t number, double time) {
  return number != NO_WINDOW && time_of(timeline_window(timeline, number)->stop) > time;
}

static bool place_in_session(Timeline *timeline, Gap gap, Value start, Buffer *numbers) {
  double time = time_of(start), end = time + time_of(timeline->gap);
  TimeWindow own = {start, time_like(end, start, timeline->gap), .ordinal = timeline->items};
  while (start_after(timeline, gap) >= end)
    pass_window(timeline, &gap);
  if (!reaches_past(timeline, gap.earlier, time) && !open_window(timeline, &gap, own))
    return false;
  TimeWindow *session = timeline_window(timeline, gap.earlier);
  if (reaches_past(timeline, session->earlier, time)) {
    link_after(timeline, &gap, session->earlier);
    absorb(timeline_window(timeline, gap.earlier), session);
    session = timeline_window(timeline, gap.earlier);
  }
  session->start = time < time_of(session->start) ? own.start : session->start;
  session->stop = end > time_of(session->stop) ? own.stop : session->stop;
  return buffer_append(numbers, &gap.earlier, sizeof gap.earlier);
}

/* Items */

/* Its earliest window is the first to stop after it; but it may lie between two. */
bool timeline_has_closed(const Timeline *timeline, double time) {
  if (time >= timeline->watermark || timeline->gap.type != VALUE_NIL)
    return time < timeline->watermark;
  double earliest = last_step(timeline, time - time_of(timeline->size)) + 1;
  return earliest <= last_step(timeline, time) &&
         stop_of_step(timeline, earliest) <= timeline->watermark;
}

bool timeline_place(Timeline *timeline, uint32_t owner, Value time, Buffer *numbers) {
  Gap gap = first_gap(timeline, owner);
  timeline->items++;
  timeline->watermark = fmax(timeline->watermark, time_of(time) - timeline->lateness);
  return timeline->gap.type != VALUE_NIL ? place_in_session(timeline, gap, time, numbers)
                                         : place_in_steps(timeline, gap, time_of(time), numbers);
}

size_t timeline_size(const Timeline *timeline) {
  return timeline->windows.length + timeline->latest.length + timeline->heap.length;
}

void timeline_free(Timeline *timeline) {
  buffer_free(&timeline->windows);
  buffer_free(&timeline->latest);
  buffer_free(&timeline->heap);
}
