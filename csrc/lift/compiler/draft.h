/*
 * A program in the making. Every result has a slot of its own, and blocks get their operations in
 * any order. The functions that add give SLOT_NONE, 0 or false past the limits or without memory.
 */
#ifndef WEIR_LIFT_COMPILER_DRAFT_H
#define WEIR_LIFT_COMPILER_DRAFT_H

#include "lift/machine/program.h"

enum { MOST_SLOTS = 4096, MOST_OPS = 8192, MOST_BLOCKS = 4096 };

/* In the order in which a program has them. */
typedef enum SlotKind { SLOT_CONSTANT, SLOT_INPUT, SLOT_OUTPUT, SLOT_VARIABLE } SlotKind;

typedef struct DraftSlot {
  SlotKind kind;
  InputKind input;
  Value value; /* the constant, or the input's key */
} DraftSlot;

typedef struct DraftOp {
  Op op;
  uint32_t block;
} DraftOp;

typedef struct DraftBlock {
  uint32_t rank; /* the number that it gets: blocks are in the order in which they were ended */
  uint32_t next, passed;
  bool ends_in_test;
} DraftBlock;

/* A zeroed Draft is empty. Its blocks are numbered from FIRST_BLOCK. */
typedef struct Draft {
  Buffer slots, ops, blocks;
  uint32_t ended;
} Draft;

static inline DraftBlock *draft_block(const Draft *draft, uint32_t number) {
  return &BUFFER_ITEMS(&draft->blocks, DraftBlock)[number - FIRST_BLOCK];
}

/* Gives the same slot for the same constant or input, whose value it copies into the arena. */
Slot draft_add_slot(Draft *draft, DraftSlot slot, Arena *arena);

uint32_t draft_add_block(Draft *draft);

bool draft_add_op(Draft *draft, uint32_t block, Op op);

/* `ending` has all but the rank. */
void draft_end_block(Draft *draft, uint32_t block, DraftBlock ending);

/* Completes a program whose form is set, once every block has been ended. False without memory. */
bool draft_finish(const Draft *draft, Program *program, Arena *arena, Arena *scratch);

void draft_free(Draft *draft);

#endif
