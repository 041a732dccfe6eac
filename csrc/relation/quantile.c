#include "relation/quantile.h"

#include <math.h>

#include "base/hash.h"
#include "batch/compare.h"
#include "relation/total.h"

/* Fewer numbers than this take little time however they fall, so they need no fresh seed. */
enum { FEW_NUMBERS = 1 << 10 };

/* What is known of all the numbers, so that two can be compared without a branch. */
typedef enum Mixture { ONLY_INTEGERS, ONLY_FLOATS, MIXED } Mixture;

/* A NaN counts as mixed, and so does -0.0. */
static Mixture mixture_of(const Value *numbers, size_t count) {
  bool are_integers = true, are_floats = true;
  for (size_t i = 0; i < count; i++) {
    are_integers &= numbers[i].type == VALUE_INTEGER;
    are_floats &= (numbers[i].type == VALUE_FLOAT) & !isnan(numbers[i].as.real) &
                  (numbers[i].as.integer != INT64_MIN);
  }
  return are_integers ? ONLY_INTEGERS : are_floats ? ONLY_FLOATS : MIXED;
}

static ALWAYS_INLINE bool precedes(Value a, Value b, Mixture mixture) {
  if (mixture != MIXED)
    return mixture == ONLY_INTEGERS ? a.as.integer < b.as.integer : a.as.real < b.as.real;
  if (a.type == VALUE_FLOAT && b.type == VALUE_FLOAT && islessgreater(a.as.real, b.as.real))
    return a.as.real < b.as.real;
  int order = value_compare(a, b);
  return order != 0 ? order < 0 : rank_among_equals(a) < rank_among_equals(b);
}

/* Moves those before the pivot, or with `or_equal` not after it, to the front. Returns how many. */
static ALWAYS_INLINE size_t partition(Value *numbers, size_t count, Value pivot, bool or_equal,
                                      Mixture mixture) {
  size_t front = 0;
  for (size_t i = 0; i < count; i++) {
    Value number = numbers[i];
    numbers[i] = numbers[front];
    numbers[front] = number;
    front += or_equal ? !precedes(pivot, number, mixture) : precedes(number, pivot, mixture);
  }
  return front;
}

/* Quickselect, with random pivots: afterwards no number before `wanted` is greater. */
static ALWAYS_INLINE void select_among(Value *numbers, size_t count, size_t wanted,
                                       Mixture mixture) {
  uint64_t random = count < FEW_NUMBERS ? 1 : hash_new_seed();
  while (count > 1) {
    random = hash_word(random, count);
    Value pivot = numbers[random % count];
    size_t front = partition(numbers, count, pivot, false, mixture);
    if (wanted < front) {
      count = front;
      continue;
    }
    if (front == 0 && (front = partition(numbers, count, pivot, true, mixture)) > wanted)
      return;
    numbers += front;
    count -= front;
    wanted -= front;
  }
}

static void move_into_place(Value *numbers, size_t count, size_t wanted, Mixture mixture) {
  if (mixture == ONLY_INTEGERS)
    select_among(numbers, count, wanted, ONLY_INTEGERS);
  else if (mixture == ONLY_FLOATS)
    select_among(numbers, count, wanted, ONLY_FLOATS);
  else
    select_among(numbers, count, wanted, MIXED);
}

static Value greatest(const Value *numbers, size_t count, Mixture mixture) {
  Value best = numbers[0];
  for (size_t i = 1; i < count; i++) {
    if (precedes(best, numbers[i], mixture))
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
  Mixture mixture = mixture_of(numbers, count);
  move_into_place(numbers, count, upper, mixture);
  *quantile = numbers[upper];
  return place.beyond == 0 || interpolate(greatest(numbers, upper, mixture), numbers[upper],
                                          place.beyond, quantile, problem);
}
