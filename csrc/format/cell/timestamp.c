#include "format/cell/timestamp.h"

#include <math.h>

#include "base/date.h"
#include "format/cell/scalar_text.h"

/* From 1692 until 2^43 milliseconds, which is in 2248, floats are less than a microsecond apart. */
static bool has_microseconds(double milliseconds) {
  return milliseconds >= (double)calendar_day(1692, 1, 1) * SECONDS_A_DAY * 1000 &&
         milliseconds < 0x1p43;
}

bool timestamp_from_instant(Instant instant, bool counts_nano, Value *value, Problem *problem) {
  if (counts_nano) {
    Int128 count = (Int128)instant.seconds * NANOSECONDS_A_SECOND + instant.nanosecond;
    *value = value_integer((int64_t)count);
    return count == value->as.integer ||
           problem_set(problem, PROBLEM_DATA,
                       "is outside the years 1678 to 2261, which nanoseconds can count; give the "
                       "type as \"timestamp\" or \"text\"");
  }
  *value = value_integer(instant_milliseconds(instant));
  if (instant.nanosecond % NANOSECONDS_A_MILLISECOND == 0)
    return true;
  if (instant.nanosecond % 1000 != 0)
    return problem_set(
        problem, PROBLEM_DATA,
        "is finer than a microsecond; give the type as \"timestamp:ns\", or to keep "
        "only milliseconds, a format with %%f, such as \"timestamp:%%FT%%T.%%f%%z\"");
  if (!has_microseconds((double)value->as.integer))
    return problem_set(problem, PROBLEM_DATA,
                       "has microseconds, which a timestamp holds only from 1692 to 2248; give the "
                       "type as \"text\"");
  int64_t microseconds = instant.seconds * 1000000 + instant.nanosecond / 1000;
  *value = value_float((double)microseconds / 1000);
  return true;
}

static bool refuse(Value value, const char *cause, Problem *problem) {
  char text[NUMBER_TEXT_SIZE];
  size_t length = scalar_format(&value, text);
  if (length == 0)
    return problem_set(problem, PROBLEM_DATA, "%s %s", scalar_describe(value), cause);
  return problem_set(problem, PROBLEM_DATA, "%.*s %s", (int)length, text, cause);
}

bool timestamp_to_instant(Value value, bool counts_nano, Instant *instant, Problem *problem) {
  if (value.type == VALUE_INTEGER) {
    *instant = counts_nano ? instant_of_count(value.as.integer, NANOSECONDS_A_SECOND)
                           : instant_of_count(value.as.integer, 1000);
    return true;
  }
  if (counts_nano)
    return refuse(value, "is not an integer of nanoseconds", problem);
  if (value.type != VALUE_FLOAT || !isfinite(value.as.real))
    return refuse(value, "is not a number of milliseconds", problem);
  double real = value.as.real, whole = floor(real);
  if (fabs(real) > 1e15)
    return refuse(value, "is outside the years 0 to 9999", problem);
  if (real != whole && !has_microseconds(real))
    return refuse(value, "has a fraction, which a timestamp holds only from 1692 to 2248", problem);
  *instant = instant_of_count((int64_t)whole * 1000 + llround((real - whole) * 1000), 1000000);
  return true;
}

bool timestamp_to_moment(const CellType *type, Value value, Moment *moment, Problem *problem) {
  Instant instant = {0};
  return timestamp_to_instant(value, type->counts_nano, &instant, problem) &&
         (zone_moment(type->zone, instant, moment) ||
          refuse(value, "is outside the years 0 to 9999", problem));
}

bool timestamp_format(const CellType *type, Value value, Buffer *out, Problem *problem) {
  Moment moment = {0};
  if (!timestamp_to_moment(type, value, &moment, problem))
    return false;
  if (type->format.length > 0)
    date_format(type->format, &moment, out);
  else
    date_format_iso(&moment, zone_is_utc(type->zone), out);
  return true;
}

static int first_day_of(TimeUnit unit, const Moment *moment) {
  switch (unit) {
  case UNIT_WEEK:
    return moment_day(moment) - calendar_weekday(moment_day(moment));
  case UNIT_MONTH:
    return calendar_day(moment->year, moment->month, 1);
  case UNIT_QUARTER:
    return calendar_day(moment->year, moment->month - (moment->month - 1) % 3, 1);
  case UNIT_YEAR:
    return calendar_day(moment->year, 1, 1);
  default:
    return moment_day(moment);
  }
}

/* An hour that the clocks repeat is two hours; a day in which they do is one day. */
int64_t timestamp_start_of(TimeUnit unit, const Moment *moment, Zone zone) {
  int64_t local = (int64_t)first_day_of(unit, moment) * SECONDS_A_DAY, seconds = 0;
  if (unit < UNIT_DAY) {
    int clock = moment->hour * 3600 + (unit == UNIT_MINUTE ? moment->minute * 60 : 0);
    local += clock;
    if (zone_period(zone, local - moment->offset).offset == moment->offset)
      return local - moment->offset;
  }
  zone_resolve(zone, local, &seconds);
  return seconds;
}
