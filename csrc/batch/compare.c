#include "batch/compare.h"

#include <math.h>
#include <stdlib.h>

#include "base/hash.h"
#include "batch/shape.h"

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

static size_t present_cells(const Record *record) {
  size_t count = 0;
  for (uint32_t i = 0; i < record->shape->count; i++)
    count += record->cells[i].type != VALUE_NIL;
  return count;
}

/* The type that decides how a value compares. An empty record counts as an empty array. */
static int family(Value value) {
  if (value_is_missing(value))
    return VALUE_OPAQUE + 1;
  if (value.type == VALUE_RECORD && present_cells(value.as.record) == 0)
    return VALUE_ARRAY;
  return value.type == VALUE_FLOAT ? VALUE_INTEGER : value.type;
}

static int compare_integer_with_float(int64_t integer, double real) {
  if (isnan(real) || real >= 0x1p63)
    return -1;
  if (real < -0x1p63)
    return 1;
  int64_t whole = (int64_t)real;
  return integer != whole ? ORDER(integer, whole) : ORDER((double)whole, real);
}

static int compare_numbers(Value a, Value b) {
  if (a.type == VALUE_INTEGER)
    return b.type == VALUE_INTEGER ? ORDER(a.as.integer, b.as.integer)
                                   : compare_integer_with_float(a.as.integer, b.as.real);
  if (b.type == VALUE_INTEGER)
    return -compare_integer_with_float(b.as.integer, a.as.real);
  if (isnan(a.as.real) || isnan(b.as.real))
    return ORDER(isnan(a.as.real) != 0, isnan(b.as.real) != 0);
  return ORDER(a.as.real, b.as.real);
}

static int compare_arrays(Value a, Value b) {
  for (uint32_t i = 0; i < a.length && i < b.length; i++) {
    int order = value_compare(a.as.items[i], b.as.items[i]);
    if (order != 0)
      return order;
  }
  return ORDER(a.length, b.length);
}

/* Moves `*rank` to the next present field in the order of keys, and returns it or -1. */
static int next_in_key_order(const Record *record, uint32_t *rank) {
  while (*rank < record->shape->count) {
    uint32_t field = record->shape->by_key[(*rank)++];
    if (record->cells[field].type != VALUE_NIL)
      return (int)field;
  }
  return -1;
}

static int compare_records(const Record *a, const Record *b) {
  for (uint32_t a_rank = 0, b_rank = 0;;) {
    int i = next_in_key_order(a, &a_rank), j = next_in_key_order(b, &b_rank);
    if (i < 0 || j < 0)
      return ORDER(i, j);
    int order = value_compare(a->shape->fields[i].key, b->shape->fields[j].key);
    if (order == 0)
      order = value_compare(a->cells[i], b->cells[j]);
    if (order != 0)
      return order;
  }
}

int value_compare(Value a, Value b) {
  int type = family(a), other = family(b);
  if (type != other)
    return ORDER(type, other);
  switch (type) {
  case VALUE_BOOLEAN:
    return ORDER(a.as.boolean, b.as.boolean);
  case VALUE_INTEGER:
    return compare_numbers(a, b);
  case VALUE_TEXT:
    return text_compare(value_as_text(a), value_as_text(b));
  case VALUE_ARRAY:
    return compare_arrays(a, b);
  case VALUE_RECORD:
    return compare_records(a.as.record, b.as.record);
  case VALUE_OPAQUE:
    return ORDER((uintptr_t)a.as.address, (uintptr_t)b.as.address);
  default:
    return 0;
  }
}

static int compare_leading_values(const void *a, const void *b) {
  return value_compare(*(const Value *)a, *(const Value *)b);
}

void sort_by_leading_value(void *structs, size_t count, size_t size) {
  if (count > 1)
    qsort(structs, count, size, compare_leading_values);
}

bool value_check_order(Value value, Value other, Problem *problem) {
  if (value.type == VALUE_OPAQUE)
    return problem_set(problem, PROBLEM_USAGE, "%s has no order", value_describe_type(value));
  if (other.type == VALUE_NIL || other.type == value.type ||
      (value_is_number(other) && value_is_number(value)) ||
      (value_is_table(other) && value_is_table(value)))
    return true;
  return problem_set(problem, PROBLEM_USAGE, "cannot compare %s with %s",
                     value_describe_type(value), value_describe_type(other));
}

