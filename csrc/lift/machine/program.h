/*
 * A lifted function: basic blocks of operations on numbered slots. Each lane has its own value in
 * each slot, and takes its own way through the blocks. Where an operation cannot give Lua's result
 * the lane exits, and nothing that it did counts.
 */
#ifndef WEIR_LIFT_MACHINE_PROGRAM_H
#define WEIR_LIFT_MACHINE_PROGRAM_H

#include "lift/machine/operations.h"

/* A lane ends in one of the first three blocks, which are empty. */
enum { BLOCK_KEEP, BLOCK_DROP, BLOCK_EXIT, FIRST_BLOCK };

typedef struct BasicBlock {
  const Op *ops;
  uint32_t count;
  bool ends_in_test;     /* lanes that pass its last operation go to `passed` */
  bool starts_loop;      /* a later block, or this one, leads back here */
  uint32_t next, passed; /* after a test these differ, and neither is BLOCK_EXIT */
} BasicBlock;

typedef enum InputKind {
  INPUT_GLANCE,      /* the item as batch_glance gives it */
  INPUT_ITEM,        /* the whole item */
  INPUT_FIELD,       /* `item[key]`; nil if the item is no table */
  INPUT_ACCUMULATOR, /* of a fold */
} InputKind;

typedef struct Input {
  InputKind kind;
  Value key;
} Input;

/* What the outputs make of a lane that is kept. */
typedef enum Form {
  FORM_EDIT,   /* the same item, with the outputs stored under `keys`, if there are any */
  FORM_RECORD, /* a record of `shape` */
  FORM_VALUE,  /* the one output */
} Form;

/* The slots are the constants, the inputs, the outputs and then the variables. */
typedef struct Program {
  const BasicBlock *blocks; /* a loop's blocks come before those that follow the loop */
  const Value *constants;
  const Input *inputs;
  uint32_t block_count, constant_count, input_count, output_count, slot_count;
  Form form;
  const Value *keys;
  const Shape *shape;
  Types types;     /* of the one output */
  bool has_result; /* a last output, apart from the item's: a key, or the next accumulator */
  uint64_t seed;   /* for its tables */
} Program;

static inline uint32_t program_first_output(const Program *program) {
  return program->constant_count + program->input_count;
}

/* Appends a listing, for those who work on the compiler. */
void program_print(const Program *program, Buffer *out);

#endif
