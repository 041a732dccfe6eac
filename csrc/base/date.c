/* Writing dates. date_parse.c reads them. */
#include "base/date.h"

#include <stdlib.h>

#include "base/number.h"

const char *const date_month_names[12] = {"January",   "February", "March",    "April",
                                          "May",       "June",     "July",     "August",
                                          "September", "October",  "November", "December"};
const char *const date_day_names[7] = {"Monday", "Tuesday",  "Wednesday", "Thursday",
                                       "Friday", "Saturday", "Sunday"};

/* The first directive whose letter is, or is not, among these. */
static Text find_directive(Text format, const char *letters, bool among) {
  for (size_t at = 0; at < format.length; at++) {
    if (format.bytes[at] != '%')
      continue;
    if (++at == format.length)
      return (Text){format.bytes + at - 1, 1};
    if (is_one_of(format.bytes[at], letters) == among)
      return (Text){format.bytes + at - 1, 2};
  }
  return (Text){0};
}

bool date_check_format(Text format, Problem *problem) {
  static const char letters[] = "YymdbBaAHIMSfpzFTsQjuVG%";
  Text unknown = find_directive(format, letters, false);
  return unknown.length == 0 ||
         problem_set(problem, PROBLEM_USAGE,
                     "the format has an unknown directive, %s; after a %% comes one of %s",
                     text_excerpt(unknown).string, letters);
}

bool date_format_has(Text format, const char *letters) {
  return find_directive(format, letters, true).length > 0;
}

static void write_digits(char *text, int number, int width) {
  for (; width > 0; number /= 10)
    text[--width] = (char)('0' + number % 10);
}

void date_write(const Moment *moment, char text[DATE_LENGTH]) {
  write_digits(text, moment->year, 4);
  text[4] = text[7] = '-';
  write_digits(text + 5, moment->month, 2);
  write_digits(text + 8, moment->day, 2);
}

static Text digits_of(char *room, int number, int width) {
  write_digits(room, number, width);
  return (Text){room, (size_t)width};
}

static Text clock_of(char *room, const Moment *moment) {
  write_digits(room, moment->hour, 2);
  room[2] = room[5] = ':';
  write_digits(room + 3, moment->minute, 2);
  write_digits(room + 6, moment->second, 2);
  return (Text){room, sizeof "HH:MM:SS" - 1};
}

/* Three, six or nine digits. */
static Text fraction_of(char *room, int nanosecond) {
  if (nanosecond % 1000 != 0)
    return digits_of(room, nanosecond, 9);
  return nanosecond % NANOSECONDS_A_MILLISECOND != 0
             ? digits_of(room, nanosecond / 1000, 6)
             : digits_of(room, nanosecond / NANOSECONDS_A_MILLISECOND, 3);
}

/* It has seconds only if there are any, as in the mean time of a town. */
static Text offset_of(char *room, int offset, bool has_colons) {
  const int parts[] = {abs(offset) / 3600, abs(offset) / 60 % 60, abs(offset) % 60};
  size_t length = 0;
  room[length++] = offset < 0 ? '-' : '+';
  for (int i = 0; i < (parts[2] == 0 ? 2 : 3); i++, length += 2) {
    if (i > 0 && has_colons)
      room[length++] = ':';
    write_digits(room + length, parts[i], 2);
  }
  return (Text){room, length};
}

static Text integer_of(char *room, int64_t integer) {
  return (Text){room, number_format_integer(integer, room)};
}

static Text week_of(char directive, const Moment *moment, char *room) {
  int year = moment->year, week = calendar_week(moment_day(moment), &year);
  if (directive == 'V')
    return digits_of(room, week, 2);
  return year < 0 ? text_of("-001") : digits_of(room, year, 4);
}

static Text expand(char directive, const Moment *moment, char room[NUMBER_TEXT_SIZE]) {
  switch (directive) {
  case 'Y':
    return digits_of(room, moment->year, 4);
  case 'y':
    return digits_of(room, moment->year, 2);
  case 'm':
    return digits_of(room, moment->month, 2);
  case 'd':
    return digits_of(room, moment->day, 2);
  case 'b':
    return (Text){date_month_names[moment->month - 1], 3};
  case 'B':
    return text_of(date_month_names[moment->month - 1]);
  case 'a':
    return (Text){date_day_names[calendar_weekday(moment_day(moment))], 3};
  case 'A':
    return text_of(date_day_names[calendar_weekday(moment_day(moment))]);
  case 'j':
    return digits_of(room, moment_day(moment) - calendar_day(moment->year, 1, 0), 3);
  case 'u':
    return digits_of(room, calendar_weekday(moment_day(moment)) + 1, 1);
  case 'V':
  case 'G':
    return week_of(directive, moment, room);
  case 'H':
    return digits_of(room, moment->hour, 2);
  case 'I':
    return digits_of(room, (moment->hour + 11) % 12 + 1, 2);
  case 'M':
    return digits_of(room, moment->minute, 2);
  case 'S':
    return digits_of(room, moment->second, 2);
  case 'f':
    return fraction_of(room, moment->nanosecond);
  case 'p':
    return text_of(moment->hour < 12 ? "AM" : "PM");
  case 'z':
    return offset_of(room, moment->offset, false);
  case 'F':
    date_write(moment, room);
    return (Text){room, DATE_LENGTH};
  case 'T':
    return clock_of(room, moment);
  case 's':
    return integer_of(room, moment_to_instant(moment).seconds);
  case 'Q':
    return integer_of(room, instant_milliseconds(moment_to_instant(moment)));
  default:
    return text_of("%");
  }
}

/* Before 1970, %s and %f together are one negative number: -1.500 is 1,500 ms before. */
static Text expand_before_epoch(char directive, const Moment *moment, char room[NUMBER_TEXT_SIZE]) {
  if (directive == 'f')
    return fraction_of(room, NANOSECONDS_A_SECOND - moment->nanosecond);
  if (directive != 's')
    return expand(directive, moment, room);
  int64_t seconds = moment_to_instant(moment).seconds + 1;
  return seconds == 0 ? text_of("-0") : integer_of(room, seconds);
}

static void append(Buffer *out, Text part) {
  buffer_append(out, part.bytes, part.length);
}

void date_format(Text format, const Moment *moment, Buffer *out) {
  bool is_negative = moment->year <= 1970 && moment->nanosecond > 0 &&
                     moment_to_instant(moment).seconds < 0 && date_format_has(format, "s") &&
                     date_format_has(format, "f");
  for (size_t at = 0; at < format.length; at++) {
    char room[NUMBER_TEXT_SIZE];
    if (format.bytes[at] == '%')
      append(out, (is_negative ? expand_before_epoch : expand)(format.bytes[++at], moment, room));
    else
      buffer_append_byte(out, format.bytes[at]);
  }
}

void date_format_iso(const Moment *moment, bool is_utc, Buffer *out) {
  char room[NUMBER_TEXT_SIZE];
  date_format(text_of(moment->nanosecond == 0 ? "%FT%T" : "%FT%T.%f"), moment, out);
  append(out, is_utc ? text_of("Z") : offset_of(room, moment->offset, true));
}
