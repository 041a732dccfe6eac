/* What a filter does with rows of which only the bounds are known. */
#ifndef WEIR_LIFT_MACHINE_BOUNDS_H
#define WEIR_LIFT_MACHINE_BOUNDS_H

#include "batch/bounds.h"
#include "batch/shape.h"
#include "lift/machine/program.h"

/* Whether it is sure to drop every row, and let none exit. There are bounds for each field. */
bool program_drops_all(const Program *program, const Shape *shape, const Bounds *bounds,
                       Arena *arena);

#endif
