#include "relation/asof_index.h"

#include <stdlib.h>

#include "base/compiler.h"
#include "batch/compare.h"

uint32_t asof_index_check(const AsofIndex *index, Key times, Selection lanes, Problem *problem) {
  bool takes_text = index->within.type == VALUE_NIL;
  for (uint32_t i = 0; i < lanes.count; i++) {
    Value time = times.cells[lanes.lanes[i]];
    if (value_is_missing(time) || value_is_number(time) || (takes_text && time.type == VALUE_TEXT))
      continue;
    if (time.type == VALUE_TEXT)
      problem_set(problem, PROBLEM_USAGE,
                  "`within` needs numbers, and %s is text; give the column a type, such as "
                  "\"timestamp\"",
                  text_excerpt(value_as_text(time)).string);
    else
      problem_set(problem, PROBLEM_USAGE, "`asof` needs a number or text, not %s",
                  value_describe_type(time));
    return i;
  }
  return lanes.count;
}

static long double as_wide(Value number) {
  return number.type == VALUE_INTEGER ? (long double)number.as.integer : number.as.real;
}

bool time_is_within(Value time, Value now, Value within) {
  return within.type == VALUE_NIL || as_wide(time) == as_wide(now) ||
         as_wide(now) - as_wide(time) <= as_wide(within);
}

bool asof_index_add(AsofIndex *index, TimedRow timed) {
  return value_copy(&timed.time, &index->arena) &&
         buffer_append(&index->rows, &timed, sizeof timed);
}

static inline int compare_times(Value a, Value b) {
  if (a.type == VALUE_INTEGER && b.type == VALUE_INTEGER)
    return (a.as.integer > b.as.integer) - (a.as.integer < b.as.integer);
  return value_compare(a, b);
}

static int compare_rows(const void *first, const void *second) {
  const TimedRow *a = first, *b = second;
  int order = compare_times(a->time, b->time);
  return order != 0 ? order : (a->row > b->row) - (a->row < b->row);
}

/* Most sides come in the order of time. */
static void sort_rows(TimedRow *rows, size_t count) {
  size_t sorted = 1;
  while (sorted < count && compare_times(rows[sorted - 1].time, rows[sorted].time) <= 0)
    sorted++;
  if (sorted < count)
    qsort(rows, count, sizeof *rows, compare_rows);
}

bool asof_index_sort(AsofIndex *index, uint32_t key_count) {
  const TimedRow *rows = BUFFER_ITEMS(&index->rows, TimedRow);
  size_t count = BUFFER_COUNT(&index->rows, TimedRow);
  Buffer sorted = {0};
  if (!buffer_extend(&index->ends, ((size_t)key_count + 1) * sizeof(uint32_t)) ||
      buffer_reserve(&sorted, index->rows.length) == NULL)
    return false;
  uint32_t *ends = BUFFER_ITEMS(&index->ends, uint32_t);
  for (size_t i = 0; i < count; i++)
    ends[rows[i].key + 1]++;
  for (uint32_t key = 1; key < key_count; key++)
    ends[key] += ends[key - 1];
  for (size_t i = 0; i < count; i++)
    BUFFER_ITEMS(&sorted, TimedRow)[ends[rows[i].key]++] = rows[i];
  for (uint32_t key = 0, start = 0; key < key_count; start = ends[key++])
    sort_rows(BUFFER_ITEMS(&sorted, TimedRow) + start, ends[key] - start);
  sorted.length = index->rows.length;
  buffer_free(&index->rows);
  index->rows = sorted;
  return true;
}

/* All lanes halve their ranges in step, so that their waits for memory overlap. */
void asof_index_find(const AsofIndex *index, Key times, Selection lanes, uint32_t *ids) {
  const TimedRow *rows = BUFFER_ITEMS(&index->rows, const TimedRow);
  const uint32_t *ends = BUFFER_ITEMS(&index->ends, const uint32_t);
  uint32_t starts[BATCH_LANES], lengths[BATCH_LANES], longest = 0;
  for (uint32_t i = 0; i < lanes.count; i++) {
    bool may_match = ids[i] != UINT32_MAX && is_time(times.cells[lanes.lanes[i]]);
    starts[i] = may_match && ids[i] > 0 ? ends[ids[i] - 1] : 0;
    lengths[i] = may_match ? ends[ids[i]] - starts[i] : 0;
    longest = lengths[i] > longest ? lengths[i] : longest;
  }
  for (; longest > 1; longest -= longest / 2) {
    for (uint32_t i = 0; i < lanes.count; i++) {
      uint32_t half = lengths[i] / 2;
      if (half == 0)
        continue;
      Value middle = rows[starts[i] + half].time;
      starts[i] += compare_times(middle, times.cells[lanes.lanes[i]]) <= 0 ? half : 0;
      lengths[i] -= half;
      __builtin_prefetch(&rows[starts[i] + lengths[i] / 2]);
    }
  }
  for (uint32_t i = 0; i < lanes.count; i++) {
    Value now = times.cells[lanes.lanes[i]];
    bool matches = lengths[i] > 0 && compare_times(rows[starts[i]].time, now) <= 0 &&
                   time_is_within(rows[starts[i]].time, now, index->within);
    ids[i] = matches ? rows[starts[i]].row : UINT32_MAX;
  }
}

void asof_index_free(AsofIndex *index) {
  buffer_free(&index->rows);
  buffer_free(&index->ends);
  arena_free(&index->arena);
}
