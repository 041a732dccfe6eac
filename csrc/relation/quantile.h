/* Quantiles, the median among them, in time that grows with the count. */
#ifndef WEIR_RELATION_QUANTILE_H
#define WEIR_RELATION_QUANTILE_H

#include <math.h>

#include "base/problem.h"
#include "batch/value.h"

/* Where a quantile lies among sorted numbers: so far on from one of them towards the next. */
typedef struct QuantilePlace {
  int64_t index;
  double beyond; /* less than 1 */
} QuantilePlace;

/* Of `count` > 0 numbers, for a fraction from 0 to 1. */
QuantilePlace quantile_place(int64_t count, double fraction);

/* The number there as it is, a float between two, or null. Reorders them. False without memory. */
bool quantile_of(Value *numbers, size_t count, double fraction, Value *quantile, Problem *problem);

/* Of equal numbers an integer comes first, then -0.0, so the result depends on no pivot. */
static inline int rank_among_equals(Value number) {
  return number.type == VALUE_INTEGER ? 0 : signbit(number.as.real) ? 1 : 2;
}

#endif
