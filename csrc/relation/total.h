/*
 * The sum and the mean of integers and floats, for streams and flows alike. A zeroed Total has no
 * terms.
 */
#ifndef WEIR_RELATION_TOTAL_H
#define WEIR_RELATION_TOTAL_H

#include "base/exact_sum.h"
#include "base/problem.h"
#include "batch/value.h"

typedef struct Total {
  ExactSum sum;
  int64_t integers, floats; /* how many terms there are of each */
} Total;

/*
 * Adds `value` as many times as `weight` says, which is negative to take it away. Nil and null are
 * skipped. Anything else that is no number is a problem of usage, and changes nothing.
 */
bool total_add(Total *total, Value value, int64_t weight, Problem *problem);

/* An integer, which must fit, unless some term is a float. */
bool total_sum(const Total *total, Value *sum, Problem *problem);

/* A float, or null if there are no terms. */
Value total_mean(const Total *total);

/* The problem with a value that is no number, where one is needed. Returns false. */
bool total_refuse(Value value, Problem *problem);

/* Leaves the total with no terms and fit for use. */
void total_free(Total *total);

#endif
