#include "lift/reads.h"

enum { ARGUMENT = 0 }; /* its register */

static bool is_between(Opcode opcode, Opcode first, Opcode last) {
  return opcode >= first && opcode <= last;
}

/* Also true of the first of a range of registers, so no range can cover the argument unseen. */
static bool a_is_register(Opcode opcode) {
  return opcode != BC_SETTABUP && opcode != BC_JMP && opcode != BC_RETURN0 && opcode != BC_EXTRAARG;
}

static bool b_is_register(Opcode opcode) {
  return opcode == BC_MOVE || opcode == BC_GETTABLE || opcode == BC_GETI || opcode == BC_SETTABLE ||
         is_between(opcode, BC_SELF, BC_MMBIN) || is_between(opcode, BC_UNM, BC_LEN) ||
         is_between(opcode, BC_EQ, BC_LE) || opcode == BC_TESTSET;
}

static bool c_is_register(RawInstruction instruction) {
  Opcode opcode = instruction.opcode;
  bool may_be_constant = is_between(opcode, BC_SETTABUP, BC_SETFIELD) || opcode == BC_SELF;
  return opcode == BC_GETTABLE || is_between(opcode, BC_ADD, BC_SHR) ||
         (may_be_constant && !instruction.k);
}

static bool may_use_argument(RawInstruction instruction) {
  Opcode opcode = instruction.opcode;
  return opcode == BC_CLOSURE || (a_is_register(opcode) && instruction.a == ARGUMENT) ||
         (b_is_register(opcode) && instruction.b == ARGUMENT) ||
         (c_is_register(instruction) && instruction.c == ARGUMENT);
}

static bool add_name(Reads *reads, Value name) {
  for (uint32_t i = 0; i < reads->count; i++) {
    if (text_equal(value_as_text(reads->names[i]), value_as_text(name)))
      return true;
  }
  if (reads->count == MOST_READS)
    return false;
  reads->names[reads->count++] = name;
  return true;
}

bool reads_find(const Prototype *bytecode, Reads *reads) {
  reads->count = 0;
  if (bytecode->is_vararg || bytecode->parameters == 0)
    return false;
  for (uint32_t at = 0; at < bytecode->length; at++) {
    RawInstruction instruction = dump_instruction(bytecode, at);
    bool is_read = instruction.opcode == BC_GETFIELD && instruction.b == ARGUMENT;
    if (may_use_argument(instruction) ||
        (is_read && !add_name(reads, bytecode->constants[instruction.c])))
      return false;
  }
  return true;
}
