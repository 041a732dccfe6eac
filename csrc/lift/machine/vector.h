/* Runs a program on many lanes at once, an operation at a time. */
#ifndef WEIR_LIFT_MACHINE_VECTOR_H
#define WEIR_LIFT_MACHINE_VECTOR_H

#include "batch/kernel.h"
#include "lift/machine/program.h"
#include "lift/machine/scope.h"

/* A slot's values. */
typedef struct Cells {
  Value *values;
  uint32_t mask; /* of a lane: 0 if one value stands for all */
} Cells;

/*
 * As Binding.run, for lanes below `size`. `slots` has room for all of the program's, and comes with
 * the inputs and the outputs.
 */
bool vector_run(const Program *program, Cells *slots, uint32_t size, Selection *lanes, Exits *exits,
                Scope *scope);

#endif
