#include "format/postgres/read.h"

#include <math.h>

#include "base/date.h"
#include "base/number.h"
#include "format/cell/cast.h"
#include "format/columnar/wide_decimal.h"
#include "format/json/decoders.h"

/* Dates and times */

/* A number of so many digits, after a separator unless that is 0. -1 if the text has none. */
static int take_part(Text *text, char separator, size_t digits) {
  size_t start = separator != 0;
  int number = 0;
  if (text->length < start + digits || (separator != 0 && *text->bytes != separator))
    return -1;
  for (size_t i = start; i < start + digits; i++) {
    if (!is_digit(text->bytes[i]))
      return -1;
    number = number * 10 + (text->bytes[i] - '0');
  }
  *text = text_after(*text, start + digits);
  return number;
}

static bool take_day(Text *text, int64_t *day) {
  int year = take_part(text, 0, 4), month = take_part(text, '-', 2);
  int day_of_month = take_part(text, '-', 2);
  if (year < 0 || month < 1 || month > 12 || day_of_month < 0)
    return false;
  *day = calendar_day(year, month, day_of_month);
  return true;
}

/* HH[:MM[:SS]] */
static int take_seconds(Text *text, char separator) {
  int seconds = take_part(text, separator, 2) * 3600;
  for (int unit = 60, part; unit > 0 && (part = take_part(text, ':', 2)) >= 0; unit /= 60)
    seconds += part * unit;
  return seconds;
}

static int take_microseconds(Text *text) {
  int microseconds = 0, digit = take_part(text, '.', 1);
  for (int unit = 100000; digit >= 0 && unit > 0; unit /= 10, digit = take_part(text, 0, 1))
    microseconds += digit * unit;
  return microseconds;
}

static bool parse_timestamp(Text text, Instant *instant) {
  int64_t day = 0;
  if (!take_day(&text, &day))
    return false;
  instant->seconds = day * SECONDS_A_DAY + take_seconds(&text, ' ');
  instant->nanosecond = take_microseconds(&text) * 1000;
  if (text_take_prefix(&text, text_of("+")))
    instant->seconds -= take_seconds(&text, 0);
  else if (text_take_prefix(&text, text_of("-")))
    instant->seconds += take_seconds(&text, 0);
  return text.length == 0;
}

/* Scalars */

static bool parse_float(Text text, double *real) {
  if (number_parse_float(text, real) == NUMBER_OK)
    return true;
  bool is_negative = text_take_prefix(&text, text_of("-"));
  *real = text_equal(text, text_of("NaN")) ? NAN : is_negative ? -INFINITY : INFINITY;
  return isnan(*real) || text_equal(text, text_of("Infinity"));
}

static int scale_of(Text text) {
  const char *point = memchr(text.bytes, '.', text.length);
  return point == NULL ? 0 : (int)(text.bytes + text.length - point - 1);
}

/* False for what has no raw form: a date BC or at infinity, or a decimal past 128 bits. */
static bool parse_raw(const ColumnType *type, Text text, Raw *raw) {
  switch (type->kind) {
  case COLUMN_BOOLEAN:
    raw->integer = text_equal(text, text_of("t"));
    return true;
  case COLUMN_INTEGER:
    return number_parse_integer(text, &raw->integer) == NUMBER_OK;
  case COLUMN_FLOAT:
    return parse_float(text, &raw->real);
  case COLUMN_DECIMAL:
    return type->scale <= WIDE_DECIMAL_MAX_SCALE &&
           wide_decimal_parse(text, type->scale, &raw->units);
  case COLUMN_DATE:
    return take_day(&text, &raw->integer) && text.length == 0;
  case COLUMN_TIME:
    raw->integer = take_seconds(&text, 0) * INT64_C(1000000);
    raw->integer += take_microseconds(&text);
    return true;
  case COLUMN_TIMESTAMP:
    return parse_timestamp(text, &raw->instant);
  default:
    return false;
  }
}

static bool keep_text(Text text, Value *value, const PostgresReading *reading) {
  *value = value_text((Text){arena_copy(reading->arena, text.bytes, text.length), text.length});
  return value->as.bytes != NULL || problem_no_memory(reading->problem);
}

static bool read_text(const ColumnType *type, Text text, Value *value,
                      const PostgresReading *reading) {
  return keep_text(text, value, reading) &&
         (!type->has_cell || cast_value(&type->cell, value, reading->arena, reading->problem));
}

static int hex_digit(char digit) {
  return digit <= '9' ? digit - '0' : digit - 'a' + 10;
}

static bool read_bytes(const ColumnType *type, Text text, Value *value,
                       const PostgresReading *reading) {
  text_take_prefix(&text, text_of("\\x"));
  char *bytes = arena_alloc(reading->arena, text.length / 2);
  if (bytes == NULL)
    return problem_no_memory(reading->problem);
  for (size_t i = 0; i < text.length / 2; i++)
    bytes[i] = (char)(hex_digit(text.bytes[2 * i]) * 16 + hex_digit(text.bytes[2 * i + 1]));
  return column_read(type, (Raw){.bytes = {bytes, text.length / 2}}, value, reading->arena,
                     reading->problem);
}

