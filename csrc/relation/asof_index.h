/* The times of an as-of join, and which of the right side's is the one for a left row. */
#ifndef WEIR_RELATION_ASOF_INDEX_H
#define WEIR_RELATION_ASOF_INDEX_H

#include <math.h>

#include "base/buffer.h"
#include "batch/batch.h"

typedef struct TimedRow {
  Value time;
  uint32_t key, row; /* the id of its other keys, and its number */
} TimedRow;

/* Zero it, then set `within`. */
typedef struct AsofIndex {
  Value within; /* a number, or nil */
  Buffer rows;  /* one for each row; once it is sorted, by key and time */
  Buffer ends;  /* of each key's */
  Arena arena;
} AsofIndex;

/* A null or a NaN matches nothing. */
static inline bool is_time(Value time) {
  return !value_is_missing(time) && (time.type != VALUE_FLOAT || !isnan(time.as.real));
}

/* How many lanes come before the first whose time is not a number, or text without `within`. */
uint32_t asof_index_check(const AsofIndex *index, Key times, Selection lanes, Problem *problem);

/* For a `time` that is not past `now`. */
bool time_is_within(Value time, Value now, Value within);

/* These are false without memory. */
bool asof_index_add(AsofIndex *index, TimedRow timed);
bool asof_index_sort(AsofIndex *index, uint32_t key_count);

/* Replaces the ids of the selected lanes' keys by their rows. UINT32_MAX stands for none. */
void asof_index_find(const AsofIndex *index, Key times, Selection lanes, uint32_t *ids);

static inline size_t asof_index_size(const AsofIndex *index) {
  return 2 * index->rows.length + index->arena.held;
}

/* Leaves it empty and fit for use. */
void asof_index_free(AsofIndex *index);

#endif
