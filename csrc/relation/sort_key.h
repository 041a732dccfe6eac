/* Keys as bytes that order as batch/compare.h orders the values. No key is the start of another. */
#ifndef WEIR_RELATION_SORT_KEY_H
#define WEIR_RELATION_SORT_KEY_H

#include "base/buffer.h"
#include "batch/shape.h"

/* Nulls come last in either direction. Running out of memory shows in the buffer. */
void sort_key_append(Buffer *bytes, Value key, bool descending);

#endif