static bool read_json(Text text, Value *value, const PostgresReading *reading) {
  if (json_decode(text, false, reading->seed, reading->arena, value, reading->problem))
    return true;
  const Problem cause = *reading->problem;
  return cause.code != PROBLEM_MEMORY && keep_text(text, value, reading) &&
         problem_set(reading->problem, PROBLEM_DATA, "%s; give the type as \"text\"",
                     cause.message);
}

static bool read_by_raw(const ColumnType *type, Text text, Value *value,
                        const PostgresReading *reading) {
  Raw raw;
  if (parse_raw(type, text, &raw))
    return column_read(type, raw, value, reading->arena, reading->problem);
  if (type->has_cell)
    return read_text(type, text, value, reading);
  if (type->kind == COLUMN_DECIMAL && parse_float(text, &raw.real) && !isfinite(raw.real)) {
    *value = value_float(raw.real);
    return true;
  }
  return keep_text(text, value, reading) &&
         problem_set(reading->problem, PROBLEM_DATA, "%s %s; give the type as \"text\"",
                     text_excerpt(text).string,
                     type->kind == COLUMN_DECIMAL ? "has more digits than a number keeps"
                                                  : "is outside the years 1 to 9999");
}

/* A numeric that is declared with no scale has one for each value. */
static bool read_decimal(const ColumnType *type, Text text, Value *value,
                         const PostgresReading *reading) {
  int scale = scale_of(text);
  if (scale == type->scale)
    return read_by_raw(type, text, value, reading);
  ColumnType own = *type;
  own.scale = scale;
  return read_by_raw(&own, text, value, reading);
}

/* Arrays, as in {1,NULL,"a \"b\""} */

enum { MOST_DIMENSIONS = 6 };

static bool take_quoted(Text *rest, Text *element, const PostgresReading *reading) {
  size_t end = 0, length = 0;
  while (end < rest->length && rest->bytes[end] != '"')
    end += rest->bytes[end] == '\\' && end + 1 < rest->length ? 2 : 1;
  char *bytes = arena_alloc(reading->arena, end);
  for (size_t at = 0; bytes != NULL && at < end; at++) {
    at += rest->bytes[at] == '\\' && at + 1 < end;
    bytes[length++] = rest->bytes[at];
  }
  *element = (Text){bytes, length};
  *rest = text_after(*rest, end + (end < rest->length));
  return bytes != NULL || problem_no_memory(reading->problem);
}

static bool take_element(const ColumnType *type, Text *rest, Value *value,
                         const PostgresReading *reading) {
  Text element = {rest->bytes, 0};
  if (text_take_prefix(rest, text_of("\"")))
    return take_quoted(rest, &element, reading) && postgres_read(type, element, value, reading);
  while (element.length < rest->length && rest->bytes[element.length] != ',' &&
         rest->bytes[element.length] != '}')
    element.length++;
  *rest = text_after(*rest, element.length);
  *value = value_null();
  return text_equal(element, text_of("NULL")) || postgres_read(type, element, value, reading);
}

/* It starts after the brace. */
static bool take_array(const ColumnType *type, Text *rest, int depth, Value *value,
                       const PostgresReading *reading) {
  Buffer items = {0};
  bool is_read = true;
  while (is_read && rest->length > 0 && !text_take_prefix(rest, text_of("}"))) {
    Value item = value_null();
    is_read = depth < MOST_DIMENSIONS && text_take_prefix(rest, text_of("{"))
                  ? take_array(type, rest, depth + 1, &item, reading)
                  : take_element(type, rest, &item, reading);
    buffer_append(&items, &item, sizeof item);
    text_take_prefix(rest, text_of(","));
  }
  const Value *kept = items.failed ? NULL : arena_copy(reading->arena, items.bytes, items.length);
  *value = value_array(kept, BUFFER_COUNT(&items, Value), true);
  buffer_free(&items);
  return kept != NULL ? is_read : problem_no_memory(reading->problem);
}

static bool read_array(const ColumnType *type, Text text, Value *value,
                       const PostgresReading *reading) {
  if (text_take_prefix(&text, text_of("{")))
    return take_array(type->children, &text, 1, value, reading);
  return keep_text(text, value, reading) &&
         problem_set(reading->problem, PROBLEM_DATA,
                     "the array %s does not start at 1; in the SQL, take its slice [:]",
                     text_excerpt(text).string);
}

bool postgres_read(const ColumnType *type, Text text, Value *value,
                   const PostgresReading *reading) {
  switch (type->kind) {
  case COLUMN_TEXT:
  case COLUMN_UUID:
    return read_text(type, text, value, reading);
  case COLUMN_BINARY:
    return read_bytes(type, text, value, reading);
  case COLUMN_JSON:
    return type->has_cell ? read_text(type, text, value, reading) : read_json(text, value, reading);
  case COLUMN_DECIMAL:
    return read_decimal(type, text, value, reading);
  case COLUMN_LIST:
    return read_array(type, text, value, reading);
  case COLUMN_DATE:
    if (!type->has_cell && text.length == DATE_LENGTH)
      return keep_text(text, value, reading);
    return read_by_raw(type, text, value, reading);
  default:
    return read_by_raw(type, text, value, reading);
  }
}
