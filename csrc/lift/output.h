/* What a function's result, and what it stored in its item, come to in a step of some role. */
#ifndef WEIR_LIFT_OUTPUT_H
#define WEIR_LIFT_OUTPUT_H

#include "lift/path.h"

/* Sets the program's outputs from the path on which the function returns its one result. */
void output_translate(Compiler *compiler, const Path *path, Role role, Program *program);

#endif
