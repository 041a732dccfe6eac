/* What the operations on one lane have in common. */
#ifndef WEIR_LIFT_MACHINE_SCALAR_H
#define WEIR_LIFT_MACHINE_SCALAR_H

#include "base/compiler.h"
#include "base/number.h"
#include "batch/compare.h"
#include "lift/machine/scope.h"

typedef double (*RealFunction)(double);

#define UNUSED __attribute__((unused))
#define SCALAR(name)                                                                               \
  static ALWAYS_INLINE Value scalar_##name(Value a UNUSED, Value b UNUSED, Value c UNUSED,         \
                                           Scope *scope UNUSED)

/* An argument that Lua takes as an integer, with the default for nil. False for any other value. */
static inline bool integer_or(Value value, int64_t fallback, int64_t *integer) {
  value = value.type == VALUE_NIL ? value_integer(fallback) : value_as_key(value);
  *integer = value.as.integer;
  return value.type == VALUE_INTEGER;
}

/* A position from 1, where a negative one counts from the end. */
static inline int64_t place_in(Value text, int64_t position) {
  return position >= 0                      ? position
         : position < -(int64_t)text.length ? 0
                                            : text.length + position + 1;
}

/* As `tonumber` in the C locale: a number, nil or lane_exit(). */
Value text_to_number(Text text);

/* Writes a number as `..` does in the C locale, and returns the length. */
size_t number_write(Value number, char text[NUMBER_TEXT_SIZE]);

/* Text as it is, and a number as number_write has it; otherwise lane_exit(). */
Value value_to_text(Value value, Scope *scope);

/* A copy of the bytes, or lane_exit(). */
Value text_copy(const char *bytes, size_t length, Scope *scope);

/* The values as text, with the separator between them; or lane_exit(). */
Value text_join(const Value *values, size_t count, Text separator, Scope *scope);

#endif
