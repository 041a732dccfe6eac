#include "batch/shape_set.h"

uint32_t shape_set_find(const ShapeSet *set, const Shape *shape) {
  for (Probe probe = index_probe(&set->index, shape->hash); index_next(&set->index, &probe);) {
    if (shape_equal(shape_set_get(set, probe.id), shape))
      return probe.id;
  }
  return SHAPE_SET_ABSENT;
}

uint32_t shape_set_add(ShapeSet *set, const Shape *shape) {
  uint32_t number = shape_set_find(set, shape);
  if (number != SHAPE_SET_ABSENT)
    return number;
  number = shape_set_count(set);
  const Shape *copy = shape_new(&set->arena, shape);
  bool added = copy != NULL && buffer_append(&set->shapes, &copy, sizeof copy) &&
               index_insert(&set->index, shape->hash, number);
  return added ? number : SHAPE_SET_ABSENT;
}

bool shape_set_copy_value(ShapeSet *set, Value *value, Arena *arena) {
  if (value->type != VALUE_RECORD)
    return value_copy(value, arena);
  uint32_t number = shape_set_add(set, value->as.record->shape);
  return number != SHAPE_SET_ABSENT && record_copy(value, shape_set_get(set, number), arena);
}

size_t shape_set_size(const ShapeSet *set) {
  return set->shapes.length + index_size(&set->index) + set->arena.held;
}

void shape_set_free(ShapeSet *set) {
  buffer_free(&set->shapes);
  index_free(&set->index);
  arena_free(&set->arena);
}
