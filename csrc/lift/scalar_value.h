/* Lua's tests, indexing and other operations on any value, on one lane. See lift/scalar.h. */
#ifndef WEIR_LIFT_SCALAR_VALUE_H
#define WEIR_LIFT_SCALAR_VALUE_H

#include "lift/lookup.h"
#include "lift/scalar_number.h"

static inline bool is_object(Value value) {
  return value.type >= VALUE_ARRAY;
}

static inline bool is_truthy(Value value) {
  return value.type == VALUE_BOOLEAN ? value.as.boolean : value.type != VALUE_NIL;
}

/* Short text is the usual case, and a call of memcmp costs more than it does. */
static inline bool texts_are_equal(Value a, Value b) {
  if (a.length != b.length || a.length - 4 > 4)
    return a.length == b.length && text_equal(value_as_text(a), value_as_text(b));
  return (memcmp(a.as.bytes, b.as.bytes, 4) == 0) &
         (memcmp(a.as.bytes + a.length - 4, b.as.bytes + a.length - 4, 4) == 0);
}

/* Tables are equal by identity, which a value does not have. */
SCALAR(is_equal) {
  if (are_integers(a, b))
    return value_boolean(a.as.integer == b.as.integer);
  if (a.type == VALUE_TEXT && b.type == VALUE_TEXT)
    return value_boolean(texts_are_equal(a, b));
  if (value_is_number(a) && value_is_number(b))
    return value_boolean(numbers_ascend(a, b, true) && numbers_ascend(b, a, true));
  if (is_object(a) && is_object(b))
    return lane_exit();
  return value_boolean(a.type == b.type &&
                       (a.type != VALUE_BOOLEAN || a.as.boolean == b.as.boolean));
}

static ALWAYS_INLINE Value ascend(Value a, Value b, bool may_be_equal, const Scope *scope) {
  if (value_is_number(a) && value_is_number(b))
    return value_boolean(numbers_ascend(a, b, may_be_equal));
  if (a.type != VALUE_TEXT || b.type != VALUE_TEXT || !scope->op->takes_text)
    return lane_exit();
  return value_boolean(text_compare(value_as_text(a), value_as_text(b)) < (int)may_be_equal);
}

SCALAR(is_less) {
  return ascend(a, b, false, scope);
}

SCALAR(is_at_most) {
  return ascend(a, b, true, scope);
}

SCALAR(is_true) {
  return value_boolean(is_truthy(a));
}

SCALAR(says_yes) {
  return value_boolean(value_says_yes(a));
}

SCALAR(is_nil) {
  return value_boolean(a.type == VALUE_NIL);
}

SCALAR(is_false) {
  return value_boolean(!is_truthy(a));
}

SCALAR(type) {
  static const char *const names[] = {"nil",    "userdata", "boolean", "number", "number",
                                      "string", "table",    "table",   "table"};
  return a.type == VALUE_OPAQUE && a.as.address != NULL ? lane_exit()
                                                        : value_text(text_of(names[a.type]));
}

SCALAR(coalesce) {
  return value_is_missing(a) ? b : a;
}

SCALAR(get) {
  if (!value_is_table(a) || is_object(b))
    return lane_exit();
  return value_is_missing(b) ? value_nil() : value_get(a, b);
}

SCALAR(look_up) {
  return is_object(a) ? lane_exit() : lookup_get(scope->op->data, a);
}

SCALAR(need_text) {
  return a.type == VALUE_TEXT ? a : lane_exit();
}

SCALAR(need_scalar) {
  return is_object(a) ? lane_exit() : a;
}

SCALAR(need_table) {
  return a.type == VALUE_OPAQUE && a.as.address == NULL ? a : lane_exit();
}

SCALAR(exit) {
  return lane_exit();
}

#endif
