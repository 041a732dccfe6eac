/* The values that a program handles, and sets of their types. */
#ifndef WEIR_LIFT_MACHINE_TYPES_H
#define WEIR_LIFT_MACHINE_TYPES_H

#include "batch/value.h"

/* Neither leaves a program. */
enum {
  VALUE_TABLE = VALUE_OPAQUE + 1, /* a Table of lift/machine/table.h */
  VALUE_EXIT,                     /* in place of a result: the lane exits */
};

typedef uint16_t Types;

enum {
  TYPE_NIL = 1 << VALUE_NIL,
  TYPE_NULL = 1 << VALUE_NULL,
  TYPE_TRUE = 1 << VALUE_BOOLEAN,
  TYPE_INTEGER = 1 << VALUE_INTEGER,
  TYPE_FLOAT = 1 << VALUE_FLOAT,
  TYPE_TEXT = 1 << VALUE_TEXT,
  TYPE_ARRAY = 1 << VALUE_ARRAY,
  TYPE_RECORD = 1 << VALUE_RECORD,
  TYPE_OPAQUE = 1 << VALUE_OPAQUE,
  TYPE_TABLE = 1 << VALUE_TABLE,
  TYPE_FALSE = 1 << VALUE_EXIT,

  TYPES_BOOLEAN = TYPE_TRUE | TYPE_FALSE,
  TYPES_NUMBER = TYPE_INTEGER | TYPE_FLOAT,
  TYPES_FALSY = TYPE_NIL | TYPE_FALSE,
  TYPES_NESTED = TYPE_ARRAY | TYPE_RECORD,
  TYPES_TABLE = TYPES_NESTED | TYPE_TABLE,
  TYPES_ANY = 2 * TYPE_FALSE - 1,
  TYPES_TRUTHY = TYPES_ANY & ~TYPES_FALSY,
  TYPES_CELL = TYPES_ANY & ~TYPE_TABLE, /* what a batch may hold */
};

static inline Types type_of(Value value) {
  return value.type == VALUE_BOOLEAN && !value.as.boolean ? TYPE_FALSE : (Types)(1U << value.type);
}

static inline Value lane_exit(void) {
  return (Value){.type = VALUE_EXIT};
}

#endif
