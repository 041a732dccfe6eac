#include "format/cell/functions.h"

#include <math.h>

#include "base/date.h"
#include "base/decimal.h"
#include "batch/compare.h"
#include "format/cell/cell.h"
#include "format/cell/timestamp.h"

static bool refuse(const char *name, const char *expected, Value given, Problem *problem) {
  if (given.type == VALUE_TEXT)
    return problem_set(problem, PROBLEM_USAGE, "%s must be %s, not %s", name, expected,
                       text_excerpt(value_as_text(given)).string);
  return problem_set(problem, PROBLEM_USAGE, "%s must be %s, not %s", name, expected,
                     value_describe_type(given));
}

static bool check_optional_text(const char *name, Value given, Problem *problem) {
  return given.type == VALUE_NIL || given.type == VALUE_TEXT ||
         refuse(name, "a string", given, problem);
}

static bool start_type(Value zone, CellType *type, Problem *problem) {
  *type = (CellType){.kind = CELL_TIMESTAMP};
  return check_optional_text("the zone", zone, problem) &&
         (zone.type == VALUE_NIL || zone_find(value_as_text(zone), &type->zone, problem));
}

static bool read_time(const CellType *type, Value time, Moment *moment, Problem *problem) {
  if (!value_is_number(time))
    return refuse("the time", "a number of milliseconds", time, problem);
  if (timestamp_to_moment(type, time, moment, problem))
    return true;
  problem->code = PROBLEM_USAGE;
  return false;
}

size_t function_format_time_room(const Value *in) {
  return date_format_room(in[1].type == VALUE_TEXT ? value_as_text(in[1]) : (Text){0});
}

bool function_format_time(const Value *in, Buffer *out, Problem *problem) {
  CellType type;
  Moment moment = {0};
  if (!start_type(in[2], &type, problem) || !read_time(&type, in[0], &moment, problem) ||
      !check_optional_text("the format", in[1], problem))
    return false;
  if (in[1].type == VALUE_NIL)
    date_format_iso(&moment, zone_is_utc(type.zone), out);
  else if (date_check_format(value_as_text(in[1]), problem))
    date_format(value_as_text(in[1]), &moment, out);
  else
    return false;
  return true;
}

bool function_parse_time(const Value *in, Value *result, Problem *problem) {
  CellType type;
  char room[CELL_ROOM];
  if (!start_type(in[2], &type, problem) || !check_optional_text("the format", in[1], problem))
    return false;
  if (in[1].type == VALUE_TEXT &&
      !(cell_type_set_time_format(&type, value_as_text(in[1]), problem) &&
        cell_type_check_readable(&type, problem)))
    return false;
  *result = in[0];
  if (in[0].type != VALUE_TEXT)
    return in[0].type == VALUE_NULL || refuse("the text", "a string", in[0], problem);
  if (!cell_read(&type, value_as_text(in[0]), room, result, problem))
    *result = value_nil();
  return true;
}

static bool read_unit(Value name, TimeUnit *unit, Problem *problem) {
  static const char *const names[UNIT_COUNT] = {"minute", "hour",    "day", "week",
                                                "month",  "quarter", "year"};
  for (*unit = 0; name.type == VALUE_TEXT && *unit < UNIT_COUNT; ++*unit) {
    if (text_equal(value_as_text(name), text_of(names[*unit])))
      return true;
  }
  return refuse("the unit",
                "one of \"minute\", \"hour\", \"day\", \"week\", \"month\", \"quarter\", \"year\"",
                name, problem);
}

bool function_truncate_time(const Value *in, Value *result, Problem *problem) {
  CellType type;
  TimeUnit unit = UNIT_DAY;
  Moment moment = {0};
  if (!read_unit(in[1], &unit, problem) || !start_type(in[2], &type, problem) ||
      !read_time(&type, in[0], &moment, problem))
    return false;
  *result = value_integer(timestamp_start_of(unit, &moment, type.zone) * 1000);
  return true;
}

bool function_round(const Value *in, Value *result, Problem *problem) {
  Value x = in[0], digits = in[1].type == VALUE_NIL ? value_integer(0) : value_as_key(in[1]);
  if (!value_is_number(x))
    return refuse("the value", "a number", x, problem);
  if (digits.type != VALUE_INTEGER)
    return problem_set(problem, PROBLEM_USAGE, "the digits must be a whole number");
  *result = x;
  if (x.type == VALUE_INTEGER)
    return decimal_round_integer(x.as.integer, digits.as.integer, &result->as.integer) ||
           problem_set(problem, PROBLEM_OVERFLOW, "the result is too large for an integer");
  result->as.real = decimal_round_float(x.as.real, digits.as.integer);
  if (isinf(result->as.real) && !isinf(x.as.real))
    return problem_set(problem, PROBLEM_OVERFLOW, "the result is too large for a float");
  if (digits.as.integer <= 0 && fabs(result->as.real) <= 0x1p53)
    *result = value_integer((int64_t)result->as.real);
  return true;
}
