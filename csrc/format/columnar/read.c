#include "format/columnar/read.h"

#include <math.h>
#include <stdio.h>

#include "base/date.h"
#include "base/decimal.h"
#include "batch/compare.h"
#include "format/cell/cast.h"
#include "format/cell/timestamp.h"
#include "format/columnar/wide_decimal.h"

Instant column_instant(const ColumnType *type, int64_t count) {
  return instant_of_count(count, (int)decimal_powers[type->scale]);
}

double half_to_double(uint16_t half) {
  int exponent = half >> 10 & 0x1F, fraction = half & 0x3FF;
  double magnitude = exponent == 0x1F ? (fraction != 0 ? NAN : INFINITY)
                     : exponent == 0  ? ldexp(fraction, -24)
                                      : ldexp(fraction + 0x400, exponent - 25);
  return half >> 15 != 0 ? -magnitude : magnitude;
}

bool decimal_units_of(Text bytes, bool is_big_endian, Int128 *units, Problem *problem) {
  *units = 0;
  for (size_t i = 0; i < bytes.length; i++) {
    unsigned char byte = (unsigned char)bytes.bytes[is_big_endian ? i : bytes.length - 1 - i];
    if (__builtin_mul_overflow(*units, 256, units))
      return problem_set(problem, PROBLEM_DATA, "decimals of more than %d digits are not supported",
                         DECIMAL_MAX_DIGITS);
    *units += i == 0 && byte >= 0x80 ? byte - 0x100 : byte;
  }
  return true;
}

bool bad_rows_note(BadRows *bad, Lane lane, Text column, Problem *problem) {
  if (problem->code == PROBLEM_MEMORY)
    return false;
  if (bad->problems == NULL) {
    bad->problems = ARENA_NEW(bad->arena, const Problem *, BATCH_LANES);
    if (bad->problems == NULL)
      return problem_no_memory(problem);
    memset((void *)bad->problems, 0, BATCH_LANES * sizeof(Problem *));
  }
  problem->column = column;
  if (bad->problems[lane] == NULL)
    bad->problems[lane] = arena_copy(bad->arena, problem, sizeof *problem);
  return bad->problems[lane] != NULL || problem_no_memory(problem);
}

/* Spelling */

static size_t spell_uuid(Text bytes, char *text) {
  size_t length = 0;
  for (size_t i = 0; i < UUID_BYTES; i++) {
    if (i == 4 || i == 6 || i == 8 || i == 10)
      text[length++] = '-';
    text[length++] = "0123456789abcdef"[(unsigned char)bytes.bytes[i] >> 4];
    text[length++] = "0123456789abcdef"[bytes.bytes[i] & 0xF];
  }
  return length;
}

static size_t spell_time(Instant time, char *text) {
  int seconds = (int)time.seconds, digits = time.nanosecond % 1000000 == 0 ? 3 : 6;
  digits = time.nanosecond == 0 ? -1 : time.nanosecond % 1000 == 0 ? digits : 9;
  (void)snprintf(text, WIDE_DECIMAL_TEXT_SIZE, "%02d:%02d:%02d.%09d", seconds / 3600,
                 seconds / 60 % 60, seconds % 60, time.nanosecond);
  return strlen("HH:MM:SS.") + (size_t)digits;
}

/* Zero if it has no spelling: a year or a time of day is out of range. */
static size_t spell(const ColumnType *type, Raw raw, char text[WIDE_DECIMAL_TEXT_SIZE]) {
  Moment moment;
  Buffer buffer = {text, .capacity = WIDE_DECIMAL_TEXT_SIZE};
  switch (type->kind) {
  case COLUMN_UUID:
    return spell_uuid(raw.bytes, text);
  case COLUMN_INTEGER:
    return wide_decimal_format((uint64_t)raw.integer, 0, text);
  case COLUMN_DECIMAL:
    return wide_decimal_format(raw.units, type->scale, text);
  case COLUMN_TIME:
    return raw.integer >= 0 && raw.integer <= SECONDS_A_DAY * decimal_powers[type->scale]
               ? spell_time(column_instant(type, raw.integer), text)
               : 0;
  case COLUMN_DATE:
    if (!moment_from_instant((Instant){raw.integer * SECONDS_A_DAY, 0}, 0, &moment))
      return 0;
    date_write(&moment, text);
    return DATE_LENGTH;
  default:
    if (!moment_from_instant(raw.instant, 0, &moment))
      return 0;
    date_format_iso(&moment, true, &buffer);
    return buffer.length - type->is_local;
  }
}

