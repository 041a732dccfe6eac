#include "relation/aggregate_kind.h"

#include <assert.h>
#include <math.h>

#include "relation/quantile.h"

const AggregateTraits AGGREGATES[] = {
    [AGGREGATE_COUNT] = {"count", SUMMARY_COUNT, false},
    [AGGREGATE_SUM] = {"sum", SUMMARY_TOTAL, true},
    [AGGREGATE_MEAN] = {"mean", SUMMARY_TOTAL, true},
    [AGGREGATE_MIN] = {"min", SUMMARY_EXTREME, false},
    [AGGREGATE_MAX] = {"max", SUMMARY_EXTREME, false},
    [AGGREGATE_QUANTILE] = {"quantile", SUMMARY_VALUES, true},
    [AGGREGATE_COUNT_DISTINCT] = {"count_distinct", SUMMARY_DISTINCT, false},
    [AGGREGATE_FIRST] = {"first", SUMMARY_END, false},
    [AGGREGATE_LAST] = {"last", SUMMARY_END, false},
    [AGGREGATE_LIST] = {"list", SUMMARY_VALUES, false},
    [AGGREGATE_COUNT_IF] = {"count_if", SUMMARY_COUNT, false},
    [AGGREGATE_VARIANCE] = {"variance", SUMMARY_MOMENTS, true},
    [AGGREGATE_STDDEV] = {"stddev", SUMMARY_MOMENTS, true},
    [AGGREGATE_CORRELATION] = {"correlation", SUMMARY_MOMENTS, true},
    [AGGREGATE_FOLD] = {"fold", SUMMARY_ACCUMULATOR, false},
};

static AggregateKind aggregate_named(Text name) {
  int kind = 0;
  while (kind < AGGREGATE_KINDS - 1 && !text_equal(name, text_of(AGGREGATES[kind].name)))
    kind++;
  assert(text_equal(name, text_of(AGGREGATES[kind].name)));
  return (AggregateKind)kind;
}

AggregateForm aggregate_form(Value list) {
  const Value *parts = list.as.items;
  return (AggregateForm){aggregate_named(value_as_text(parts[0])), (uint32_t)parts[1].as.integer,
                         parts[2].as.real, (uint64_t)parts[3].as.integer};
}

static bool conclude_spread(AggregateKind kind, const Moments *moments, Value *result) {
  bool is_found = kind == AGGREGATE_CORRELATION ? moments_correlation(moments, result)
                                                : moments_variance(moments, result);
  if (kind == AGGREGATE_STDDEV && result->type == VALUE_FLOAT)
    result->as.real = sqrt(result->as.real);
  return is_found;
}

bool aggregate_conclude(AggregateKind kind, Digest digest, Value *result, Problem *problem) {
  switch (kind) {
  case AGGREGATE_COUNT:
  case AGGREGATE_COUNT_IF:
  case AGGREGATE_COUNT_DISTINCT:
    *result = value_integer(digest.count);
    return true;
  case AGGREGATE_SUM:
    return total_sum(digest.total, result, problem);
  case AGGREGATE_MEAN:
    *result = total_mean(digest.total);
    return true;
  case AGGREGATE_QUANTILE:
    return quantile_of(digest.values, (size_t)digest.count, digest.fraction, result, problem);
  case AGGREGATE_VARIANCE:
  case AGGREGATE_STDDEV:
  case AGGREGATE_CORRELATION:
    return conclude_spread(kind, digest.moments, result) || problem_no_memory(problem);
  case AGGREGATE_LIST:
    *result = value_array(digest.values, (size_t)digest.count, true);
    return true;
  default:
    *result = digest.count == 0 ? value_null() : digest.values[0];
    return true;
  }
}
