#include "relation/aggregate_kind.h"

#include <assert.h>

#include "relation/median.h"

const AggregateTraits AGGREGATES[] = {
    [AGGREGATE_COUNT] = {"count", SUMMARY_COUNT, false},
    [AGGREGATE_SUM] = {"sum", SUMMARY_TOTAL, true},
    [AGGREGATE_MEAN] = {"mean", SUMMARY_TOTAL, true},
    [AGGREGATE_MIN] = {"min", SUMMARY_EXTREME, false},
    [AGGREGATE_MAX] = {"max", SUMMARY_EXTREME, false},
    [AGGREGATE_MEDIAN] = {"median", SUMMARY_VALUES, true},
    [AGGREGATE_COUNT_DISTINCT] = {"count_distinct", SUMMARY_DISTINCT, false},
    [AGGREGATE_FIRST] = {"first", SUMMARY_END, false},
    [AGGREGATE_LAST] = {"last", SUMMARY_END, false},
    [AGGREGATE_LIST] = {"list", SUMMARY_VALUES, false},
};

AggregateKind aggregate_named(Text name) {
  int kind = 0;
  while (kind < AGGREGATE_KINDS - 1 && !text_equal(name, text_of(AGGREGATES[kind].name)))
    kind++;
  assert(text_equal(name, text_of(AGGREGATES[kind].name)));
  return (AggregateKind)kind;
}

bool aggregate_conclude(AggregateKind kind, Digest digest, Value *result, Problem *problem) {
  switch (kind) {
  case AGGREGATE_COUNT:
  case AGGREGATE_COUNT_DISTINCT:
    *result = value_integer(digest.count);
    return true;
  case AGGREGATE_SUM:
    return total_sum(digest.total, result, problem);
  case AGGREGATE_MEAN:
    *result = total_mean(digest.total);
    return true;
  case AGGREGATE_MEDIAN:
    return median_of(digest.values, (size_t)digest.count, result, problem);
  case AGGREGATE_LIST:
    *result = value_array(digest.values, (size_t)digest.count, true);
    return true;
  default:
    *result = digest.count == 0 ? value_null() : digest.values[0];
    return true;
  }
}
