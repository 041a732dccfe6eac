#include "relation/projection.h"

#include "batch/compare.h"

static bool is_among(Value key, Value names) {
  for (uint32_t i = 0; i < names.length; i++) {
    Value name = names.as.items[i];
    if (key.type == VALUE_TEXT && name.type == VALUE_TEXT
            ? text_equal_in_any_case(value_as_text(key), value_as_text(name))
            : value_equal(key, name))
      return true;
  }
  return false;
}

static bool is_dropped(const Projection *projection, const Shape *shape, uint32_t field) {
  for (uint32_t i = 0; i < projection->dropped.length; i++) {
    if (shape_find(shape, projection->dropped.as.items[i]) == (int)field)
      return true;
  }
  return false;
}

bool projection_fits(const Projection *projection, const Shape *shape) {
  for (uint32_t i = 0; i < projection->needed.length; i++) {
    int field = shape_find_exact(shape, projection->needed.as.items[i]);
    if (field < 0 || is_dropped(projection, shape, (uint32_t)field))
      return false;
  }
  for (uint32_t i = 0; i < shape->count; i++) {
    if (is_among(shape->fields[i].key, projection->foreign))
      return false;
  }
  return projection->seen.type != VALUE_NIL;
}

/* A dotted name can reach into a table, and an absent cell leaves its name to another column. */
static bool has_only_scalars(Column *column, Selection lanes) {
  const Value *cells = column_cells(column);
  for (uint32_t i = 0; i < lanes.count; i++) {
    if (cells[lanes.lanes[i]].type == VALUE_NIL || cells[lanes.lanes[i]].type > VALUE_TEXT)
      return false;
  }
  return true;
}

Batch projection_apply(const Projection *projection, const Batch *batch, Arena *arena) {
  const Shape *shape = batch->shape;
  Batch blanked = *batch;
  bool fits = shape != NULL && projection_fits(projection, shape);
  if (shape == NULL || batch->original != 0 || (!fits && projection->dropped.length == 0))
    return blanked;
  Column **columns = arena_copy(arena, batch->columns, shape->count * sizeof(Column *));
  Column *nulls = column_new(arena, batch->size);
  if (columns == NULL || nulls == NULL)
    return blanked;
  for (uint32_t i = 0; i < batch->selection.count; i++)
    nulls->cells[batch->selection.lanes[i]] = value_null();
  for (uint32_t i = 0; i < shape->count; i++) {
    bool is_unseen = fits && !is_among(shape->fields[i].key, projection->seen);
    if ((is_unseen || is_dropped(projection, shape, i)) &&
        has_only_scalars(columns[i], batch->selection))
      columns[i] = nulls;
  }
  blanked.columns = columns;
  return blanked;
}
