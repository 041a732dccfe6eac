/* Any value as one of a cell's type. It goes by way of its text, so nothing is rounded. */
#ifndef WEIR_FORMAT_CELL_CAST_H
#define WEIR_FORMAT_CELL_CAST_H

#include "format/cell/cell.h"

/* Nil and null stay as they are. The result stands on the value and the arena. */
bool cast_value(const CellType *type, Value *value, Arena *arena, Problem *problem);

#endif