static bool read_spelled(const ColumnType *type, Raw raw, Value *value, Arena *arena,
                         Problem *problem) {
  char text[WIDE_DECIMAL_TEXT_SIZE];
  *value = value_text((Text){text, spell(type, raw, text)});
  if (value->length > 0)
    return value_copy(value, arena) || problem_no_memory(problem);
  *value = value_integer(type->kind == COLUMN_TIMESTAMP ? raw.instant.seconds : raw.integer);
  if (type->kind == COLUMN_TIME)
    return problem_set(problem, PROBLEM_DATA, "%lld is not a time of day", (long long)raw.integer);
  return problem_set(problem, PROBLEM_DATA, "%lld %s since 1970 is outside the years 0 to 9999%s",
                     (long long)value->as.integer, type->kind == COLUMN_DATE ? "days" : "seconds",
                     type->kind == COLUMN_DATE ? "; give the type as \"integer\"" : "");
}

/* For a value that Lua cannot hold as usual. The problem has its cause, but not yet its subject. */
static bool refuse(const ColumnType *type, Raw raw, Value *value, Arena *arena, Problem *problem) {
  const Problem cause = *problem;
  return read_spelled(type, raw, value, arena, problem) &&
         (type->spells_out || problem_set(problem, PROBLEM_DATA, "%.*s %s", (int)value->length,
                                          value->as.bytes, cause.message));
}

/* Values */

static bool read_decimal(const ColumnType *type, Raw raw, Value *value, Arena *arena,
                         Problem *problem) {
  *value = type->scale == 0 ? value_integer((int64_t)raw.units) : value_float(0);
  if (type->scale == 0 ? value->as.integer == raw.units
                       : wide_decimal_to_float(raw.units, type->scale, &value->as.real))
    return true;
  if (type->scale == 0)
    problem_set(problem, PROBLEM_DATA, "does not fit in 64 bits; give the type as \"text\"");
  else
    problem_set(problem, PROBLEM_DATA,
                "has more digits than a float keeps; give the type as \"scaled:%d\" or \"text\"",
                type->scale);
  return refuse(type, raw, value, arena, problem);
}

/* Respells a timestamp with the offset of the type's zone. One in UTC that has none stays so. */
static bool move_to_zone(const ColumnType *type, Raw raw, Value *value, Arena *arena,
                         Problem *problem) {
  const CellType cell = {CELL_TIMESTAMP, .zone = type->cell.zone,
                         .counts_nano = raw.instant.nanosecond % 1000 != 0};
  char text[WIDE_DECIMAL_TEXT_SIZE];
  Buffer spelled = {text, .capacity = sizeof text};
  Value count = *value;
  if (!cast_value(&cell, &count, arena, problem) ||
      !timestamp_format(&cell, count, &spelled, problem))
    return !type->is_local && problem->code != PROBLEM_MEMORY;
  *value = value_text(buffer_text(&spelled));
  return value_copy(value, arena) || problem_no_memory(problem);
}

