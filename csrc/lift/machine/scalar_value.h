/* Lua's tests, indexing and other operations on any value, on one lane. */
#ifndef WEIR_LIFT_MACHINE_SCALAR_VALUE_H
#define WEIR_LIFT_MACHINE_SCALAR_VALUE_H

#include "base/word.h"
#include "lift/machine/scalar_number.h"
#include "lift/machine/table.h"

static inline bool is_object(Value value) {
  return value.type >= VALUE_ARRAY;
}

static inline bool is_truthy(Value value) {
  return value.type == VALUE_BOOLEAN ? value.as.boolean : value.type != VALUE_NIL;
}

static ALWAYS_INLINE bool texts_are_equal(Value a, Value b, Scope *scope) {
  if (a.length > 2 * WORD_BYTES && a.length == b.length)
    scope_pay(scope, a.length);
  return text_equal(value_as_text(a), value_as_text(b));
}

/* Tables are equal by identity, which a value does not have. */
SCALAR(is_equal) {
  if (are_integers(a, b))
    return value_boolean(a.as.integer == b.as.integer);
  if (a.type == VALUE_TEXT && b.type == VALUE_TEXT)
    return value_boolean(texts_are_equal(a, b, scope));
  if (value_is_number(a) && value_is_number(b))
    return value_boolean(numbers_ascend(a, b, true) && numbers_ascend(b, a, true));
  if (is_object(a) && is_object(b))
    return lane_exit();
  return value_boolean(type_of(a) == type_of(b));
}

static ALWAYS_INLINE Value ascend(Value a, Value b, bool may_be_equal, Scope *scope) {
  if (are_integers(a, b) || (value_is_number(a) && value_is_number(b)))
    return value_boolean(numbers_ascend(a, b, may_be_equal));
  if (a.type != VALUE_TEXT || b.type != VALUE_TEXT || !scope->op->takes_text ||
      !scope_pay(scope, a.length))
    return lane_exit();
  if (a.length >= WORD_BYTES && b.length >= WORD_BYTES) {
    Word first = __builtin_bswap64(word_load(a.as.bytes)),
         second = __builtin_bswap64(word_load(b.as.bytes));
    if (first != second)
      return value_boolean(first < second);
  }
  if (a.length > 0 && b.length > 0 && a.as.bytes[0] != b.as.bytes[0])
    return value_boolean((unsigned char)a.as.bytes[0] < (unsigned char)b.as.bytes[0]);
  return value_boolean(text_compare(value_as_text(a), value_as_text(b)) < (int)may_be_equal);
}

SCALAR(is_less) {
  return ascend(a, b, false, scope);
}

SCALAR(is_at_most) {
  return ascend(a, b, true, scope);
}

SCALAR(is) {
  return value_boolean((type_of(a) & scope->op->types) != 0);
}

SCALAR(need) {
  return (type_of(a) & scope->op->types) != 0 ? value_nil() : lane_exit();
}

SCALAR(move) {
  return a;
}

SCALAR(is_false) {
  return value_boolean(!is_truthy(a));
}

SCALAR(type) {
  static const char *const names[] = {"nil",    "userdata", "boolean", "number", "number",
                                      "string", "table",    "table",   NULL,     "table"};
  return a.type == VALUE_OPAQUE ? lane_exit() : value_text(text_of(names[a.type]));
}

SCALAR(coalesce) {
  return value_is_missing(a) ? b : a;
}

SCALAR(and) {
  return is_truthy(a) ? b : a;
}

SCALAR(unless_nil) {
  return a.type == VALUE_NIL ? a : b;
}

SCALAR(length) {
  Value items = a.type == VALUE_TEXT ? a : sequence_of(a);
  return items.type == VALUE_EXIT ? items : value_integer(items.length);
}

SCALAR(get) {
  if (is_object(b) || (b.type == VALUE_TEXT && !scope_pay(scope, b.length)))
    return lane_exit();
  if (a.type == VALUE_TABLE)
    return table_get(a.as.address, b);
  return !value_is_table(a) ? lane_exit() : value_is_missing(b) ? value_nil() : value_get(a, b);
}

SCALAR(set) {
  Table *table = own_table(a);
  bool is_paid = b.type != VALUE_TEXT || scope_pay(scope, b.length);
  return table != NULL && is_paid && table_set(table, b, c, scope->arena) ? value_nil()
                                                                          : lane_exit();
}

/* a[#a + 1] = b */
SCALAR(append) {
  Table *table = own_table(a);
  return table != NULL && table->strays == 0 &&
                 table_set(table, value_integer((int64_t)table->length + 1), b, scope->arena)
             ? value_nil()
             : lane_exit();
}

/* Of a pack, which is an array of results that may hold nil. It counts from 0. */
SCALAR(nth) {
  return b.as.integer < a.length ? a.as.items[b.as.integer] : value_nil();
}

#endif
