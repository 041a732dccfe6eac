/* The reverse of flatten.h: dotted names as nested tables. */
#ifndef WEIR_RELATION_UNFLATTEN_H
#define WEIR_RELATION_UNFLATTEN_H

#include "base/problem.h"
#include "batch/shape.h"

/* The tables that the names of one shape spell. */
typedef struct Nesting Nesting;

/* `*nesting` is NULL or that of an earlier row, to use if it fits; it becomes this row's. */
bool unflatten_row(const Record *row, const Nesting **nesting, Value *nested, Arena *arena,
                   Problem *problem);

#endif
