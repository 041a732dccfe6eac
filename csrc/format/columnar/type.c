#include "format/columnar/type.h"

#include <stdio.h>

#include "base/decimal.h"
#include "batch/naming.h"

const char *column_describe(const ColumnType *type) {
  static const char *const names[] = {
      "nulls", "booleans", "integers",   "floats",   "text",  "binary", "UUIDs",
      "dates", "times",    "timestamps", "decimals", "lists", "maps",   "tables with names"};
  return names[type->kind];
}

void column_type_set_cell(ColumnType *type, const CellType *cell) {
  static const ColumnKind kinds[] = {
      [CELL_TEXT] = COLUMN_TEXT,     [CELL_INTEGER] = COLUMN_INTEGER,
      [CELL_NUMBER] = COLUMN_FLOAT,  [CELL_BOOLEAN] = COLUMN_BOOLEAN,
      [CELL_DATE] = COLUMN_DATE,     [CELL_TIMESTAMP] = COLUMN_TIMESTAMP,
      [CELL_SCALED] = COLUMN_DECIMAL};
  *type = (ColumnType){type->name, kinds[cell->kind], .has_cell = true, .cell = *cell,
                       .is_given = true};
  type->cell.format = (Text){0};
  if (cell->kind == CELL_INTEGER || cell->kind == CELL_NUMBER)
    type->size = 64;
  if (cell->kind == CELL_TIMESTAMP)
    type->scale = cell->counts_nano ? 9 : 6;
  if (cell->kind == CELL_SCALED) {
    type->size = GREATEST_SCALE;
    type->scale = cell->scale;
  }
}

bool column_type_make_shape(ColumnType *type, ShapeKind kind, Arena *arena) {
  Field *fields = ARENA_NEW(arena, Field, type->count);
  Value *names = ARENA_NEW(arena, Value, type->count);
  if (fields == NULL || names == NULL)
    return false;
  for (uint32_t i = 0; i < type->count; i++) {
    fields[i] = (Field){0};
    names[i] = value_text(type->kind == COLUMN_MAP ? text_of(i == 0 ? "key" : "value")
                                                   : type->children[i].name);
  }
  if (!name_fields(fields, names, type->count, arena))
    return false;
  for (uint32_t i = 0; i < type->count; i++)
    type->children[i].name = value_as_text(fields[i].key);
  type->shape = shape_new(
      arena, &(Shape){kind, kind == SHAPE_ROW, type->count, type->count, .fields = fields});
  return type->shape != NULL;
}

const Typing *typings_find(Typings typings, Text path, int64_t position) {
  const Typing *found = NULL;
  for (uint32_t i = 0; i < typings.count; i++) {
    Value column = typings.items[i].column;
    if (column.type == VALUE_TEXT && text_equal(value_as_text(column), path))
      return &typings.items[i];
    if (column.type == VALUE_TEXT ? text_equal_in_any_case(value_as_text(column), path)
                                  : column.as.integer == position)
      found = &typings.items[i];
  }
  return found;
}

/* Only so much of a path is kept, as a long name is repeated in the paths of all below it. */
Text column_path(Text parent, Text name, Arena *arena) {
  enum { LONGEST_PARENT = 256 };
  if (parent.length == 0)
    return name.bytes != NULL ? name : text_of("");
  parent.length = parent.length < LONGEST_PARENT ? parent.length : LONGEST_PARENT;
  char *bytes = arena_alloc(arena, parent.length + 1 + name.length);
  if (bytes != NULL) {
    memcpy(bytes, parent.bytes, parent.length);
    bytes[parent.length] = '.';
    memcpy(bytes + parent.length + 1, name.bytes, name.length);
  }
  return (Text){bytes, parent.length + 1 + name.length};
}

/* As values */

enum { PART_NEAREST, PART_NAME, PART_KIND, PART_SIZE, PART_SCALE, PART_FLAGS, PART_CHILDREN };
enum { IS_UNSIGNED = 1, IS_LOCAL = 2, HAS_CELL = 4 };

