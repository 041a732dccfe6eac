#include "batch/path.h"

int64_t path_position(Text part) {
  enum { MOST_DIGITS = 9 };
  int64_t position = 0;
  if (part.length == 0 || part.length > MOST_DIGITS || *part.bytes == '0')
    return 0;
  for (size_t i = 0; i < part.length; i++) {
    if (part.bytes[i] < '0' || part.bytes[i] > '9')
      return 0;
    position = 10 * position + (part.bytes[i] - '0');
  }
  return position;
}

/* A table, or else a lane of a batch. */
typedef struct Subject {
  Value table;
  const Batch *batch;
  Lane lane;
} Subject;

static Value get(Subject subject, Value key) {
  if (subject.batch == NULL)
    return value_get(subject.table, key);
  int field = shape_find(subject.batch->shape, key);
  return field < 0 ? value_nil() : column_cells(subject.batch->columns[field])[subject.lane];
}

static Value get_part(Subject subject, Text part) {
  Value value = get(subject, value_text(part));
  int64_t position = value.type == VALUE_NIL ? path_position(part) : 0;
  return position > 0 ? get(subject, value_integer(position)) : value;
}

static Value descend(Subject subject, Text path) {
  for (size_t dot = 0; dot < path.length; dot++) {
    Value inner = path.bytes[dot] == '.' ? get_part(subject, (Text){path.bytes, dot}) : value_nil();
    if (value_is_table(inner)) {
      Text rest = text_after(path, dot + 1);
      Value value = get_part((Subject){.table = inner}, rest);
      return value.type != VALUE_NIL ? value : descend((Subject){.table = inner}, rest);
    }
  }
  return value_nil();
}

static Value select_in(Subject subject, Value key) {
  Value value = get(subject, key);
  return value.type == VALUE_NIL && key.type == VALUE_TEXT ? descend(subject, value_as_text(key))
                                                           : value;
}

Value value_select(Value table, Value key) {
  return select_in((Subject){.table = table}, key);
}

Value batch_select(const Batch *batch, Lane lane, Value key) {
  return select_in((Subject){.batch = batch, .lane = lane}, key);
}

bool shape_may_nest(const Shape *shape, Value key) {
  for (size_t dot = 0; key.type == VALUE_TEXT && dot < key.length; dot++) {
    Text start = {key.as.bytes, dot};
    if (key.as.bytes[dot] == '.' && (shape_find(shape, value_text(start)) >= 0 ||
                                     shape_find(shape, value_integer(path_position(start))) >= 0))
      return true;
  }
  return false;
}

/* Changing a cell */

static const Value *cells_of(Value table) {
  return table.type == VALUE_ARRAY ? table.as.items : table.as.record->cells;
}

/* The number of a table's cell under a key, or under the position that it spells; or -1. */
static int find_cell(Value table, Value key) {
  int64_t position = key.type == VALUE_TEXT ? path_position(value_as_text(key)) : key.as.integer;
  if (table.type == VALUE_ARRAY)
    return position <= table.length ? (int)position - 1 : -1;
  int field = shape_find(table.as.record->shape, key);
  if (field < 0 && position > 0)
    field = shape_find(table.as.record->shape, value_integer(position));
  return field >= 0 && cells_of(table)[field].type != VALUE_NIL ? field : -1;
}

/* Makes a table a copy of itself, and returns the cells of that. NULL without memory. */
static Value *copy_table(Value *table, Arena *arena) {
  if (table->type == VALUE_ARRAY) {
    Value *items = arena_copy(arena, table->as.items, table->length * sizeof *items);
    table->as.items = items;
    return items;
  }
  size_t size = sizeof(Record) + table->as.record->shape->count * sizeof(Value);
  Record *copy = arena_copy(arena, table->as.record, size);
  table->as.record = copy;
  return copy != NULL ? copy->cells : NULL;
}

static bool open_path(Value *table, Value key, Arena *arena, Value **cell) {
  *cell = NULL;
  if (!value_is_table(*table))
    return true;
  int number = find_cell(*table, key);
  Value rest = value_nil();
  for (size_t dot = 0; number < 0 && key.type == VALUE_TEXT && dot < key.length; dot++) {
    Value start = value_text((Text){key.as.bytes, dot});
    int inner = key.as.bytes[dot] == '.' ? find_cell(*table, start) : -1;
    number = inner >= 0 && value_is_table(cells_of(*table)[inner]) ? inner : -1;
    rest = value_text(text_after(value_as_text(key), dot + 1));
  }
  if (number < 0)
    return true;
  Value *cells = copy_table(table, arena);
  if (cells == NULL)
    return false;
  *cell = &cells[number];
  return rest.type == VALUE_NIL || open_path(&cells[number], rest, arena, cell);
}

/* Digits spell a position only as a part of a dotted name. */
bool value_open_path(Value *table, Value key, Arena *arena, Value **cell) {
  *cell = NULL;
  bool is_absent =
      !key_is_path(key) && value_is_table(*table) && value_get(*table, key).type == VALUE_NIL;
  return is_absent || open_path(table, key, arena, cell);
}
