#include "batch/value.h"

#include "batch/compare.h"
#include "batch/shape.h"

const char *value_describe_type(Value value) {
  static const char *const names[] = {
      [VALUE_NIL] = "nil",          [VALUE_NULL] = "null",      [VALUE_BOOLEAN] = "a boolean",
      [VALUE_INTEGER] = "a number", [VALUE_FLOAT] = "a number", [VALUE_TEXT] = "text",
      [VALUE_ARRAY] = "a table",    [VALUE_RECORD] = "a table", [VALUE_OPAQUE] = "a Lua object",
  };
  return names[value.type == VALUE_OPAQUE && value.marked ? VALUE_RECORD : value.type];
}

Record *record_new(Arena *arena, const Shape *shape) {
  Record *record = arena_alloc(arena, sizeof *record + shape->count * sizeof(Value));
  if (record != NULL)
    record->shape = shape;
  return record;
}

bool record_is_array(const Record *record, size_t *length) {
  const Shape *shape = record->shape;
  if (shape->kind != SHAPE_ARRAY)
    return false;
  *length = 0;
  for (uint32_t i = 0; i < shape->count; i++) {
    Value key = shape->fields[i].key;
    if (record->cells[i].type == VALUE_NIL)
      continue;
    if (key.type != VALUE_INTEGER || key.as.integer != (int64_t)i + 1)
      return false;
    *length = i + 1;
  }
  return true;
}

Value value_get(Value table, Value key) {
  if (table.type == VALUE_RECORD) {
    int field = shape_find(table.as.record->shape, key);
    return field < 0 ? value_nil() : table.as.record->cells[field];
  }
  key = value_as_key(key);
  bool inside = key.type == VALUE_INTEGER && key.as.integer >= 1 && key.as.integer <= table.length;
  return inside ? table.as.items[key.as.integer - 1] : value_nil();
}

bool value_refers_to_lua(Value value) {
  bool is_array = value.type == VALUE_ARRAY;
  if (!value_is_table(value))
    return value.type == VALUE_OPAQUE;
  for (uint32_t i = 0; i < (is_array ? value.length : value.as.record->shape->count); i++) {
    if (value_refers_to_lua(is_array ? value.as.items[i] : value.as.record->cells[i]))
      return true;
  }
  return false;
}

static bool copy_all(Value *copies, const Value *values, size_t count, Arena *arena) {
  for (size_t i = 0; i < count; i++) {
    copies[i] = values[i];
    if (!value_copy(&copies[i], arena))
      return false;
  }
  return true;
}

static bool copy_array(Value *value, Arena *arena) {
  Value *items = ARENA_NEW(arena, Value, value->length);
  if (items == NULL || !copy_all(items, value->as.items, value->length, arena))
    return false;
  value->as.items = items;
  return true;
}

bool record_copy(Value *value, const Shape *shape, Arena *arena) {
  Record *record = shape == NULL ? NULL : record_new(arena, shape);
  if (record == NULL || !copy_all(record->cells, value->as.record->cells, shape->count, arena))
    return false;
  value->as.record = record;
  return true;
}

bool value_copy(Value *value, Arena *arena) {
  switch (value->type) {
  case VALUE_TEXT:
    value->as.bytes = arena_copy(arena, value->as.bytes, value->length);
    return value->as.bytes != NULL;
  case VALUE_ARRAY:
    return copy_array(value, arena);
  case VALUE_RECORD:
    return record_copy(value, shape_new(arena, value->as.record->shape), arena);
  default:
    return true;
  }
}
