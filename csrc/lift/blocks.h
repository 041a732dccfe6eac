/* A function's basic blocks, its loops, and the registers that are live where each block starts. */
#ifndef WEIR_LIFT_BLOCKS_H
#define WEIR_LIFT_BLOCKS_H

#include "lift/bytecode.h"

typedef struct RegisterSet {
  uint64_t words[4];
} RegisterSet;

#define NO_BLOCK UINT32_MAX

typedef struct Block {
  uint32_t first, end;  /* its instructions are those from `first` to before `end` */
  uint32_t next, jump;  /* the blocks that it may go on to and jump to, or NO_BLOCK */
  uint32_t end_of_loop; /* if a jump leads back here, the block after that loop; otherwise 0 */
  RegisterSet live;
} Block;

typedef struct Blocks {
  const Block *blocks; /* in the order of the code */
  uint32_t count;
  RegisterSet captured; /* by inner functions; these count as live everywhere */
  bool is_reducible;    /* loops are entered only at their first block. They always nest. */
} Blocks;

/* False without memory. */
bool blocks_find(const Bytecode *bytecode, Arena *arena, Blocks *blocks);

static inline bool register_set_has(const RegisterSet *set, uint32_t number) {
  return (set->words[number / 64] >> number % 64 & 1) != 0;
}

static inline void register_set_add(RegisterSet *set, uint32_t number) {
  set->words[number / 64] |= (uint64_t)1 << number % 64;
}

static inline void register_set_remove(RegisterSet *set, uint32_t number) {
  set->words[number / 64] &= ~((uint64_t)1 << number % 64);
}

/* Adds the other's registers, and says whether any was new. */
bool register_set_unite(RegisterSet *set, const RegisterSet *other);

/* The registers that an instruction reads, but for the open results of the one before it. */
Span instruction_fixed_reads(const Instruction *instruction);

#endif
