/* A value as its type is written: the reverse of cell_read. */
#ifndef WEIR_FORMAT_CELL_WRITE_H
#define WEIR_FORMAT_CELL_WRITE_H

#include "format/cell/type.h"

/*
 * Dates and timestamps become text. Scaled integers, and numbers with a format, become a
 * VALUE_NUMERAL (see scalar_text.h). The others are cast. Nil and null stay as they are. The result
 * stands on the value and the arena.
 */
bool cell_write(const CellType *type, Value *value, Arena *arena, Problem *problem);

#endif
