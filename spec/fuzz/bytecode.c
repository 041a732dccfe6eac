/* A libFuzzer target for the reader of bytecode: all that it accepts must be there to be read. */
#include "lift/blocks.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length);

static void read_operand(const Bytecode *bytecode, Operand operand) {
  static volatile uint64_t seen;
  if (operand.kind == OPERAND_REGISTER && operand.number >= bytecode->registers)
    abort();
  for (size_t at = 0; operand.constant.type == VALUE_TEXT && at < operand.constant.length; at++)
    seen += (uint8_t)operand.constant.as.bytes[at];
}

static void read_function(const Bytecode *bytecode, Arena *arena) {
  Blocks blocks;
  blocks_find(bytecode, arena, &blocks);
  for (const Instruction *at = bytecode->code; at < bytecode->code + bytecode->length; at++) {
    const Operand operands[] = {at->target, at->a, at->b, at->c};
    for (size_t i = 0; i < sizeof operands / sizeof *operands; i++)
      read_operand(bytecode, operands[i]);
  }
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length) {
  Arena arena = {0};
  Bytecode bytecode;
  if (bytecode_read((Text){(const char *)bytes, length}, &arena, &bytecode))
    read_function(&bytecode, &arena);
  arena_free(&arena);
  return 0;
}
