#include "format/cell/write.h"

#include <stdio.h>

#include "base/date.h"
#include "base/decimal.h"
#include "batch/compare.h"
#include "format/cell/cast.h"
#include "format/cell/scalar_text.h"
#include "format/cell/time.h"
#include "format/cell/timestamp.h"

static bool set_numeral(Value *value, Text text, Arena *arena, Problem *problem) {
  text.bytes = arena_copy(arena, text.bytes, text.length);
  *value = value_text(text);
  value->type = VALUE_NUMERAL;
  return text.bytes != NULL || problem_no_memory(problem);
}

static bool write_scaled(const CellType *type, Value *value, Arena *arena, Problem *problem) {
  char text[NUMBER_TEXT_SIZE];
  Value whole = value_as_key(*value);
  if (whole.type == VALUE_INTEGER)
    return set_numeral(value, (Text){text, decimal_format(whole.as.integer, type->scale, text)},
                       arena, problem);
  Text shown =
      value->type == VALUE_TEXT ? value_as_text(*value) : (Text){text, scalar_format(value, text)};
  return problem_set(problem, PROBLEM_DATA,
                     "%s is not an integer, which \"scaled:%d\" takes; use weir.round, or for a "
                     "plain number the type \"number:%%.%df\"",
                     shown.length > 0 ? text_excerpt(shown).string : scalar_describe(*value),
                     type->scale, type->scale);
}

/* Whatever printf has for a point in the host's locale becomes one. */
static size_t print_number(const CellType *type, long double number, char text[NUMERAL_SIZE]) {
  char format[] = "%.*L?", printed[NUMERAL_SIZE];
  format[strlen("%.*L")] = type->format.bytes[type->format.length - 1];
  (void)snprintf(printed, sizeof printed, format, type->scale, number);
  size_t length = 0;
  for (const char *at = printed; *at != '\0'; at++) {
    if (is_digit(*at) || is_one_of(*at, "+-e"))
      text[length++] = *at;
    else if (length == 0 || text[length - 1] != '.')
      text[length++] = '.';
  }
  return length;
}

static size_t format_number(const CellType *type, Value number, char text[NUMERAL_SIZE]) {
  if (number.type == VALUE_INTEGER &&
      (number.as.integer >= DECIMAL_FLOAT_LIMIT || number.as.integer <= -DECIMAL_FLOAT_LIMIT))
    return print_number(type, (long double)number.as.integer, text);
  double real = number.type == VALUE_INTEGER ? (double)number.as.integer : number.as.real;
  uint64_t scaled = 0;
  if (type->format.bytes[type->format.length - 1] != 'f' ||
      !decimal_scale_exactly(real, type->scale, &scaled))
    return print_number(type, real, text);
  return decimal_format(real < 0 ? -(int64_t)scaled : (int64_t)scaled, type->scale, text);
}

/* What is not finite is left for the encoder to judge. */
static bool write_number(const CellType *type, Value *value, Arena *arena, Problem *problem) {
  char text[NUMERAL_SIZE];
  if (!value_is_number(*value) && !cast_value(type, value, arena, problem))
    return false;
  return !value_is_number(*value) || (value->type == VALUE_FLOAT && !isfinite(value->as.real)) ||
         set_numeral(value, (Text){text, format_number(type, *value, text)}, arena, problem);
}

/* A timestamp is a date if a day of the zone starts with it. */
static bool find_day(const CellType *plain, Value value, Moment *moment, Problem *problem) {
  if (value.type == VALUE_TEXT)
    return cell_read_day(plain, cell_trim(value_as_text(value)), moment, problem);
  if (!value_is_number(value))
    return scalar_refuse(value, "a date", problem);
  if (!timestamp_to_moment(plain, value, moment, problem))
    return false;
  return (moment->nanosecond == 0 &&
          timestamp_start_of(UNIT_DAY, moment, plain->zone) == moment_to_instant(moment).seconds) ||
         problem_set(problem, PROBLEM_DATA,
                     "a timestamp with a time of day is not a date; to drop that, give the type as "
                     "\"timestamp:%%F\"");
}

/* Text is first read as the type without its format. */
static bool format_time(const CellType *type, Value value, Buffer *out, Problem *problem) {
  CellType plain = *type;
  Moment moment = {0};
  plain.format = (Text){0};
  if (type->kind == CELL_TIMESTAMP)
    return (value.type != VALUE_TEXT ||
            cell_read_timestamp(&plain, cell_trim(value_as_text(value)), &value, problem)) &&
           timestamp_format(type, value, out, problem);
  if (!find_day(&plain, value, &moment, problem))
    return false;
  date_format(type->format.length > 0 ? type->format : text_of("%F"), &moment, out);
  return true;
}

static bool write_time(const CellType *type, Value *value, Arena *arena, Problem *problem) {
  if (value->type == VALUE_TEXT && cell_trim(value_as_text(*value)).length == 0) {
    *value = value_null();
    return true;
  }
  Buffer text = {.capacity = date_format_room(type->format)};
  text.bytes = arena_alloc(arena, text.capacity);
  if (text.bytes == NULL)
    return problem_no_memory(problem);
  bool is_written = format_time(type, *value, &text, problem);
  arena_trim(arena, text.bytes, text.length);
  *value = value_text(buffer_text(&text));
  return is_written;
}

bool cell_write(const CellType *type, Value *value, Arena *arena, Problem *problem) {
  if (value_is_missing(*value))
    return true;
  if (value->type == VALUE_NUMERAL)
    return problem_set(problem, PROBLEM_USAGE, "types names the column twice");
  if (type->kind == CELL_SCALED)
    return write_scaled(type, value, arena, problem);
  if (type->kind == CELL_DATE || type->kind == CELL_TIMESTAMP)
    return write_time(type, value, arena, problem);
  return type->format.length > 0 ? write_number(type, value, arena, problem)
                                 : cast_value(type, value, arena, problem);
}
