#include "relation/flatten.h"

#include "batch/compare.h"
#include "format/cell/scalar_text.h"

/* A long key is repeated in the name of all that is below it, so a small row can have huge names.
 */
enum { MOST_NAME_BYTES = 64 << 20 };

typedef struct Flattening {
  Field *fields;
  Value *cells;
  uint32_t count;
  Arena *arena;
} Flattening;

static uint32_t width_of(Value table) {
  return table.type == VALUE_ARRAY ? table.length : table.as.record->shape->count;
}

static Value cell_at(Value table, uint32_t i) {
  return table.type == VALUE_ARRAY ? table.as.items[i] : table.as.record->cells[i];
}

/* Only the cells that are present count. */
static size_t count_leaves(Value table) {
  size_t count = 0;
  for (uint32_t i = 0; i < width_of(table); i++) {
    Value cell = cell_at(table, i);
    size_t below = value_is_table(cell) ? count_leaves(cell) : 0;
    count += below > 0 ? below : cell.type != VALUE_NIL;
  }
  return count;
}

/* Roughly the bytes of the names below a prefix of this length. */
static size_t measure_names(Value table, size_t prefix) {
  size_t bytes = 0;
  for (uint32_t i = 0; i < width_of(table) && bytes <= MOST_NAME_BYTES; i++) {
    Value cell = cell_at(table, i);
    size_t name = prefix + 1;
    if (table.type == VALUE_RECORD)
      name += table.as.record->shape->fields[i].key.length;
    bytes += (prefix > 0 ? name : 0) + (value_is_table(cell) ? measure_names(cell, name) : 0);
  }
  return bytes;
}

/* `prefix` is nil at the top. False without memory. */
static bool join_name(Value prefix, Value *key, Arena *arena) {
  char number[NUMBER_TEXT_SIZE];
  if (prefix.type == VALUE_NIL && key->type == VALUE_TEXT)
    return true;
  Text own =
      key->type == VALUE_TEXT ? value_as_text(*key) : (Text){number, scalar_format(key, number)};
  size_t front = prefix.type == VALUE_NIL ? 0 : (size_t)prefix.length + 1;
  char *name =
      front + own.length > VALUE_MAX_LENGTH ? NULL : arena_alloc(arena, front + own.length);
  if (name == NULL)
    return false;
  if (front > 0) {
    memcpy(name, prefix.as.bytes, prefix.length);
    name[prefix.length] = '.';
  }
  memcpy(name + front, own.bytes, own.length);
  *key = value_text((Text){name, front + own.length});
  return true;
}

static bool add_leaves(Flattening *flat, Value prefix, Value table) {
  for (uint32_t i = 0; i < width_of(table); i++) {
    Value cell = cell_at(table, i);
    Field field = table.type == VALUE_ARRAY ? (Field){.key = value_integer((int64_t)i + 1)}
                                            : table.as.record->shape->fields[i];
    uint32_t before = flat->count;
    if (cell.type == VALUE_NIL)
      continue;
    if (!join_name(prefix, &field.key, flat->arena) ||
        (value_is_table(cell) && !add_leaves(flat, field.key, cell)))
      return false;
    if (flat->count > before)
      continue;
    if (value_is_table(cell))
      cell = value_text(text_of(cell.type == VALUE_ARRAY ? "[]" : "{}"));
    flat->fields[flat->count] = field;
    flat->cells[flat->count++] = cell;
  }
  return true;
}

static bool has_fields(const Shape *shape, const Flattening *flat) {
  bool has = shape != NULL && shape->count == flat->count;
  for (uint32_t i = 0; has && i < flat->count; i++)
    has = shape->fields[i].untyped == flat->fields[i].untyped &&
          value_equal(shape->fields[i].key, flat->fields[i].key);
  return has;
}

static bool make_shape(const Flattening *flat, const Shape **made, Problem *problem) {
  Shape draft = {SHAPE_ROW, false, flat->count, flat->count, .fields = flat->fields};
  const Shape *shape = shape_new(flat->arena, &draft);
  if (shape == NULL)
    return problem_no_memory(problem);
  for (uint32_t i = 1; i < shape->count; i++) {
    Value name = shape->fields[shape->by_key[i]].key;
    if (value_equal(name, shape->fields[shape->by_key[i - 1]].key))
      return problem_set(problem, PROBLEM_DATA, "two fields would be named %s",
                         text_excerpt(value_as_text(name)).string);
  }
  *made = shape;
  return true;
}

bool flatten_row(const Record *row, const Shape **shape, Value *flat, Arena *arena,
                 Problem *problem) {
  if (measure_names(value_record(row), 0) > MOST_NAME_BYTES)
    return problem_set(problem, PROBLEM_LIMIT, "the names of one row would take more than %d MiB",
                       MOST_NAME_BYTES >> 20);
  size_t count = count_leaves(value_record(row));
  Record *made = arena_alloc(arena, sizeof *made + count * sizeof(Value));
  Field *fields = ARENA_NEW(arena, Field, count);
  if (made == NULL || fields == NULL)
    return problem_no_memory(problem);
  Flattening flattening = {fields, made->cells, 0, arena};
  if (!add_leaves(&flattening, value_nil(), value_record(row)))
    return problem_no_memory(problem);
  if (!has_fields(*shape, &flattening) && !make_shape(&flattening, shape, problem))
    return false;
  made->shape = *shape;
  *flat = value_record(made);
  return true;
}
