/*
 * A lifted function: a list of operations, each of which gives a column or a selection, and is
 * known by its place. An operation runs on the lanes of one selection, so a branch that a lane does
 * not take never sees it. Where one cannot give Lua's result the lane exits, and goes on with nil.
 */
#ifndef WEIR_LIFT_PROGRAM_H
#define WEIR_LIFT_PROGRAM_H

#include "batch/kernel.h"

/* Name, function in lift/scalar_*.h, inputs. The first twelve are in the order of Lua's opcodes. */
/* clang-format off */
#define SCALAR_OPERATIONS(X) \
  X(ADD, add, 2) X(SUBTRACT, subtract, 2) X(MULTIPLY, multiply, 2) X(MODULO, modulo, 2) \
  X(POWER, power, 2) X(DIVIDE, divide, 2) X(FLOOR_DIVIDE, floor_divide, 2) \
  X(BIT_AND, bit_and, 2) X(BIT_OR, bit_or, 2) X(BIT_XOR, bit_xor, 2) \
  X(SHIFT_LEFT, shift_left, 2) X(SHIFT_RIGHT, shift_right, 2) X(NEGATE, negate, 1) \
  X(FLOOR, floor, 1) X(CEIL, ceil, 1) X(ABS, abs, 1) X(MIN, min, 2) X(MAX, max, 2) \
  X(FMOD, fmod, 2) X(WHOLE, whole, 1) X(FRACTION, fraction, 1) X(REAL, real, 1) X(LOG, log, 2) \
  X(ATAN, atan, 2) X(TO_INTEGER, to_integer, 1) X(NUMBER_TYPE, number_type, 1) \
  X(TO_NUMBER, to_number, 1) X(TO_STRING, to_string, 1) X(FORMAT, format, 1) X(CONCAT, concat, 2) \
  X(LENGTH, length, 1) X(SUB, sub, 3) X(UPPER, upper, 1) X(LOWER, lower, 1) X(BYTE, byte, 2) \
  X(FIND, find, 2) X(FOUND_END, found_end, 2) X(FOUND_TEXT, found_text, 2) X(TRIM, trim, 1) \
  X(NOT, is_false, 1) X(TYPE, type, 1) X(COALESCE, coalesce, 2) X(GET, get, 2) X(LOOK_UP, look_up, 1) \
  X(NEED_TEXT, need_text, 1) X(NEED_SCALAR, need_scalar, 1) X(NEED_TABLE, need_table, 1) \
  X(EXIT, exit, 1)

/* These give the lanes that pass. The operation after one is OP_OTHERWISE, and has the others. */
#define TEST_OPERATIONS(X) \
  X(IS_EQUAL, is_equal, 2) X(IS_LESS, is_less, 2) X(IS_AT_MOST, is_at_most, 2) \
  X(IS_TRUE, is_true, 1) X(SAYS_YES, says_yes, 1) X(IS_NIL, is_nil, 1)

#define OP_ENUMERATOR(NAME, name, inputs) OP_##NAME,
typedef enum OpCode {
  SCALAR_OPERATIONS(OP_ENUMERATOR)
  TEST_OPERATIONS(OP_ENUMERATOR)
  OP_OTHERWISE,
  OP_ALL,         /* the batch's selection */
  OP_UNION,       /* of two selections */
  OP_CONSTANT,
  OP_ACCUMULATOR, /* of a fold */
  OP_ITEM,        /* as a value */
  OP_FIELD,       /* of the item as it came, which is a record; the key is the constant */
  OP_CHOOSE,      /* inputs: a selection and its column, and another and its */
  OP_ARRAY,       /* of the inputs */
  OP_RECORD,      /* of the inputs; `data` is the shape */
  OP_EDIT,        /* the item, with the inputs stored in it; `data` has their keys */
} OpCode;
/* clang-format on */

typedef uint16_t Slot;
enum { SLOT_ALL = 0, SLOT_NONE = UINT16_MAX };

typedef struct Op {
  OpCode code;
  Slot where;
  uint16_t count;
  const Slot *inputs;
  bool takes_text; /* it may order text, or turn text into numbers and back */
  Value constant;
  const void *data;
  bool is_needed;
  bool is_hoisted; /* in a fold: it does not depend on the accumulator, or on a branch */
} Op;

/*
 * A table of the function's own making, or an item that it treats as a record, exists only in the
 * compiler. In a column it is this.
 */
static inline Value table_marker(void) {
  return value_opaque(NULL);
}

typedef struct Program {
  const Op *ops;
  uint32_t count;
  bool needs_records;
  Slot kept;   /* the lanes that go on, or SLOT_NONE */
  Slot item;   /* the new item, or SLOT_NONE; an OP_EDIT or OP_RECORD stays as columns if it can */
  Slot result; /* the key, or the next accumulator; or SLOT_NONE */
} Program;

#endif
