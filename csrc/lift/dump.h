/* A function as `lua_dump` writes it in every release of Lua 5.4. Only lift/bytecode.c reads it. */
#ifndef WEIR_LIFT_DUMP_H
#define WEIR_LIFT_DUMP_H

#include "batch/value.h"

/* clang-format off */
typedef enum Opcode {
  BC_MOVE, BC_LOADI, BC_LOADF, BC_LOADK, BC_LOADKX, BC_LOADFALSE, BC_LFALSESKIP, BC_LOADTRUE,
  BC_LOADNIL, BC_GETUPVAL, BC_SETUPVAL, BC_GETTABUP, BC_GETTABLE, BC_GETI, BC_GETFIELD,
  BC_SETTABUP, BC_SETTABLE, BC_SETI, BC_SETFIELD, BC_NEWTABLE, BC_SELF, BC_ADDI,
  BC_ADDK, BC_SUBK, BC_MULK, BC_MODK, BC_POWK, BC_DIVK, BC_IDIVK, BC_BANDK, BC_BORK, BC_BXORK,
  BC_SHRI, BC_SHLI,
  BC_ADD, BC_SUB, BC_MUL, BC_MOD, BC_POW, BC_DIV, BC_IDIV, BC_BAND, BC_BOR, BC_BXOR, BC_SHL, BC_SHR,
  BC_MMBIN, BC_MMBINI, BC_MMBINK, BC_UNM, BC_BNOT, BC_NOT, BC_LEN, BC_CONCAT, BC_CLOSE, BC_TBC,
  BC_JMP, BC_EQ, BC_LT, BC_LE, BC_EQK, BC_EQI, BC_LTI, BC_LEI, BC_GTI, BC_GEI, BC_TEST, BC_TESTSET,
  BC_CALL, BC_TAILCALL, BC_RETURN, BC_RETURN0, BC_RETURN1,
  BC_FORLOOP, BC_FORPREP, BC_TFORPREP, BC_TFORCALL, BC_TFORLOOP, BC_SETLIST, BC_CLOSURE,
  BC_VARARG, BC_VARARGPREP, BC_EXTRAARG,
} Opcode;
/* clang-format on */

/* Every way to read an instruction's operands; its opcode says which apply. */
typedef struct RawInstruction {
  Opcode opcode;
  uint32_t a, b, c, bx;
  bool k;
  int32_t signed_b, signed_c, signed_bx, jump;
} RawInstruction;

enum { CAPTURE_BYTES = 3 };

typedef struct Prototype {
  uint32_t parameters, registers, upvalues;
  bool is_vararg;
  uint32_t length, constant_count;
  const char *code;
  const Value *constants;
  const int64_t *lines; /* of each instruction; 0 in stripped code */
  const char *captures; /* CAPTURE_BYTES for each upvalue: whether it is a register, and which */
  uint32_t inner_count;
  const struct Prototype *inner;
} Prototype;

/* The result stands on the dump and the arena. False for any other bytes, or without memory. */
bool dump_read(Text dump, Arena *arena, Prototype *prototype);

RawInstruction dump_instruction(const Prototype *prototype, uint32_t at);

#endif
