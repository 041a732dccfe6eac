#include "format/columnar/write.h"

#include <stdio.h>

#include "base/date.h"
#include "base/decimal.h"
#include "batch/compare.h"
#include "batch/rows.h"
#include "format/cell/cast.h"
#include "format/cell/scalar_text.h"
#include "format/cell/timestamp.h"
#include "format/cell/write.h"
#include "format/columnar/wide_decimal.h"

enum { SIZE_TEXT_SIZE = 64 };

/* What keeps out a value of the column's own kind, to follow column_describe. */
static void describe_size(const ColumnType *type, char text[SIZE_TEXT_SIZE]) {
  *text = '\0';
  if (type->kind == COLUMN_DECIMAL)
    (void)snprintf(text, SIZE_TEXT_SIZE, " with %d digits, %d of them after the point", type->size,
                   type->scale);
  else if (type->kind == COLUMN_TIMESTAMP || type->kind == COLUMN_TIME)
    (void)snprintf(text, SIZE_TEXT_SIZE, " with %d decimals of a second", type->scale);
  else if ((type->kind == COLUMN_INTEGER || type->kind == COLUMN_FLOAT) &&
           (type->size < 64 || type->is_unsigned))
    (void)snprintf(text, SIZE_TEXT_SIZE, " of %d bits%s", type->size,
                   type->is_unsigned ? " with no sign" : "");
}

bool column_refuse(const ColumnType *type, Value value, Problem *problem) {
  char digits[NUMBER_TEXT_SIZE + 1] = "";
  digits[value.type == VALUE_TEXT ? 0 : scalar_format(&value, digits)] = '\0';
  Excerpt text = text_excerpt(value.type == VALUE_TEXT ? value_as_text(value) : text_of(""));
  bool is_binary = value.type == VALUE_TEXT && type->kind == COLUMN_TEXT;
  char size[SIZE_TEXT_SIZE];
  describe_size(type, size);
  return problem_set(problem, PROBLEM_DATA, "%s%s does not fit a column of %s%s%s; set `types`",
                     value.type == VALUE_TEXT    ? text.string
                     : *digits != '\0'           ? digits
                     : value.type == VALUE_ARRAY ? "a list"
                                                 : scalar_describe(value),
                     is_binary ? ", which is not UTF-8," : "", column_describe(type), size,
                     type->is_given ? "" : ", as its first values made it");
}

static bool write_integer(const ColumnType *type, Value value, Raw *raw) {
  Int128 wide = value_as_key(value).as.integer;
  if (value.type == VALUE_TEXT
          ? !type->is_unsigned || !wide_decimal_parse(value_as_text(value), 0, &wide)
          : value_as_key(value).type != VALUE_INTEGER)
    return false;
  Int128 limit = (Int128)1 << (type->size - !type->is_unsigned);
  raw->integer = (int64_t)wide;
  return wide < limit && wide >= (type->is_unsigned ? 0 : -limit);
}

static bool write_float(const ColumnType *type, Value value, Raw *raw) {
  if (!value_is_number(value))
    return false;
  raw->real = value.type == VALUE_FLOAT ? value.as.real : (double)value.as.integer;
  return value_equal(value, value_float(type->size == 64 ? raw->real : (double)(float)raw->real));
}

static bool write_decimal(const ColumnType *type, Value value, Raw *raw) {
  char text[NUMBER_TEXT_SIZE];
  Value whole = value_as_key(value);
  raw->units = whole.as.integer;
  bool is_exact = false;
  if (value.type == VALUE_TEXT)
    is_exact = wide_decimal_parse(value_as_text(value), type->scale, &raw->units);
  else if (type->has_cell)
    is_exact = whole.type == VALUE_INTEGER;
  else if (value.type == VALUE_FLOAT)
    is_exact = wide_decimal_from_float(value.as.real, type->scale, &raw->units);
  else if (value.type == VALUE_INTEGER)
    is_exact =
        wide_decimal_parse((Text){text, scalar_format(&value, text)}, type->scale, &raw->units);
  return is_exact && wide_decimal_fits(raw->units, type->size);
}

static int hex_digit(char byte) {
  const char *digits = "0123456789abcdef", *found = strchr(digits, byte | 0x20);
  return found != NULL && byte >= '0' ? (int)(found - digits) : -1;
}

static bool write_uuid(Text text, char *bytes) {
  for (size_t i = 0; i < UUID_BYTES; i++) {
    if ((i == 4 || i == 6 || i == 8 || i == 10) && !text_take_prefix(&text, text_of("-")))
      return false;
    if (text.length < 2 || hex_digit(text.bytes[0]) < 0 || hex_digit(text.bytes[1]) < 0)
      return false;
    bytes[i] = (char)(16 * hex_digit(text.bytes[0]) + hex_digit(text.bytes[1]));
    text = text_after(text, 2);
  }
  return text.length == 0;
}

