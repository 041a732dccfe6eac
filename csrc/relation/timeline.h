/*
 * The windows of group_by_time, and which of them an item falls in. A window's number is that of
 * its group in the aggregates, and its *owner* is the id of its keys.
 *
 * Aggregates cannot be merged, but an item that comes out of order can join two sessions. So an
 * item of a session *waits* until the watermark has passed it. The later of two sessions that can
 * still be joined then has only waiting items, and these are merged in the order in which they
 * came.
 */
#ifndef WEIR_RELATION_TIMELINE_H
#define WEIR_RELATION_TIMELINE_H

#include "base/buffer.h"
#include "batch/value.h"

#define NO_WINDOW UINT32_MAX

typedef struct Waiting {
  struct Waiting *next;
  double time;
  uint64_t ordinal;
  Value cells[]; /* the owner's */
} Waiting;

typedef struct TimeWindow {
  Value start, stop;
  uint64_t ordinal; /* of its first item */
  uint32_t owner;
  uint32_t earlier; /* the owner's window that starts next before it */
  bool is_open;
  Waiting *first, *last;
} TimeWindow;

/* Zero it, then set the first five. `gap` is nil unless the windows are sessions. */
typedef struct Timeline {
  Value size, every, gap;
  double lateness;
  double watermark;
  uint64_t items; /* so far */
  Buffer windows; /* closed ones too */
  Buffer latest;  /* by owner: the window that starts last, plus 1 */
  Buffer heap;    /* the open ones by their stops, some of which have moved on since */
} Timeline;

static inline double time_of(Value number) {
  return number.type == VALUE_INTEGER ? (double)number.as.integer : number.as.real;
}

static inline uint32_t timeline_count(const Timeline *timeline) {
  return (uint32_t)BUFFER_COUNT(&timeline->windows, TimeWindow);
}

static inline TimeWindow *timeline_window(const Timeline *timeline, uint32_t number) {
  return BUFFER_ITEMS(&timeline->windows, TimeWindow) + number;
}

/* Whether an item of this time would be late. */
bool timeline_has_closed(const Timeline *timeline, double time);

/*
 * For an item that is not late: appends the numbers of its windows, which it opens or widens, and
 * moves the watermark. False without memory.
 */
bool timeline_place(Timeline *timeline, uint32_t owner, Value time, Buffer *numbers);

/* Opens a window as it was saved. Those of one owner must come in the order of their stops. */
bool timeline_reopen(Timeline *timeline, TimeWindow window);

void window_add_waiting(TimeWindow *window, Waiting *waiting);

/* The open window that is to close first, or NO_WINDOW; and the closing of it. */
uint32_t timeline_first(Timeline *timeline);
void timeline_close_first(Timeline *timeline);

size_t timeline_size(const Timeline *timeline);

/* Forgets the windows, and keeps the watermark. */
void timeline_free(Timeline *timeline);

#endif
