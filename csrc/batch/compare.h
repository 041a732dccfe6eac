/*
 * Values as keys. 1 equals 1.0 but not "1", NaN equals itself, nil equals null, and tables are
 * equal by content, whatever the order of their columns. Equality, hash and order agree.
 */
#ifndef WEIR_BATCH_COMPARE_H
#define WEIR_BATCH_COMPARE_H

#include "base/problem.h"
#include "batch/value.h"

/* A float that is exactly an integer becomes that integer, as in a Lua table. */
static inline Value value_as_key(Value value) {
  if (value.type == VALUE_FLOAT && value.as.real >= -0x1p63 && value.as.real < 0x1p63 &&
      (double)(int64_t)value.as.real == value.as.real)
    return value_integer((int64_t)value.as.real);
  return value;
}

bool value_equal(Value a, Value b);

/* How alike two values must be to count as one. Those that are alike at all have the same hash. */
typedef enum Likeness {
  LIKENESS_IDENTICAL, /* nothing can tell them apart */
  LIKENESS_SAME,      /* but for the order of columns */
  LIKENESS_EQUAL,     /* as keys: 1 equals 1.0 */
} Likeness;

bool value_is_like(Value a, Value b, Likeness likeness);

uint64_t value_hash(Value value, uint64_t seed);

/*
 * A total order: booleans, numbers (exactly, NaN last), text (by bytes), arrays, records, opaque
 * values, then null. Returns a negative number, zero or a positive one.
 */
int value_compare(Value a, Value b);

/* Sorts structs of this size that begin with a Value, by that. */
void sort_by_leading_value(void *structs, size_t count, size_t size);

/* Whether users may order a value against another, or against nil: it takes two of one kind. */
bool value_check_order(Value value, Value other, Problem *problem);

/* A quick test that value_check_order would pass, for the usual types. */
static inline bool value_surely_orders(Value value, ValueType other) {
  return value_is_number(value) ? other == VALUE_INTEGER || other == VALUE_FLOAT
                                : value.type == VALUE_TEXT && other == VALUE_TEXT;
}

#endif
