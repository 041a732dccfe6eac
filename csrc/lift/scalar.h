/*
 * What the operations on one lane have in common. Each gives exactly what Lua would, or else
 * lane_exit(), and takes any values at all. lift/operations.c makes a loop of each.
 */
#ifndef WEIR_LIFT_SCALAR_H
#define WEIR_LIFT_SCALAR_H

#include "base/compiler.h"
#include "lift/program.h"

enum { VALUE_EXIT = VALUE_OPAQUE + 1 };

typedef double (*RealFunction)(double);

typedef struct Scope {
  const Op *op;
  Arena *arena;
  uint64_t reciprocal; /* 2^64 over the second input, if that is a positive constant; or 0 */
} Scope;

#define UNUSED __attribute__((unused))
#define SCALAR(name)                                                                               \
  static ALWAYS_INLINE Value scalar_##name(Value a UNUSED, Value b UNUSED, Value c UNUSED,         \
                                           const Scope *scope UNUSED)

static inline Value lane_exit(void) {
  return (Value){.type = VALUE_EXIT};
}

/* As `tonumber` in the C locale: a number, nil or lane_exit(). */
Value text_to_number(Text text);

/* Text as it is, and a number as `..` writes it in the C locale; otherwise lane_exit(). */
Value value_to_text(Value value, Arena *arena);

/* One number under one valid directive of string.format, as printf has it. */
Value number_to_format(Value number, const char *directive, Arena *arena);

#endif
