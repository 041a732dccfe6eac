/* What `row[key] = value`, for some keys, makes of a row's shape and of a batch's columns. */
#ifndef WEIR_BATCH_EDIT_H
#define WEIR_BATCH_EDIT_H

#include "batch/batch.h"

typedef struct Edit {
  const Shape *from, *to;
  int *sources; /* for each field: the old one's number, or the complement of a key's */
} Edit;

/* No two keys name one field. False without memory. */
bool edit_plan(Edit *edit, const Shape *shape, const Value *keys, uint32_t count, Arena *arena);

/* Stores a column under each key, in a batch that has a shape. False without memory. */
bool edit_batch(Batch *batch, const Value *keys, Column *const *stored, uint32_t count,
                Arena *arena);

#endif
