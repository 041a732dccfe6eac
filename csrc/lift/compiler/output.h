/* What a function's result, and what it stored in its item, come to in a step of some role. */
#ifndef WEIR_LIFT_COMPILER_OUTPUT_H
#define WEIR_LIFT_COMPILER_OUTPUT_H

#include "batch/kernel.h"
#include "lift/compiler/path.h"

/* Ends the paths on which the function returns its one result, and sets the program's form. */
void output_translate(Compiler *compiler, Path *returned, Role role, Program *program);

#endif
