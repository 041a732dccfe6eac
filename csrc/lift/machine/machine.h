/* Runs a program on a batch: gives it its inputs, and makes a batch of its outputs. */
#ifndef WEIR_LIFT_MACHINE_MACHINE_H
#define WEIR_LIFT_MACHINE_MACHINE_H

#include "batch/kernel.h"
#include "lift/machine/program.h"

/* The work of Kernel.bind. */
Binding *machine_bind(const Program *program, Batch *batch, Arena *arena);

/*
 * Folds the lanes in order into `*accumulator`, up to the first that exits, and returns how many it
 * did. The accumulator is a number or a boolean, and stays one.
 */
uint32_t machine_fold(const Program *program, const Batch *batch, Value *accumulator, Arena *arena);

#endif
