/* A libFuzzer target for the reader of bytecode: all that it accepts must be there to be read. */
#include "lift/bytecode.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length) {
  static volatile uint64_t seen;
  Arena arena = {0};
  Bytecode bytecode;
  if (bytecode_read((Text){(const char *)bytes, length}, &arena, &bytecode)) {
    for (uint32_t at = 0; at < bytecode.length; at++)
      seen += bytecode_instruction(&bytecode, at).bx + (uint64_t)bytecode.lines[at];
    for (uint32_t i = 0; i < bytecode.constant_count; i++) {
      Value constant = bytecode.constants[i];
      for (size_t at = 0; constant.type == VALUE_TEXT && at < constant.length; at++)
        seen += (uint8_t)constant.as.bytes[at];
    }
  }
  arena_free(&arena);
  return 0;
}