static bool write_time(const ColumnType *type, Text text, Raw *raw) {
  int64_t hours = 0, minutes = 0;
  if (text.length < strlen("HH:MM:SS") || text.bytes[2] != ':' || text.bytes[5] != ':' ||
      number_parse_integer((Text){text.bytes, 2}, &hours) != NUMBER_OK ||
      number_parse_integer((Text){text.bytes + 3, 2}, &minutes) != NUMBER_OK ||
      decimal_parse(text_after(text, 6), type->scale, &raw->integer) != NUMBER_OK)
    return false;
  return !__builtin_add_overflow(
      raw->integer, (60 * hours + minutes) * 60 * decimal_powers[type->scale], &raw->integer);
}

static bool count_units(const ColumnType *type, Instant instant, Raw *raw) {
  int64_t a_second = decimal_powers[type->scale], unit = NANOSECONDS_A_SECOND / a_second;
  Int128 count = (Int128)instant.seconds * a_second + instant.nanosecond / unit;
  raw->integer = (int64_t)count;
  return count == raw->integer && instant.nanosecond % unit == 0;
}

static bool write_timestamp(const ColumnType *type, Value value, Raw *raw, Arena *arena,
                            Problem *problem) {
  const CellType cell = type->has_cell ? type->cell : (CellType){.kind = CELL_TIMESTAMP};
  ParsedDate parsed = {0};
  Instant instant = {0};
  if (value.type == VALUE_TEXT && date_parse(value_as_text(value), &parsed) == DATE_OK &&
      (parsed.anchor != ANCHOR_NONE || zone_is_utc(cell.zone)))
    instant = moment_to_instant(&parsed.moment);
  else if ((value.type == VALUE_TEXT && !cast_value(&cell, &value, arena, problem)) ||
           !timestamp_to_instant(value, cell.counts_nano, &instant, problem))
    return false;
  return count_units(type, instant, raw) || column_refuse(type, value, problem);
}

static bool write_date(const ColumnType *type, Value value, Raw *raw, Arena *arena,
                       Problem *problem) {
  ParsedDate parsed = {0};
  bool is_plain =
      value.type == VALUE_TEXT && value.length == DATE_LENGTH && value.as.bytes[4] == '-';
  if (!is_plain && type->has_cell && !cell_write(&type->cell, &value, arena, problem))
    return false;
  if (value.type != VALUE_TEXT || value.length != DATE_LENGTH ||
      date_parse(value_as_text(value), &parsed) != DATE_OK)
    return column_refuse(type, value, problem);
  raw->integer = moment_day(&parsed.moment);
  return true;
}

static bool write_text(const ColumnType *type, Text text, Raw *raw, Arena *arena) {
  char *room = type->kind == COLUMN_UUID ? arena_alloc(arena, UUID_BYTES) : NULL;
  raw->bytes = room != NULL ? (Text){room, UUID_BYTES} : text;
  switch (type->kind) {
  case COLUMN_TEXT:
    return utf8_valid_prefix(text.bytes, text.length) == text.length;
  case COLUMN_BINARY:
    return type->size == 0 || text.length == (size_t)type->size;
  case COLUMN_UUID:
    return room != NULL && write_uuid(text, room);
  default:
    return type->kind == COLUMN_TIME && write_time(type, text, raw);
  }
}

bool column_write(const ColumnType *type, Value value, Raw *raw, Arena *arena, Problem *problem) {
  bool fits = false;
  switch (type->kind) {
  case COLUMN_DATE:
    return write_date(type, value, raw, arena, problem);
  case COLUMN_TIMESTAMP:
    return write_timestamp(type, value, raw, arena, problem);
  case COLUMN_DECIMAL:
    fits = write_decimal(type, value, raw);
    break;
  case COLUMN_INTEGER:
    fits = write_integer(type, value, raw);
    break;
  case COLUMN_FLOAT:
    fits = write_float(type, value, raw);
    break;
  case COLUMN_BOOLEAN:
    fits = value.type == VALUE_BOOLEAN;
    raw->integer = fits && value.as.boolean;
    break;
  default:
    fits = value.type == VALUE_TEXT && write_text(type, value_as_text(value), raw, arena);
  }
  return fits || column_refuse(type, value, problem);
}

bool column_prepare(const ColumnType *type, Value *value, Arena *arena, Problem *problem) {
  if (!type->has_cell || value_is_missing(*value))
    return true;
  if (type->kind <= COLUMN_TEXT)
    return (type->kind == COLUMN_TEXT && value->type == VALUE_TEXT) ||
           cast_value(&type->cell, value, arena, problem);
  if (value->type == VALUE_TEXT && cell_trim(value_as_text(*value)).length == 0)
    *value = value_null();
  return value->type != VALUE_TEXT || type->kind != COLUMN_DECIMAL ||
         column_refuse(type, *value, problem);
}

/* Tables */

bool value_is_empty_table(Value value) {
  if (value.type == VALUE_RECORD && value.as.record->shape->kind != SHAPE_PLAIN)
    return false;
  for (uint32_t i = 0; value.type == VALUE_RECORD && i < value.as.record->shape->count; i++) {
    if (value.as.record->cells[i].type != VALUE_NIL)
      return false;
  }
  return value.type == VALUE_RECORD ||
         (value.type == VALUE_ARRAY && value.length == 0 && !value.marked);
}