static bool read_timestamp(const ColumnType *type, Raw raw, Value *value, Arena *arena,
                           Problem *problem) {
  bool counts_nano = type->has_cell && type->cell.counts_nano;
  char text[WIDE_DECIMAL_TEXT_SIZE];
  if (type->spells_out && !type->has_cell && spell(type, raw, text) > 0)
    return read_spelled(type, raw, value, arena, problem) &&
           (zone_is_utc(type->cell.zone) || move_to_zone(type, raw, value, arena, problem));
  if (raw.instant.seconds >= INT64_MAX / 1000 || raw.instant.seconds <= INT64_MIN / 1000)
    return read_spelled(type, raw, value, arena, problem);
  if (timestamp_from_instant(raw.instant, counts_nano, value, problem))
    return true;
  if (raw.instant.nanosecond % 1000 != 0 && !counts_nano)
    problem_set(problem, PROBLEM_DATA,
                "is finer than a microsecond; give the type as \"timestamp:ns\" or \"text\"");
  return refuse(type, raw, value, arena, problem);
}

static bool read_as_usual(const ColumnType *type, Raw raw, Value *value, Arena *arena,
                          Problem *problem) {
  switch (type->kind) {
  case COLUMN_NULL:
    *value = value_null();
    return true;
  case COLUMN_BOOLEAN:
    *value = value_boolean(raw.integer != 0);
    return true;
  case COLUMN_INTEGER:
    *value = value_integer(raw.integer);
    if (!type->is_unsigned || raw.integer >= 0)
      return true;
    problem_set(problem, PROBLEM_DATA, "does not fit in 63 bits; give the type as \"text\"");
    return refuse(type, raw, value, arena, problem);
  case COLUMN_FLOAT:
    *value = value_float(raw.real);
    return true;
  case COLUMN_TEXT:
  case COLUMN_BINARY:
    *value = value_text(raw.bytes);
    return true;
  case COLUMN_DECIMAL:
    return read_decimal(type, raw, value, arena, problem);
  case COLUMN_TIMESTAMP:
    return read_timestamp(type, raw, value, arena, problem);
  default:
    return read_spelled(type, raw, value, arena, problem);
  }
}

/* Whether it must go to its `cell` by way of its text, so that nothing is lost before. */
static bool goes_by_text(const ColumnType *type, Raw raw) {
  if (type->kind != COLUMN_TIMESTAMP)
    return type->kind == COLUMN_DECIMAL ||
           (type->kind == COLUMN_INTEGER && type->is_unsigned && raw.integer < 0);
  return type->cell.kind == CELL_TEXT || type->cell.kind == CELL_DATE ||
         (type->is_local && !zone_is_utc(type->cell.zone));
}

bool column_read(const ColumnType *type, Raw raw, Value *value, Arena *arena, Problem *problem) {
  if (!type->has_cell)
    return read_as_usual(type, raw, value, arena, problem);
  CellType cell = type->cell;
  bool is_count =
      type->kind == COLUMN_DECIMAL
          ? cell.kind == CELL_SCALED && cell.scale == type->scale && raw.units == (int64_t)raw.units
          : cell.kind == CELL_INTEGER && type->kind == COLUMN_DATE;
  if (is_count) {
    *value = value_integer(type->kind == COLUMN_DECIMAL ? (int64_t)raw.units : raw.integer);
    return true;
  }
  bool by_text = goes_by_text(type, raw);
  if (!(by_text ? read_spelled : read_as_usual)(type, raw, value, arena, problem))
    return false;
  if (type->kind == COLUMN_TIMESTAMP && cell.kind == CELL_TIMESTAMP && !by_text)
    return true;
  Value made = *value;
  if (type->kind > COLUMN_BINARY || by_text) {
    cell.decimal = '.';
    cell.format = (Text){0};
  }
  if (!cast_value(&cell, &made, arena, problem))
    return false;
  *value = made;
  return true;
}

/* Maps */

static bool read_pairs(const ColumnType *type, const Value *pairs, uint32_t count, Value *value,
                       Arena *arena) {
  Value *rows = ARENA_NEW(arena, Value, count);
  for (size_t i = 0; rows != NULL && i < count; i++) {
    Record *row = record_new(arena, type->shape);
    if (row == NULL)
      return false;
    memcpy(row->cells, pairs + 2 * i, 2 * sizeof(Value));
    rows[i] = value_record(row);
  }
  *value = value_array(rows, count, true);
  return rows != NULL;
}

