/* Dates and timestamps as people write them. */
#ifndef WEIR_FORMAT_CELL_TIME_H
#define WEIR_FORMAT_CELL_TIME_H

#include "format/cell/cell.h"

/* As cell_read, for a cell that is trimmed and not empty. */
bool cell_read_timestamp(const CellType *type, Text text, Value *value, Problem *problem);
bool cell_read_date(const CellType *type, Text text, char room[CELL_ROOM], Value *value,
                    Problem *problem);

/* The moment of such a date. */
bool cell_read_day(const CellType *type, Text text, Moment *moment, Problem *problem);

#endif