static bool list_pairs(const ColumnType *type, Value value, Value *pairs, uint32_t *count,
                       Problem *problem) {
  for (uint32_t i = 0; value.type == VALUE_ARRAY && i < value.length; i++) {
    Value pair = value.as.items[i];
    Value key =
        pair.type == VALUE_RECORD ? value_get(pair, value_text(text_of("key"))) : value_nil();
    if (value_is_missing(key))
      return column_refuse(type, value, problem);
    pairs[(*count)++] = key;
    pairs[(*count)++] = value_get(pair, value_text(text_of("value")));
  }
  for (uint32_t i = 0; value.type == VALUE_RECORD && i < value.as.record->shape->count; i++) {
    pairs[*count] = value.as.record->shape->fields[i].key;
    pairs[*count + 1] = value.as.record->cells[i];
    *count += value.as.record->cells[i].type != VALUE_NIL ? 2 : 0;
  }
  return true;
}

Text column_name_of(Value key, Arena *arena) {
  if (key.type == VALUE_TEXT)
    return value_as_text(key);
  char *text = arena_alloc(arena, NUMBER_TEXT_SIZE);
  return (Text){text, text != NULL ? scalar_format(&key, text) : 0};
}

const int *column_match_fields(ColumnType *type, const Shape *shape, Arena *arena) {
  if (type->last_signature.length > 0 &&
      text_equal(buffer_text(&type->last_signature), shape->signature))
    return BUFFER_ITEMS(&type->last_children, int);
  buffer_clear(&type->last_signature);
  int *children = (int *)(void *)buffer_reserve(&type->last_children, shape->count * sizeof(int));
  bool *is_taken = ARENA_NEW(arena, bool, type->count);
  if (children == NULL || is_taken == NULL)
    return NULL;
  memset(is_taken, 0, type->count * sizeof *is_taken);
  for (uint32_t i = 0; i < shape->count; i++) {
    Text name = column_name_of(shape->fields[i].key, arena);
    if (name.bytes == NULL)
      return NULL;
    children[i] = shape_find_exact(type->shape, value_text(name));
    if (children[i] >= 0 && is_taken[children[i]])
      children[i] = -1;
    if (children[i] >= 0)
      is_taken[children[i]] = true;
  }
  return buffer_append(&type->last_signature, shape->signature.bytes, shape->signature.length)
             ? children
             : NULL;
}

bool column_refuse_field(Value key, Problem *problem) {
  char digits[NUMBER_TEXT_SIZE];
  Text name =
      key.type == VALUE_TEXT ? value_as_text(key) : (Text){digits, scalar_format(&key, digits)};
  return problem_set(problem, PROBLEM_DATA,
                     "the field %s has no column, as the first rows did not have it; set `columns` "
                     "and `types`, or raise `row_group`",
                     text_excerpt(name).string);
}

static bool list_fields(ColumnType *type, Value value, Value *elements, Arena *arena,
                        Problem *problem) {
  const Record *record = NULL;
  if (value.type != VALUE_RECORD && !value_is_empty_table(value))
    return column_refuse(type, value, problem);
  Value *cells = ARENA_NEW(arena, Value, type->count);
  const int *children = cells != NULL && value_as_row(value, &record, arena, problem)
                            ? column_match_fields(type, record->shape, arena)
                            : NULL;
  if (children == NULL)
    return problem_no_memory(problem);
  memset(cells, 0, type->count * sizeof *cells);
  for (uint32_t i = 0; i < record->shape->count; i++) {
    if (children[i] >= 0)
      cells[children[i]] = record->cells[i];
    else if (!value_is_missing(record->cells[i]))
      return column_refuse_field(record->shape->fields[i].key, problem);
  }
  *elements = value_array(cells, type->count, false);
  return true;
}

bool column_elements(ColumnType *type, Value value, Value *elements, Arena *arena,
                     Problem *problem) {
  size_t length = 0;
  if (type->kind == COLUMN_STRUCT)
    return list_fields(type, value, elements, arena, problem);
  *elements = value_is_empty_table(value) ? value_array(NULL, 0, true) : value;
  if (value.type == VALUE_RECORD && record_is_array(value.as.record, &length))
    *elements = value_array(value.as.record->cells, length, true);
  if (type->kind == COLUMN_LIST || !value_is_table(value))
    return elements->type == VALUE_ARRAY || column_refuse(type, value, problem);
  length = value.type == VALUE_ARRAY ? value.length : value.as.record->shape->count;
  Value *pairs = ARENA_NEW(arena, Value, 2 * length);
  *elements = value_array(pairs, 0, true);
  return pairs != NULL ? list_pairs(type, value, pairs, &elements->length, problem)
                       : problem_no_memory(problem);
}

void column_forget_shapes(ColumnType *type) {
  buffer_free(&type->last_signature);
  buffer_free(&type->last_children);
  for (uint32_t i = 0; i < type->count; i++)
    column_forget_shapes(&type->children[i]);
}
