/*
 * What each aggregate means, on streams and in flows. The two differ only in how they keep a group's
 * summary: a stream only adds to it (aggregate.h), and a flow also takes away (flow/group.c).
 */
#ifndef WEIR_RELATION_AGGREGATE_KIND_H
#define WEIR_RELATION_AGGREGATE_KIND_H

#include "relation/total.h"

typedef enum AggregateKind {
  AGGREGATE_COUNT,
  AGGREGATE_SUM,
  AGGREGATE_MEAN,
  AGGREGATE_MIN,
  AGGREGATE_MAX,
  AGGREGATE_MEDIAN,
  AGGREGATE_COUNT_DISTINCT,
  AGGREGATE_FIRST,
  AGGREGATE_LAST,
  AGGREGATE_LIST,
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
} SummaryKind;

typedef struct AggregateTraits {
  const char *name;
  SummaryKind summary;
  bool wants_numbers;
} AggregateTraits;

extern const AggregateTraits AGGREGATES[AGGREGATE_KINDS];

/* The name must be one of theirs. */
AggregateKind aggregate_named(Text name);

/* Whether the aggregate takes a value that is not missing. */
static inline bool aggregate_check(AggregateKind kind, Value value, Problem *problem) {
  return !AGGREGATES[kind].wants_numbers || value_is_number(value) || total_refuse(value, problem);
}

/* A summary, however it is kept: a count, a total, or so many values. */
typedef struct Digest {
  int64_t count;
  const Total *total;
  Value *values; /* a median reorders them; of an extreme or an end, only the first is read */
} Digest;

/* The result stands on the digest's values. */
bool aggregate_conclude(AggregateKind kind, Digest digest, Value *result, Problem *problem);

#endif
