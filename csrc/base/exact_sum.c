#include "base/exact_sum.h"

#include <math.h>

#include "base/memory.h"

enum {
  LEAST_SCALE = 1 - DOUBLE_BIAS,
  LIMBS = 36,      /* the range of a double, times a weight, times the number of terms */
  SPARE_BITS = 24, /* left below the first float, for smaller ones to come */
};

struct Spill {
  uint64_t limbs[LIMBS]; /* two's complement, in units of 2^LEAST_SCALE, the lowest first */
  int64_t plus_infinities, minus_infinities, nans;
};

_Static_assert(sizeof(Spill) == EXACT_SUM_SPILL_SIZE, "as the header says");

static Uint128 magnitude_of(Int128 integer) {
  return integer < 0 ? -(Uint128)integer : (Uint128)integer;
}

static int leading_zeros(Uint128 bits) {
  if (bits >> 64 != 0)
    return __builtin_clzll((uint64_t)(bits >> 64));
  return bits == 0 ? 128 : 64 + __builtin_clzll((uint64_t)bits);
}

/* False if bits would be lost. */
static bool shift_up(Int128 *integer, int shift) {
  if (shift >= leading_zeros(magnitude_of(*integer)))
    return false;
  *integer = (Int128)((Uint128)*integer << shift);
  return true;
}

static void add_to_limbs(uint64_t *limbs, Int128 units, int scale) {
  int first = (scale - LEAST_SCALE) / 64, shift = (scale - LEAST_SCALE) % 64;
  Uint128 low = (Uint128)units << shift, carry = 0;
  uint64_t parts[] = {(uint64_t)low, (uint64_t)(low >> 64), (uint64_t)(units >> 64 >> (64 - shift)),
                      (uint64_t)(units >> 127)};
  for (int i = first; i < LIMBS; i++) {
    carry += (Uint128)limbs[i] + parts[i - first < 3 ? i - first : 3];
    limbs[i] = (uint64_t)carry;
    carry >>= 64;
  }
}

bool exact_sum_make_spill(ExactSum *sum) {
  if (sum->spill == NULL)
    sum->spill = memory_zeroed(1, sizeof(Spill));
  return sum->spill != NULL;
}

static bool add_in_window(ExactSum *sum, Int128 units, int scale) {
  int lower = scale < sum->scale ? scale : sum->scale;
  Int128 window = sum->window;
  if (!shift_up(&window, sum->scale - lower) || !shift_up(&units, scale - lower) ||
      __builtin_add_overflow(window, units, &window))
    return false;
  sum->window = window;
  sum->scale = lower;
  return true;
}

/* A term that does not fit empties the window into the spill, and the window moves to it. */
static bool add_term(ExactSum *sum, Int128 units, int scale, int spare_bits) {
  if (units == 0 || (sum->window != 0 && add_in_window(sum, units, scale)))
    return true;
  if (sum->window != 0) {
    if (!exact_sum_make_spill(sum))
      return false;
    add_to_limbs(sum->spill->limbs, sum->window, sum->scale);
  }
  if (scale - spare_bits >= LEAST_SCALE && shift_up(&units, spare_bits))
    scale -= spare_bits;
  sum->window = units;
  sum->scale = scale;
  return true;
}

bool exact_sum_add_integer(ExactSum *sum, Int128 integer) {
  return add_term(sum, integer, 0, 0);
}

static bool count_not_finite(ExactSum *sum, double real, int64_t weight) {
  if (!exact_sum_make_spill(sum))
    return false;
  if (isnan(real))
    sum->spill->nans += weight;
  else if (real > 0)
    sum->spill->plus_infinities += weight;
  else
    sum->spill->minus_infinities += weight;
  return true;
}

bool exact_sum_add_float(ExactSum *sum, double real, int64_t weight) {
  int64_t bits = 0, one = (int64_t)1 << DOUBLE_FRACTION_BITS;
  memcpy(&bits, &real, sizeof bits);
  int exponent = (int)(bits >> DOUBLE_FRACTION_BITS) & DOUBLE_NOT_FINITE;
  if (exponent == DOUBLE_NOT_FINITE)
    return count_not_finite(sum, real, weight);
  int64_t units = (bits & (one - 1)) | (exponent > 0 ? one : 0);
  return add_term(sum, (Int128)(bits < 0 ? -units : units) * weight,
                  exponent > 0 ? exponent - DOUBLE_BIAS : LEAST_SCALE, SPARE_BITS);
}

/* The highest 128 bits of a sum: the first of them is set, unless the sum is 0. */
typedef struct Leading {
  Uint128 bits;
  int scale;
  bool negative;
  bool more; /* some lower bit is set too */
} Leading;

/* `next` is the limb below `bits`. */
static Leading normalize(Leading sum, uint64_t next) {
  int shift = leading_zeros(sum.bits) % 128;
  Uint128 moved = (Uint128)next << shift;
  sum.bits = sum.bits << shift | moved >> 64;
  sum.scale -= shift;
  sum.more = sum.more || (uint64_t)moved != 0;
  return sum;
}

