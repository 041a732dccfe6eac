/* Register allocation: variables that are never live together share a slot, which saves moves. */
#ifndef WEIR_LIFT_COMPILER_ALLOCATION_H
#define WEIR_LIFT_COMPILER_ALLOCATION_H

#include "lift/machine/program.h"

/*
 * The blocks' operations have a draft's `count` slots, and `numbers` has the program's slot for
 * each but the variables. Gives the operations the program's slots, and sets how many there are.
 * False without memory.
 */
bool allocate_variables(Program *program, BasicBlock *blocks, Slot *numbers, uint32_t count,
                        Arena *scratch);

#endif