bool column_read_map(const ColumnType *type, const Value *pairs, uint32_t count, Value *value,
                     Arena *arena, Problem *problem) {
  bool has_names = type->children->kind == COLUMN_TEXT || type->children->kind == COLUMN_BINARY;
  for (size_t i = 0; has_names && i < count; i++)
    has_names = pairs[2 * i].type == VALUE_TEXT;
  if (!has_names)
    return read_pairs(type, pairs, count, value, arena) || problem_no_memory(problem);
  Field *fields = ARENA_NEW(arena, Field, count);
  for (size_t i = 0; fields != NULL && i < count; i++)
    fields[i] = (Field){.key = pairs[2 * i]};
  const Shape *shape =
      fields == NULL
          ? NULL
          : shape_new(arena, &(Shape){SHAPE_OBJECT, false, count, count, .fields = fields});
  Record *record = shape == NULL ? NULL : record_new(arena, shape);
  if (record == NULL)
    return problem_no_memory(problem);
  for (size_t i = 0; i < count; i++) {
    Value key = fields[shape->by_key[i]].key;
    record->cells[i] = pairs[2 * i + 1];
    if (i > 0 && value_equal(key, fields[shape->by_key[i - 1]].key))
      return read_pairs(type, pairs, count, value, arena)
                 ? problem_set(problem, PROBLEM_DATA, "a map has the key %s twice",
                               text_excerpt(value_as_text(key)).string)
                 : problem_no_memory(problem);
  }
  *value = value_record(record);
  return true;
}

/* `types` */

typedef struct Applying {
  Typings typings;
  bool *is_used;
  Zone zone;
  bool spells_out;
  Arena *arena;
} Applying;

/* A path leads through lists and to the values of maps as if they were not there. */
static bool apply(const Applying *applying, ColumnType *type, Text path, int64_t position) {
  const Typing *typing = typings_find(applying->typings, path, position);
  type->spells_out = applying->spells_out;
  if (!column_is_nested(type) && typing != NULL) {
    applying->is_used[typing - applying->typings.items] = type->has_cell = true;
    type->cell = typing->type;
  } else if (type->kind == COLUMN_TIMESTAMP && !zone_is_utc(applying->zone)) {
    type->has_cell = type->is_local && !applying->spells_out;
    type->cell = (CellType){CELL_TIMESTAMP, .zone = applying->zone};
  }
  for (uint32_t i = 0; i < type->count; i++) {
    bool is_field = type->kind == COLUMN_STRUCT || (type->kind == COLUMN_MAP && i == 0);
    Text inner = is_field ? column_path(path, type->children[i].name, applying->arena) : path;
    if (inner.bytes == NULL || !apply(applying, &type->children[i], inner, is_field ? 0 : position))
      return false;
  }
  return true;
}

bool column_type_apply(ColumnType *row, Typings typings, Zone zone, bool spells_out, Arena *arena,
                       Problem *problem) {
  Applying applying = {typings, ARENA_NEW(arena, bool, typings.count), zone, spells_out, arena};
  if (applying.is_used == NULL)
    return problem_no_memory(problem);
  memset(applying.is_used, 0, typings.count * sizeof(bool));
  for (uint32_t i = 0; i < row->count; i++) {
    if (!apply(&applying, &row->children[i], row->children[i].name, (int64_t)i + 1))
      return problem_no_memory(problem);
  }
  for (uint32_t i = 0; i < typings.count; i++) {
    Value column = typings.items[i].column;
    if (!applying.is_used[i] && column.type == VALUE_TEXT && shape_find(row->shape, column) >= 0)
      return problem_set(problem, PROBLEM_USAGE,
                         "the column %s holds tables; in `types`, name a field of them after a dot",
                         text_excerpt(value_as_text(column)).string);
    if (!applying.is_used[i])
      return shape_refuse_column(row->shape, column, " for `types`", problem);
  }
  return true;
}
