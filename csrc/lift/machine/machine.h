/* Runs a program on a batch: gives it its inputs, and makes a batch of its outputs. */
#ifndef WEIR_LIFT_MACHINE_MACHINE_H
#define WEIR_LIFT_MACHINE_MACHINE_H

#include "batch/kernel.h"
#include "lift/machine/program.h"

/* The work of Kernel.bind. */
Binding *machine_bind(const Program *program, Batch *batch, Arena *arena);

typedef struct Accumulators {
  Value *values;
  const uint32_t *ids; /* of the one for each selected lane; NULL if there is just one */
  Value first;         /* stands for one that is nil */
} Accumulators;

/*
 * Folds the lanes in order, up to the first that exits, and returns how many it did. A lane exits
 * unless its accumulator is a number or a boolean, and stays one.
 */
uint32_t machine_fold(const Program *program, const Batch *batch, Accumulators accumulators,
                      Arena *arena);

#endif
