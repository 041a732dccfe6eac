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

/*
 * The same for a stage that sets whole columns: new ones come last, in this order, and keep their
 * places from then on. The edit stands on the arena alone. False without memory.
 */
bool edit_plan_columns(Edit *edit, const Shape *shape, const Field *fields, uint32_t count,
                       Arena *arena);

/* As that, in place of an array of columns. A new one with the name of another is a problem. */
bool edit_plan_exchange(Edit *edit, const Shape *shape, Value removed, const Field *fields,
                        uint32_t count, Arena *arena, Problem *problem);

/* For a batch that has the shape `from`, and a column for each key. False without memory. */
bool edit_apply(const Edit *edit, Batch *batch, Column *const *stored, Arena *arena);

/* Stores a column under each key, in a batch that has a shape. False without memory. */
bool edit_batch(Batch *batch, const Value *keys, Column *const *stored, uint32_t count,
                Arena *arena);

#endif