static bool name_nearest(const ColumnType *type, Value *name, Arena *arena) {
  char text[sizeof "timestamp:ns"] = "";
  if (type->has_cell && type->kind == COLUMN_DECIMAL)
    (void)snprintf(text, sizeof text, "scaled:%d", type->cell.scale % 100);
  else if (type->has_cell || type->kind == COLUMN_DATE || type->kind == COLUMN_TIMESTAMP)
    (void)snprintf(text, sizeof text, "%s%s",
                   cell_kind_name(type->has_cell              ? type->cell.kind
                                  : type->kind == COLUMN_DATE ? CELL_DATE
                                                              : CELL_TIMESTAMP),
                   type->has_cell && type->cell.counts_nano ? ":ns" : "");
  *name = *text != '\0' ? value_text(text_of(text)) : value_boolean(false);
  return value_copy(name, arena);
}

/* What `types` made of a column replaces its own type, unless it is only another view of that. */
static ColumnType as_read(const ColumnType *type) {
  ColumnType read = *type;
  if (type->has_cell)
    column_type_set_cell(&read, &type->cell);
  if (read.kind == type->kind && (read.kind == COLUMN_TIMESTAMP || read.kind == COLUMN_DECIMAL) &&
      read.scale == type->scale)
    read = *type;
  read.is_local = read.is_local && zone_is_utc(type->cell.zone);
  read.size = read.kind == COLUMN_FLOAT && read.size < 32 ? 32 : read.size;
  read.size = read.kind == COLUMN_DECIMAL && read.size > DECIMAL_MAX_DIGITS ? DECIMAL_MAX_DIGITS
                                                                            : read.size;
  return read;
}

bool column_type_to_value(const ColumnType *type, Value *value, Arena *arena) {
  const ColumnType read = as_read(type);
  Value *parts = ARENA_NEW(arena, Value, PART_CHILDREN + read.count);
  if (parts == NULL || !name_nearest(&read, &parts[PART_NEAREST], arena))
    return false;
  parts[PART_NAME] = value_text(read.name.bytes != NULL ? read.name : text_of(""));
  parts[PART_KIND] = value_integer(read.kind);
  parts[PART_SIZE] = value_integer(read.size);
  parts[PART_SCALE] = value_integer(read.scale);
  parts[PART_FLAGS] = value_integer(read.is_unsigned * IS_UNSIGNED + read.is_local * IS_LOCAL +
                                    read.has_cell * HAS_CELL);
  for (uint32_t i = 0; i < read.count; i++) {
    if (!column_type_to_value(&read.children[i], &parts[PART_CHILDREN + i], arena))
      return false;
  }
  *value = value_array(parts, PART_CHILDREN + read.count, false);
  return true;
}

bool column_type_from_value(ColumnType *type, Value value, Arena *arena) {
  const Value *parts = value.type == VALUE_ARRAY ? value.as.items : &value;
  CellType cell = {0};
  Problem unused;
  bool has_cell = parts->type == VALUE_TEXT &&
                  cell_type_parse(value_as_text(*parts), (Zone){0}, &cell, &unused);
  if (value.type != VALUE_ARRAY) {
    column_type_set_cell(type, &cell);
    return true;
  }
  int64_t flags = parts[PART_FLAGS].as.integer;
  uint32_t count = value.length - PART_CHILDREN;
  *type = (ColumnType){type->name.bytes != NULL ? type->name : value_as_text(parts[PART_NAME]),
                       (ColumnKind)parts[PART_KIND].as.integer,
                       (int)parts[PART_SIZE].as.integer,
                       (int)parts[PART_SCALE].as.integer,
                       (flags & IS_UNSIGNED) != 0,
                       (flags & IS_LOCAL) != 0,
                       ARENA_NEW(arena, ColumnType, count),
                       count,
                       .has_cell = has_cell && (flags & HAS_CELL) != 0,
                       .cell = cell,
                       .is_given = true};
  for (uint32_t i = 0; type->children != NULL && i < count; i++) {
    type->children[i] = (ColumnType){0};
    if (!column_type_from_value(&type->children[i], parts[PART_CHILDREN + i], arena))
      return false;
  }
  return type->children != NULL;
}
