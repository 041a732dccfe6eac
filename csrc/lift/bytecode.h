/*
 * A Lua function's code, decoded once into a form that hides Lua's version. Each instruction names
 * all that it reads and writes, every operand is in range, and `for` loops are tested at the top.
 */
#ifndef WEIR_LIFT_BYTECODE_H
#define WEIR_LIFT_BYTECODE_H

#include "batch/value.h"

typedef enum Verb {
  VERB_MOVE,        /* target = a */
  VERB_CLEAR,       /* writes = nil */
  VERB_GET,         /* target = a[b] */
  VERB_SET,         /* a[b] = c */
  VERB_METHOD,      /* writes = a[b], a */
  VERB_NEW_TABLE,   /* target = {} */
  VERB_SET_LIST,    /* a[b + 1], a[b + 2], ... = reads; b is a constant */
  VERB_COMPUTE,     /* target = a operation b; a unary operation has no b */
  VERB_CONCAT,      /* target = reads, joined */
  VERB_CLOSURE,     /* target = a function made of `inner` */
  VERB_VARARG,      /* writes = ... */
  VERB_CALL,        /* writes = a(reads) */
  VERB_CLOSE,       /* the registers from `writes.first` on go out of scope; none is written */
  VERB_TO_CLOSE,    /* a is to be closed, unless it is nil or false */
  VERB_FOR_PREPARE, /* writes = the state of a numeric loop; reads = its start, limit and step */
  /* These end a basic block. */
  VERB_FOR_STEP, /* reads = that state; jumps if the loop is over, or else writes = state, value */
  VERB_ITERATE,  /* writes = a(b, c); jumps if the first is nil, or else target (that is c) = it */
  VERB_BRANCH,   /* jumps if (a operation b) == jumps_if */
  VERB_JUMP,
  VERB_RETURN, /* returns reads */
} Verb;

/* clang-format off */
typedef enum Operator {
  OPERATOR_ADD, OPERATOR_SUBTRACT, OPERATOR_MULTIPLY, OPERATOR_MODULO, OPERATOR_POWER,
  OPERATOR_DIVIDE, OPERATOR_FLOOR_DIVIDE, OPERATOR_BIT_AND, OPERATOR_BIT_OR, OPERATOR_BIT_XOR,
  OPERATOR_SHIFT_LEFT, OPERATOR_SHIFT_RIGHT, OPERATOR_NEGATE, OPERATOR_BIT_NOT, OPERATOR_NOT,
  OPERATOR_LENGTH,
  OPERATOR_ADD_NEGATED, /* `a - 1`, which Lua runs as `a + -1` for a number; b is the constant -1 */
  OPERATOR_IS_EQUAL, OPERATOR_IS_LESS, OPERATOR_IS_AT_MOST, OPERATOR_IS_TRUE,
} Operator;
/* clang-format on */

typedef enum OperandKind {
  OPERAND_NONE,
  OPERAND_REGISTER,
  OPERAND_UPVALUE,
  OPERAND_CONSTANT,
} OperandKind;

typedef struct Operand {
  OperandKind kind;
  uint32_t number; /* of a register or an upvalue */
  Value constant;
} Operand;

/*
 * Neighbouring registers. An open span takes all the results of a call or of `...`: the instruction
 * that writes one is directly followed by the one that reads it, from the same register or lower.
 */
typedef struct Span {
  uint32_t first, count;
} Span;

#define SPAN_OPEN UINT32_MAX

typedef struct Bytecode Bytecode;

typedef struct Instruction {
  Verb verb;
  Operator operation;
  Operand target, a, b, c;
  Span reads, writes;
  bool jumps_if;
  uint32_t jump; /* an instruction's number */
  const Bytecode *inner;
  int64_t line; /* 0 in stripped code */
} Instruction;

struct Bytecode {
  uint32_t parameters, registers, upvalues;
  bool is_vararg;
  const Operand *captures; /* of an inner function: what each upvalue is in the one around it */
  uint32_t length;
  const Instruction *code; /* the last does not fall through */
};

/* The result stands on the dump and the arena. False for any other bytes, or without memory. */
bool bytecode_read(Text dump, Arena *arena, Bytecode *bytecode);

static inline bool instruction_may_jump(const Instruction *instruction) {
  return instruction->verb >= VERB_FOR_STEP && instruction->verb != VERB_RETURN;
}

static inline bool instruction_may_go_on(const Instruction *instruction) {
  return instruction->verb != VERB_JUMP && instruction->verb != VERB_RETURN;
}

#endif
