/* One copy of each shape, numbered from 0 in first-seen order. A zeroed ShapeSet is empty. */
#ifndef WEIR_BATCH_SHAPE_SET_H
#define WEIR_BATCH_SHAPE_SET_H

#include "base/buffer.h"
#include "base/index.h"
#include "batch/shape.h"

#define SHAPE_SET_ABSENT UINT32_MAX

typedef struct ShapeSet {
  Buffer shapes;
  Index index;
  Arena arena;
} ShapeSet;

static inline uint32_t shape_set_count(const ShapeSet *set) {
  return (uint32_t)BUFFER_COUNT(&set->shapes, const Shape *);
}

static inline const Shape *shape_set_get(const ShapeSet *set, uint32_t number) {
  return BUFFER_ITEMS(&set->shapes, const Shape *)[number];
}

/* The number of an equal shape, or SHAPE_SET_ABSENT. */
uint32_t shape_set_find(const ShapeSet *set, const Shape *shape);

/* The same, but it copies a shape that is new; SHAPE_SET_ABSENT without memory. */
uint32_t shape_set_add(ShapeSet *set, const Shape *shape);

/* As value_copy, but a record takes its own shape from the set. */
bool shape_set_copy_value(ShapeSet *set, Value *value, Arena *arena);

/* The bytes that the set holds. */
size_t shape_set_size(const ShapeSet *set);

/* Leaves the set empty and fit for use. */
void shape_set_free(ShapeSet *set);

#endif
