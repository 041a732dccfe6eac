/* Numbers as people write them: 12,50 and 1,234.50 and 1 234,50. */
#ifndef WEIR_FORMAT_CELL_NUMBER_H
#define WEIR_FORMAT_CELL_NUMBER_H

#include "format/cell/cell.h"

/* As cell_read, for an integer or a number that is trimmed and not empty. */
bool cell_read_number(const CellType *type, Text text, Value *value, Problem *problem);

#endif
