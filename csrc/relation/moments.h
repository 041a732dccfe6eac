/*
 * The exact sums of numbers and of their products, for variance and correlation. Nothing is rounded
 * before the last division, so a large mean costs no digits, no order matters, and a term that is
 * taken away leaves no trace. Zeroed Moments have no terms, and they may be moved.
 */
#ifndef WEIR_RELATION_MOMENTS_H
#define WEIR_RELATION_MOMENTS_H

#include "base/exact_sum.h"
#include "batch/value.h"

/* `width` is 1 for the moments of numbers, and 2 for those of pairs. */
typedef struct Moments {
  int64_t count;
  ExactSum sums[];
} Moments;

uint32_t moments_count_sums(uint32_t width);
size_t moments_size(uint32_t width);

/* Adds `width` numbers, `weight` times. False without memory, and they are then of no use. */
bool moments_add(Moments *moments, uint32_t width, const Value *numbers, int64_t weight);

/* The usual case of that, for one number: it says whether it added it, and never allocates. */
bool moments_try_number(Moments *moments, Value number);

/* Of a sample; null for fewer than two. False without memory. */
bool moments_variance(const Moments *moments, Value *variance);

/* Pearson's; null for fewer than two pairs, or if one side never varies. False without memory. */
bool moments_correlation(const Moments *moments, Value *correlation);

/* The bytes that they hold outside themselves. */
size_t moments_outside(const Moments *moments, uint32_t width);

/* Makes a copy of the bytes independent. False without memory; it must be freed either way. */
bool moments_separate(Moments *copy, uint32_t width);

void moments_free(Moments *moments, uint32_t width);

#endif
