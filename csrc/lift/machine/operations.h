/*
 * The operations of a program, and all that is true of each. One takes any values at all, and gives
 * exactly what Lua would, or else lane_exit(). Its contract stands with its function.
 */
#ifndef WEIR_LIFT_MACHINE_OPERATIONS_H
#define WEIR_LIFT_MACHINE_OPERATIONS_H

#include "base/buffer.h"
#include "lift/machine/types.h"

typedef enum Trait {
  IS_SAFE = 1,      /* it has no effect, and exits only for lack of memory, so it may be left out */
  READS_TABLES = 2, /* it looks into a table among its inputs */
  KEEPS_TABLES = 4, /* such a table may be in its result, or be stored */
  HAS_STATE = 8,    /* it makes or changes something that has an identity */
} Trait;

enum { VARIADIC = 0, MOST_INPUTS = 256, NO_RESULT = 0 };

/* Name, function, number of inputs, types of the result, traits. */
/* clang-format off */

/* Those in lift/machine/scalar_*.h, which are inlined into a loop of their own. */
#define INLINED_OPERATIONS(X) \
  X(MOVE, move, 1, TYPES_ANY, IS_SAFE | KEEPS_TABLES) \
  X(ADD, add, 2, TYPES_NUMBER, 0) \
  X(SUBTRACT, subtract, 2, TYPES_NUMBER, 0) \
  X(MULTIPLY, multiply, 2, TYPES_NUMBER, 0) \
  X(MODULO, modulo, 2, TYPES_NUMBER, 0) \
  X(POWER, power, 2, TYPE_FLOAT, 0) \
  X(DIVIDE, divide, 2, TYPE_FLOAT, 0) \
  X(FLOOR_DIVIDE, floor_divide, 2, TYPES_NUMBER, 0) \
  X(BIT_AND, bit_and, 2, TYPE_INTEGER, 0) \
  X(BIT_OR, bit_or, 2, TYPE_INTEGER, 0) \
  X(BIT_XOR, bit_xor, 2, TYPE_INTEGER, 0) \
  X(SHIFT_LEFT, shift_left, 2, TYPE_INTEGER, 0) \
  X(SHIFT_RIGHT, shift_right, 2, TYPE_INTEGER, 0) \
  X(NEGATE, negate, 1, TYPES_NUMBER, 0) \
  X(FOR_START, for_start, 3, TYPES_NUMBER, 0) \
  X(FOR_STEP, for_step, 2, TYPES_NUMBER, 0) \
  X(FLOOR, floor, 1, TYPES_NUMBER, 0) \
  X(CEIL, ceil, 1, TYPES_NUMBER, 0) \
  X(ABS, abs, 1, TYPES_NUMBER, 0) \
  X(MIN, min, 2, TYPES_NUMBER, 0) \
  X(MAX, max, 2, TYPES_NUMBER, 0) \
  X(FMOD, fmod, 2, TYPES_NUMBER, 0) \
  X(WHOLE, whole, 1, TYPES_NUMBER, 0) \
  X(FRACTION, fraction, 1, TYPE_FLOAT, 0) \
  X(REAL, real, 1, TYPE_FLOAT, 0) \
  X(LOG, log, 2, TYPE_FLOAT, 0) \
  X(ATAN, atan, 2, TYPE_FLOAT, 0) \
  X(TO_INTEGER, to_integer, 1, TYPE_INTEGER | TYPE_NIL, 0) \
  X(NUMBER_TYPE, number_type, 1, TYPE_TEXT | TYPE_NIL, IS_SAFE) \
  X(TO_NUMBER, to_number, 1, TYPES_NUMBER | TYPE_NIL, 0) \
  X(TO_STRING, to_string, 1, TYPE_TEXT, 0) \
  X(SUB, sub, 3, TYPE_TEXT, 0) \
  X(UPPER, upper, 1, TYPE_TEXT, 0) \
  X(LOWER, lower, 1, TYPE_TEXT, 0) \
  X(BYTE, byte, 2, TYPE_INTEGER | TYPE_NIL, 0) \
  X(NOT, is_false, 1, TYPES_BOOLEAN, IS_SAFE) \
  X(TYPE, type, 1, TYPE_TEXT, 0) \
  X(COALESCE, coalesce, 2, TYPES_ANY, IS_SAFE | KEEPS_TABLES) \
  X(AND, and, 2, TYPES_ANY, IS_SAFE) \
  X(UNLESS_NIL, unless_nil, 2, TYPES_ANY, IS_SAFE) \
  X(LENGTH, length, 1, TYPE_INTEGER, READS_TABLES) \
  X(GET, get, 2, TYPES_ANY, READS_TABLES) \
  X(SET, set, 3, NO_RESULT, KEEPS_TABLES | HAS_STATE) \
  X(APPEND, append, 2, NO_RESULT, KEEPS_TABLES | HAS_STATE) \
  X(NTH, nth, 2, TYPES_ANY, IS_SAFE) \
  X(NEED, need, 1, NO_RESULT, 0)

