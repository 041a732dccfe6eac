/* Runs a program over a batch. */
#ifndef WEIR_LIFT_MACHINE_H
#define WEIR_LIFT_MACHINE_H

#include "lift/program.h"

/* What an operation gave: a column, or a selection. */
typedef struct Result {
  const Value *cells;
  uint32_t mask; /* of a lane: 0 if one cell stands for all */
  Selection lanes;
  void *memory; /* of its own, kept from one lane of a fold to the next */
} Result;

typedef struct Machine {
  const Program *program;
  const Batch *batch;
  Arena *arena;
  Result *results;
  bool has_exits;
  bool exited[BATCH_LANES];
} Machine;

static inline Value result_at(const Result *result, Lane lane) {
  return result->cells[lane & result->mask];
}

static inline void machine_exit(Machine *machine, Lane lane) {
  machine->has_exits = machine->exited[lane] = true;
}

/* How an OP_EDIT turns the rows of one shape into those of another. */
typedef struct Edit {
  const Shape *from, *to;
  int *sources; /* for each field: the old one's number, or the complement of an input's */
} Edit;

/* False without memory. */
bool edit_plan(Edit *edit, const Shape *shape, const Op *op, Arena *arena);

/* Runs the operation at `slot`. False without memory. */
bool machine_step(Machine *machine, Slot slot);

/* The work of Kernel.run. */
bool machine_run(const Program *program, Batch *batch, Exits *exits, Arena *arena);

/*
 * Folds the lanes in order into `*accumulator`, up to the first that exits, and returns how many it
 * did. The accumulator is a number or a boolean, and stays one.
 */
uint32_t machine_fold(const Program *program, const Batch *batch, Value *accumulator, Arena *arena);

#endif
