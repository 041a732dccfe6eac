/* The times of an as-of join, and which of the right side's is the one for a left row. */
#ifndef WEIR_RELATION_TIMELINE_H
#define WEIR_RELATION_TIMELINE_H

#include <math.h>

#include "base/buffer.h"
#include "batch/batch.h"

typedef struct Moment {
  Value time;
  uint32_t key, row; /* the id of its other keys, and its number */
} Moment;

/* Zero it, then set `within`. */
typedef struct Timeline {
  Value within;   /* a number, or nil */
  Buffer moments; /* one for each row; once it is sorted, by key and time */
  Buffer ends;    /* of each key's */
  Arena arena;
} Timeline;

/* A null or a NaN matches nothing. */
static inline bool is_time(Value time) {
  return !value_is_missing(time) && (time.type != VALUE_FLOAT || !isnan(time.as.real));
}

/* How many lanes come before the first whose time is not a number, or text without `within`. */
uint32_t timeline_check(const Timeline *timeline, Key times, Selection lanes, Problem *problem);

/* For a `time` that is not past `now`. */
bool time_is_within(Value time, Value now, Value within);

/* These are false without memory. */
bool timeline_add(Timeline *timeline, Moment moment);
bool timeline_sort(Timeline *timeline, uint32_t key_count);

/* Replaces the ids of the selected lanes' keys by their rows. UINT32_MAX stands for none. */
void timeline_find(const Timeline *timeline, Key times, Selection lanes, uint32_t *ids);

static inline size_t timeline_size(const Timeline *timeline) {
  return 2 * timeline->moments.length + timeline->arena.held;
}

/* Leaves it empty and fit for use. */
void timeline_free(Timeline *timeline);

#endif
