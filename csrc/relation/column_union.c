#include "relation/column_union.h"

bool column_union_has(const ColumnUnion *columns, Value key) {
  uint32_t id = KEY_TABLE_ABSENT;
  if (columns->names.count > 0)
    key_table_find(&columns->names, &(Key){.cells = &key}, selection_all(1), NULL, &id);
  return id != KEY_TABLE_ABSENT;
}

bool column_union_add_field(ColumnUnion *columns, Field field) {
  uint32_t id = 0;
  if (columns->names.width == 0)
    columns->names = key_table_new(1);
  if (!key_table_add(&columns->names, &(Key){.cells = &field.key}, selection_all(1), NULL, &id))
    return false;
  return id < BUFFER_COUNT(&columns->fields, Field) ||
         (value_copy(&field.key, &columns->arena) &&
          buffer_append(&columns->fields, &field, sizeof field));
}

bool column_union_add(ColumnUnion *columns, const Shape *shape) {
  if (columns->first == NULL)
    columns->first = shape_new(&columns->arena, shape);
  bool added = columns->first != NULL;
  for (uint32_t i = 0; added && i < shape->count; i++)
    added = column_union_add_field(columns, shape->fields[i]);
  return added;
}

bool column_union_shape(ColumnUnion *columns, const Shape **shape) {
  uint32_t count = (uint32_t)BUFFER_COUNT(&columns->fields, Field);
  *shape = columns->first;
  if (columns->first == NULL || columns->first->count == count)
    return true;
  Shape draft = {columns->first->kind == SHAPE_ROW ? SHAPE_ROW : SHAPE_OBJECT, false, count, count,
                 .fields = BUFFER_ITEMS(&columns->fields, Field)};
  *shape = shape_new(&columns->arena, &draft);
  return *shape != NULL;
}

size_t column_union_size(const ColumnUnion *columns) {
  return key_table_size(&columns->names) + columns->fields.length + columns->arena.held;
}

void column_union_free(ColumnUnion *columns) {
  key_table_free(&columns->names);
  buffer_free(&columns->fields);
  arena_free(&columns->arena);
}