/* In a record, an absent field differs from a null one. */
static bool cells_equal(const Record *a, const Record *b) {
  for (uint32_t i = 0; i < a->shape->count; i++) {
    if ((a->cells[i].type == VALUE_NIL) != (b->cells[i].type == VALUE_NIL) ||
        !value_equal(a->cells[i], b->cells[i]))
      return false;
  }
  return true;
}

bool value_equal(Value a, Value b) {
  if (a.type == VALUE_TEXT && b.type == VALUE_TEXT)
    return text_equal(value_as_text(a), value_as_text(b));
  if (a.type == VALUE_INTEGER && b.type == VALUE_INTEGER)
    return a.as.integer == b.as.integer;
  if (a.type == VALUE_RECORD && b.type == VALUE_RECORD &&
      shape_equal(a.as.record->shape, b.as.record->shape))
    return cells_equal(a.as.record, b.as.record);
  return value_compare(a, b) == 0;
}

/* Used as it is, the hash so far would cancel against an item that repeats the array so far. */
static uint64_t hash_array(Value array, uint64_t seed) {
  uint64_t hash = hash_word(0, hash_seed_for(VALUE_ARRAY, seed));
  for (uint32_t i = 0; i < array.length; i++)
    hash = hash_word(value_hash(array.as.items[i], seed), hash_seed_for(VALUE_ARRAY, hash));
  return hash;
}

/* A sum, so that the order of the fields does not matter. With none, it is an empty array's. */
static uint64_t hash_record(const Record *record, uint64_t seed) {
  uint64_t hash = hash_word(0, hash_seed_for(VALUE_ARRAY, seed));
  for (uint32_t i = 0; i < record->shape->count; i++) {
    if (record->cells[i].type != VALUE_NIL)
      hash += value_hash(record->cells[i], value_hash(record->shape->fields[i].key, seed));
  }
  return hash;
}

uint64_t value_hash(Value value, uint64_t seed) {
  value = value_as_key(value);
  switch (value.type) {
  case VALUE_BOOLEAN:
    return hash_word(value.as.boolean, hash_seed_for(VALUE_BOOLEAN, seed));
  case VALUE_INTEGER:
    return hash_word((uint64_t)value.as.integer, hash_seed_for(VALUE_INTEGER, seed));
  case VALUE_FLOAT:
    return hash_word(isnan(value.as.real) ? 0 : (uint64_t)value.as.integer,
                     hash_seed_for(VALUE_FLOAT, seed));
  case VALUE_TEXT:
    return hash_text(value_as_text(value), seed);
  case VALUE_ARRAY:
    return hash_array(value, seed);
  case VALUE_RECORD:
    return hash_record(value.as.record, seed);
  case VALUE_OPAQUE:
    return hash_word((uintptr_t)value.as.address, hash_seed_for(VALUE_OPAQUE, seed));
  default:
    return hash_word(0, hash_seed_for(VALUE_NULL, seed));
  }
}

static bool are_like(const Value *a, const Value *b, uint32_t count, Likeness likeness) {
  for (uint32_t i = 0; i < count; i++) {
    if (!value_is_like(a[i], b[i], likeness))
      return false;
  }
  return true;
}

static bool has_fields_of(const Record *whole, const Record *part) {
  for (uint32_t i = 0; i < part->shape->count; i++) {
    int field = shape_find_exact(whole->shape, part->shape->fields[i].key);
    if (part->cells[i].type != VALUE_NIL &&
        (field < 0 || !value_is_like(whole->cells[field], part->cells[i], LIKENESS_SAME)))
      return false;
  }
  return true;
}

bool value_is_like(Value a, Value b, Likeness likeness) {
  if (likeness == LIKENESS_EQUAL)
    return value_equal(a, b);
  if (a.type != b.type || a.length != b.length)
    return false;
  switch (a.type) {
  case VALUE_FLOAT:
    return a.as.integer == b.as.integer || (isnan(a.as.real) && isnan(b.as.real));
  case VALUE_ARRAY:
    return (likeness == LIKENESS_SAME || a.marked == b.marked) &&
           are_like(a.as.items, b.as.items, a.length, likeness);
  case VALUE_RECORD:
    if (shape_equal(a.as.record->shape, b.as.record->shape))
      return are_like(a.as.record->cells, b.as.record->cells, a.as.record->shape->count, likeness);
    return likeness == LIKENESS_SAME && has_fields_of(a.as.record, b.as.record) &&
           has_fields_of(b.as.record, a.as.record);
  default:
    return value_equal(a, b);
  }
}
