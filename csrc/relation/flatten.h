/* Nested tables as dotted names: user.name, tags.1. An empty one becomes the text "{}" or "[]". */
#ifndef WEIR_RELATION_FLATTEN_H
#define WEIR_RELATION_FLATTEN_H

#include "base/problem.h"
#include "batch/shape.h"

/* `*shape` is NULL or that of an earlier result, to share if it fits; it becomes this result's. */
bool flatten_row(const Record *row, const Shape **shape, Value *flat, Arena *arena,
                 Problem *problem);

#endif
