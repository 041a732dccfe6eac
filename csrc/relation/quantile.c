#include "relation/quantile.h"

#include <math.h>

#include "base/hash.h"
#include "batch/compare.h"
#include "relation/total.h"

/* Fewer numbers than this take little time however they fall, so they need no fresh seed. */
enum { FEW_NUMBERS = 1 << 10 };

static inline bool precedes(Value a, Value b) {
  if (a.type == VALUE_INTEGER && b.type == VALUE_INTEGER)
    return a.as.integer < b.as.integer;
  if (a.type == VALUE_FLOAT && b.type == VALUE_FLOAT && islessgreater(a.as.real, b.as.real))
    return a.as.real < b.as.real;
  int order = value_compare(a, b);
  return order != 0 ? order < 0 : rank_among_equals(a) < rank_among_equals(b);
}

/* Hoare's selection, with random pivots: afterwards no number before `wanted` is greater. */
static void move_into_place(Value *numbers, ptrdiff_t count, ptrdiff_t wanted) {
  uint64_t random = count < FEW_NUMBERS ? 1 : hash_new_seed();
  for (ptrdiff_t low = 0, high = count - 1; low < high;) {
    random = hash_word(random, (uint64_t)high);
    Value pivot = numbers[low + (ptrdiff_t)(random % (uint64_t)(high - low + 1))];
    ptrdiff_t left = low, right = high;
    while (left <= right) {
      while (precedes(numbers[left], pivot))
        left++;
      while (precedes(pivot, numbers[right]))
        right--;
      if (left <= right) {
        Value swapped = numbers[left];
        numbers[left++] = numbers[right];
        numbers[right--] = swapped;
      }
    }
    low = right < wanted ? left : low;
    high = wanted < left ? right : high;
  }
}

static Value greatest(const Value *numbers, size_t count) {
  Value best = numbers[0];
  for (size_t i = 1; i < count; i++) {
    if (precedes(best, numbers[i]))
      best = numbers[i];
  }
  return best;
}

QuantilePlace quantile_place(int64_t count, double fraction) {
  double place = (double)(count - 1) * fraction;
  return (QuantilePlace){(int64_t)place, place - floor(place)};
}

static long double as_wide(Value number) {
  return number.type == VALUE_INTEGER ? (long double)number.as.integer : number.as.real;
}

/* Halfway, it is their correctly rounded mean. */
static bool interpolate(Value low, Value high, double beyond, Value *between, Problem *problem) {
  if (beyond != 0.5) {
    long double a = as_wide(low), b = as_wide(high);
    *between = value_float((double)(a == b ? a : a * (1.0L - beyond) + b * beyond));
    return true;
  }
  Total pair = {0};
  bool added = total_add(&pair, low, 1, problem) && total_add(&pair, high, 1, problem);
  *between = total_mean(&pair);
  total_free(&pair);
  return added;
}

bool quantile_of(Value *numbers, size_t count, double fraction, Value *quantile, Problem *problem) {
  *quantile = value_null();
  if (count == 0)
    return true;
  QuantilePlace place = quantile_place((int64_t)count, fraction);
  size_t upper = (size_t)place.index + (place.beyond > 0);
  move_into_place(numbers, (ptrdiff_t)count, (ptrdiff_t)upper);
  *quantile = numbers[upper];
  return place.beyond == 0 ||
         interpolate(greatest(numbers, upper), numbers[upper], place.beyond, quantile, problem);
}
