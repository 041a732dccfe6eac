/*
 * A sum that never rounds, so it depends on no order, and a term that is taken away leaves no
 * trace. Terms of like size add up in a 128-bit window; what does not fit there spills into an
 * accumulator that spans every double. A zeroed ExactSum is 0, and it may be moved.
 *
 * Adding fails only when the spill cannot be allocated, and then changes nothing.
 */
#ifndef WEIR_BASE_EXACT_SUM_H
#define WEIR_BASE_EXACT_SUM_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "base/compiler.h"

typedef struct Spill Spill;

typedef struct ExactSum {
  Int128 window __attribute__((packed, aligned(8))); /* in units of 2^scale */
  int scale;
  Spill *spill; /* also counts infinities and NaNs */
} ExactSum;

/* The bytes of a spill. */
enum { EXACT_SUM_SPILL_SIZE = 39 * 8 };

/* A normal double is (2^52 + fraction) * 2^(exponent - DOUBLE_BIAS). */
enum { DOUBLE_FRACTION_BITS = 52, DOUBLE_BIAS = 1075, DOUBLE_NOT_FINITE = 0x7FF };

bool exact_sum_add_integer(ExactSum *sum, Int128 integer);

/* Adds `real` times `weight`, which is negative to take it away. */
bool exact_sum_add_float(ExactSum *sum, double real, int64_t weight);

/* The usual cases of those two, for hot loops. They say whether they added the term. */
static inline bool exact_sum_try_term(ExactSum *sum, int64_t units, int scale) {
  unsigned shift = (unsigned)(scale - sum->scale);
  Int128 window = 0;
  if (shift > 62 ||
      __builtin_add_overflow(sum->window, (Int128)units * ((int64_t)1 << shift), &window))
    return false;
  sum->window = window;
  return true;
}

static inline bool exact_sum_try_float(ExactSum *sum, double real) {
  int64_t bits = 0, one = (int64_t)1 << DOUBLE_FRACTION_BITS;
  memcpy(&bits, &real, sizeof bits);
  int exponent = (int)(bits >> DOUBLE_FRACTION_BITS) & DOUBLE_NOT_FINITE;
  int64_t sign = bits >> 63, units = (((bits & (one - 1)) | one) ^ sign) - sign;
  return (unsigned)exponent - 1 < DOUBLE_NOT_FINITE - 1 &&
         exact_sum_try_term(sum, units, exponent - DOUBLE_BIAS);
}

/* The sum divided by `divisor` > 0, and rounded once: to the nearest double, ties to even. */
double exact_sum_quotient(const ExactSum *sum, int64_t divisor);

/* For a sum whose terms are all integers. False if it does not fit. */
bool exact_sum_integer(const ExactSum *sum, int64_t *integer);

/* For checkpoints: the spill as words, or NULL. To make one is false without memory. */
static inline uint64_t *exact_sum_spill_words(const ExactSum *sum) {
  return (uint64_t *)(void *)sum->spill;
}

bool exact_sum_make_spill(ExactSum *sum);

/* Makes a copy of the struct a sum of its own. False without memory, and it is then 0. */
bool exact_sum_separate(ExactSum *copy);

/* Leaves the sum 0 and fit for use. */
void exact_sum_free(ExactSum *sum);

#endif
