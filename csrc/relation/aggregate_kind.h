/*
 * What each aggregate means, on streams and in flows. The two differ only in how they keep a
 * group's summary: a stream only adds to it (aggregate.h), and a flow also takes away
 * (flow/group.c).
 */
#ifndef WEIR_RELATION_AGGREGATE_KIND_H
#define WEIR_RELATION_AGGREGATE_KIND_H

#include "relation/moments.h"
#include "relation/total.h"

typedef enum AggregateKind {
  AGGREGATE_COUNT,
  AGGREGATE_SUM,
  AGGREGATE_MEAN,
  AGGREGATE_MIN,
  AGGREGATE_MAX,
  AGGREGATE_QUANTILE,
  AGGREGATE_COUNT_DISTINCT,
  AGGREGATE_FIRST,
  AGGREGATE_LAST,
  AGGREGATE_LIST,
  AGGREGATE_COUNT_IF,
  AGGREGATE_VARIANCE,
  AGGREGATE_STDDEV,
  AGGREGATE_CORRELATION,
  AGGREGATE_FOLD,
  AGGREGATE_KINDS,
} AggregateKind;

/* What must be known of a group's values. */
typedef enum SummaryKind {
  SUMMARY_COUNT,
  SUMMARY_DISTINCT, /* the count of different ones */
  SUMMARY_TOTAL,
  SUMMARY_EXTREME, /* the least or the greatest */
  SUMMARY_END,     /* the first or the last */
  SUMMARY_VALUES,
  SUMMARY_MOMENTS,
  SUMMARY_ACCUMULATOR, /* which the stage replaces */
} SummaryKind;

typedef struct AggregateTraits {
  const char *name;
  SummaryKind summary;
  bool wants_numbers;
} AggregateTraits;

extern const AggregateTraits AGGREGATES[AGGREGATE_KINDS];

enum { MOST_SELECTORS = 33 }; /* of one aggregate */

/* An aggregate with its arguments. */
typedef struct AggregateForm {
  AggregateKind kind;
  uint32_t arity;      /* how many selectors it has; a list's after the first give its order */
  double fraction;     /* of a quantile */
  uint64_t descending; /* a bit for each key of that order */
} AggregateForm;

/* Reads the `form` of an aggregate in lua/weir/relation/aggregates.lua. */
AggregateForm aggregate_form(Value list);

static inline uint32_t aggregate_order_count(AggregateForm form) {
  return form.kind == AGGREGATE_LIST ? form.arity - 1 : 0;
}

/* Whether an item counts, given what its first selector gives. */
static inline bool aggregate_counts(AggregateKind kind, Value value) {
  return kind == AGGREGATE_COUNT_IF ? value_says_yes(value) : !value_is_missing(value);
}

/* Whether the aggregate takes a value that is not missing. */
static inline bool aggregate_check(AggregateKind kind, Value value, Problem *problem) {
  return !AGGREGATES[kind].wants_numbers || value_is_number(value) || total_refuse(value, problem);
}

/* A summary, however it is kept: a count, a total, moments, or so many values. */
typedef struct Digest {
  int64_t count;
  const Total *total;
  const Moments *moments;
  double fraction; /* of the way through the values, where a quantile lies */
  Value *values;   /* a quantile reorders them; of an extreme or an end, only the first is read */
} Digest;

/* The result stands on the digest's values. */
bool aggregate_conclude(AggregateKind kind, Digest digest, Value *result, Problem *problem);

#endif