static void negate_limbs(uint64_t *limbs) {
  for (int i = 0; i < LIMBS; i++)
    limbs[i] = ~limbs[i];
  add_to_limbs(limbs, 1, LEAST_SCALE);
}

static Leading leading_bits(const ExactSum *sum) {
  if (sum->spill == NULL)
    return normalize((Leading){magnitude_of(sum->window), sum->scale, sum->window < 0, false}, 0);
  Spill all = *sum->spill;
  add_to_limbs(all.limbs, sum->window, sum->scale);
  Leading leading = {.negative = all.limbs[LIMBS - 1] >> 63 != 0};
  if (leading.negative)
    negate_limbs(all.limbs);
  int top = LIMBS - 1;
  while (top > 1 && all.limbs[top] == 0)
    top--;
  leading.bits = (Uint128)all.limbs[top] << 64 | all.limbs[top - 1];
  leading.scale = LEAST_SCALE + 64 * (top - 1);
  for (int i = 0; i < top - 2; i++)
    leading.more = leading.more || all.limbs[i] != 0;
  return normalize(leading, top > 1 ? all.limbs[top - 2] : 0);
}

static double round_magnitude(Leading sum) {
  int dropped = 128 - (DOUBLE_FRACTION_BITS + 1);
  if (sum.scale + dropped < LEAST_SCALE)
    dropped = LEAST_SCALE - sum.scale;
  if (dropped > 128)
    return 0;
  Uint128 half = (Uint128)1 << (dropped - 1);
  uint64_t kept = (uint64_t)(sum.bits >> (dropped - 1) >> 1);
  if ((sum.bits & half) != 0 && (sum.more || (sum.bits & (half - 1)) != 0 || kept % 2 == 1))
    kept++;
  return ldexp((double)kept, sum.scale + dropped);
}

/*
 * The usual case, with no spill and a result far from the ends of the doubles. The top 63 bits of
 * the quotient, with any lower ones noted in the last, round as the whole would.
 */
static inline double quotient_of_window(const ExactSum *sum, uint64_t divisor) {
  Uint128 bits = magnitude_of(sum->window);
  int shift = leading_zeros(bits) - 2, scale = sum->scale - shift + 64;
  bits <<= shift;
  uint64_t top = (uint64_t)(bits >> 64), rest = (uint64_t)bits;
  if (divisor > 1) {
    int room = __builtin_clzll(divisor);
    uint64_t wide = divisor << room;
    top = (uint64_t)(bits / wide);
    rest = (uint64_t)bits - top * wide;
    scale += room - 64;
  }
  int64_t power = (int64_t)(scale + DOUBLE_BIAS - DOUBLE_FRACTION_BITS) << DOUBLE_FRACTION_BITS;
  double unit = 0;
  memcpy(&unit, &power, sizeof unit);
  return (double)(int64_t)(top | (rest != 0)) * (sum->window < 0 ? -unit : unit);
}

double exact_sum_quotient(const ExactSum *sum, int64_t divisor) {
  enum { TAME_SCALE = 700 };
  const Spill *spill = sum->spill;
  if (spill == NULL && sum->window != 0 && leading_zeros(magnitude_of(sum->window)) >= 2 &&
      sum->scale > -TAME_SCALE && sum->scale < TAME_SCALE)
    return quotient_of_window(sum, (uint64_t)divisor);
  if (spill != NULL && (spill->nans != 0 || (spill->plus_infinities && spill->minus_infinities)))
    return NAN;
  if (spill != NULL && (spill->plus_infinities || spill->minus_infinities))
    return spill->plus_infinities ? HUGE_VAL : -HUGE_VAL;
  Leading leading = leading_bits(sum);
  if (divisor > 1) {
    leading.more = leading.more || leading.bits % (uint64_t)divisor != 0;
    leading.bits /= (uint64_t)divisor;
    leading = normalize(leading, 0);
  }
  return leading.negative ? -round_magnitude(leading) : round_magnitude(leading);
}

bool exact_sum_integer(const ExactSum *sum, int64_t *integer) {
  if (sum->spill == NULL && sum->scale == 0)
    return !__builtin_add_overflow(sum->window, 0, integer);
  Leading leading = leading_bits(sum);
  if (leading.bits != 0 && leading.scale > -64)
    return false;
  Int128 whole = leading.bits == 0 ? 0 : (Int128)(leading.bits >> -leading.scale);
  return !__builtin_mul_overflow(whole, leading.negative ? -1 : 1, integer);
}

bool exact_sum_separate(ExactSum *copy) {
  const Spill *shared = copy->spill;
  if (shared == NULL)
    return true;
  copy->spill = memory_alloc(sizeof *shared);
  if (copy->spill == NULL)
    exact_sum_free(copy);
  else
    *copy->spill = *shared;
  return copy->spill != NULL;
}

void exact_sum_free(ExactSum *sum) {
  memory_free(sum->spill);
  *sum = (ExactSum){0};
}