/* Each ends a block, and gives a boolean. */
#define TEST_OPERATIONS(X) \
  X(IS, is, 1, NO_RESULT, 0) \
  X(IS_EQUAL, is_equal, 2, NO_RESULT, 0) \
  X(IS_LESS, is_less, 2, NO_RESULT, 0) \
  X(IS_AT_MOST, is_at_most, 2, NO_RESULT, 0) \
  X(IS_WITHIN, is_within, 3, NO_RESULT, 0)

/* Those that cost more than a call does. */
#define CALLED_OPERATIONS(X) \
  /* text.c */ \
  X(CONCAT, concat, VARIADIC, TYPE_TEXT, 0) \
  X(REPEAT, repeat, 3, TYPE_TEXT, 0) \
  X(REVERSE, reverse, 1, TYPE_TEXT, 0) \
  X(BYTES, bytes, 3, TYPE_ARRAY, 0) \
  X(CHARACTERS, characters, 1, TYPE_TEXT, 0) \
  X(UTF8_LENGTH, utf8_length, 1, TYPE_INTEGER | TYPE_NIL, 0) \
  X(PARSE_IN_BASE, parse_in_base, 2, TYPES_NUMBER | TYPE_NIL, 0) \
  /* format.c */ \
  X(FORMAT, format, 1, TYPE_TEXT, 0) \
  X(FORMAT_TIME, format_time, 3, TYPE_TEXT, 0) \
  X(PARSE_TIME, parse_time, 3, TYPES_NUMBER | TYPE_NIL | TYPE_NULL, 0) \
  X(TRUNCATE_TIME, truncate_time, 3, TYPE_INTEGER, 0) \
  X(ROUND, round, 2, TYPES_NUMBER, 0) \
  /* search.c */ \
  X(FIND, find, 3, TYPES_ANY, 0) \
  X(MATCH, match, 3, TYPES_ANY, 0) \
  X(REPLACE, replace, 4, TYPES_ANY, 0) \
  X(BEGIN_SCAN, begin_scan, 4, TYPE_OPAQUE, HAS_STATE) \
  X(SCAN, scan, 1, TYPES_ANY, HAS_STATE) \
  X(SPLICE, splice, 2, NO_RESULT, HAS_STATE) \
  X(END_SCAN, end_scan, 1, TYPE_ARRAY, HAS_STATE) \
  /* sequence.c */ \
  X(NEW_TABLE, new_table, VARIADIC, TYPE_TABLE, IS_SAFE | HAS_STATE) \
  X(NEW_RECORD, new_record, VARIADIC, TYPE_TABLE, IS_SAFE | KEEPS_TABLES | HAS_STATE) \
  X(INSERT, insert, 3, NO_RESULT, KEEPS_TABLES | HAS_STATE) \
  X(REMOVE, remove, 2, TYPES_ANY, READS_TABLES | HAS_STATE) \
  X(SORT, sort, 1, NO_RESULT, READS_TABLES | HAS_STATE) \
  X(JOIN, join, 4, TYPE_TEXT, READS_TABLES) \
  X(UNPACK, unpack, 3, TYPE_ARRAY, READS_TABLES) \
  X(PACK, pack, VARIADIC, TYPE_ARRAY, IS_SAFE | KEEPS_TABLES) \
  X(SET_LIST, set_list, 3, NO_RESULT, READS_TABLES | HAS_STATE) \
  X(EXTREME, extreme, 2, TYPES_NUMBER, 0) \
  X(NEED_COUNT, need_count, 3, NO_RESULT, 0) \
  /* export.c */ \
  X(NEED_UNSHARED, need_unshared, 2, NO_RESULT, READS_TABLES) \
  X(NEED_DISTINCT, need_distinct, VARIADIC, NO_RESULT, READS_TABLES) \
  X(FREEZE, freeze, 1, TYPES_CELL, KEEPS_TABLES | HAS_STATE) \
  X(AS_ARRAY, as_array, 1, TYPE_ARRAY, 0)

#define OP_ENUMERATOR(NAME, name, inputs, types, traits) OP_##NAME,
typedef enum OpCode {
  INLINED_OPERATIONS(OP_ENUMERATOR)
  TEST_OPERATIONS(OP_ENUMERATOR)
  CALLED_OPERATIONS(OP_ENUMERATOR)
  OP_CODE_COUNT
} OpCode;
/* clang-format on */

typedef uint16_t Slot;
enum { SLOT_NONE = UINT16_MAX };

typedef struct Op {
  OpCode code;
  Slot target; /* or SLOT_NONE */
  uint16_t count;
  Slot *inputs;
  bool takes_text;     /* it may order text, or turn text into numbers and back */
  Types types;         /* that OP_IS and OP_NEED ask for */
  uint64_t reciprocal; /* 2^64 over the second input, if that is a constant above 1; or 0 */
  const void *data;
} Op;

typedef struct Scope Scope;

typedef struct Operation {
  const char *name;
  Value (*evaluate)(const Value *inputs, Scope *scope);
  uint16_t inputs;
  Types types;
  unsigned traits;
} Operation;

extern const Operation OPERATIONS[OP_CODE_COUNT];

#define DECLARE_OPERATION(NAME, name, inputs, types, traits)                                       \
  Value evaluate_##name(const Value *in, Scope *scope);
CALLED_OPERATIONS(DECLARE_OPERATION)

#endif
