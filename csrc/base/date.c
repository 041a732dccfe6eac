/* The calendar, and writing dates. date_parse.c reads them. */
#include "base/date.h"

#include "base/number.h"

const char *const date_month_names[12] = {"January",   "February", "March",    "April",
                                          "May",       "June",     "July",     "August",
                                          "September", "October",  "November", "December"};
const char *const date_day_names[7] = {"Sunday",   "Monday", "Tuesday", "Wednesday",
                                       "Thursday", "Friday", "Saturday"};

enum { LAST_YEAR = 9999, DAYS_BEFORE_1970 = 719528, DAYS_IN_400_YEARS = 146097 };
#define MILLISECONDS_A_DAY INT64_C(86400000)

static bool is_leap(int year) {
  return year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
}

/* In that year; month 13 gives the whole year. */
static int days_before_month(int year, int month) {
  static const short before[] = {0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365};
  return before[month - 1] + (month > 2 && is_leap(year));
}

/* Since the start of year 0, which is a leap year. */
static int days_before_year(int year) {
  return 365 * year + (year + 3) / 4 - (year + 99) / 100 + (year + 399) / 400;
}

static int days_before(const Moment *moment) {
  return days_before_year(moment->year) + days_before_month(moment->year, moment->month) +
         moment->day - 1;
}

bool moment_is_valid(const Moment *moment) {
  int year = moment->year, month = moment->month;
  return month >= 1 && month <= 12 && moment->day >= 1 &&
         moment->day <= days_before_month(year, month + 1) - days_before_month(year, month) &&
         moment->hour < 24 && moment->minute < 60 && moment->second < 60;
}

int64_t moment_to_time(const Moment *moment) {
  int64_t minutes = moment->hour * 60 + moment->minute - moment->offset;
  return (days_before(moment) - DAYS_BEFORE_1970) * MILLISECONDS_A_DAY +
         (minutes * 60 + moment->second) * 1000 + moment->millisecond;
}

bool moment_from_time(int64_t time, Moment *moment) {
  const int64_t first = -DAYS_BEFORE_1970 * MILLISECONDS_A_DAY;
  if (time < first || time >= first + days_before_year(LAST_YEAR + 1) * MILLISECONDS_A_DAY)
    return false;
  int days = (int)((time - first) / MILLISECONDS_A_DAY);
  int clock = (int)((time - first) % MILLISECONDS_A_DAY);
  int year = (int)((int64_t)days * 400 / DAYS_IN_400_YEARS) + 1, month = 12;
  while (days_before_year(year) > days)
    year--;
  days -= days_before_year(year);
  while (month > 1 && days_before_month(year, month) > days)
    month--;
  *moment = (Moment){.year = year,
                     .month = month,
                     .day = days - days_before_month(year, month) + 1,
                     .hour = clock / 3600000,
                     .minute = clock / 60000 % 60,
                     .second = clock / 1000 % 60,
                     .millisecond = clock % 1000};
  return true;
}

/* Formats */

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

Text date_find_unknown_directive(Text format) {
  return find_directive(format, "YymdbBaAHIMSfpzFTsQ%", false);
}

bool date_format_has_year(Text format) {
  return find_directive(format, "YyFsQ", true).length > 0;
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

static Text expand(char directive, const Moment *moment, char room[NUMBER_TEXT_SIZE]) {
  enum { SATURDAY = 6 }; /* the first day of year 0 */
  const char *month = date_month_names[moment->month - 1];
  const char *day = date_day_names[(days_before(moment) + SATURDAY) % 7];
  int64_t time = moment_to_time(moment);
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
    return (Text){month, 3};
  case 'B':
    return text_of(month);
  case 'a':
    return (Text){day, 3};
  case 'A':
    return text_of(day);
  case 'H':
    return digits_of(room, moment->hour, 2);
  case 'I':
    return digits_of(room, (moment->hour + 11) % 12 + 1, 2);
  case 'M':
    return digits_of(room, moment->minute, 2);
  case 'S':
    return digits_of(room, moment->second, 2);
  case 'f':
    return digits_of(room, moment->millisecond, 3);
  case 'p':
    return text_of(moment->hour < 12 ? "AM" : "PM");
  case 'z':
    return text_of("+0000");
  case 'F':
    date_write(moment, room);
    return (Text){room, DATE_LENGTH};
  case 'T':
    return clock_of(room, moment);
  case 's':
    return (Text){room, number_format_integer((time - moment->millisecond) / 1000, room)};
  case 'Q':
    return (Text){room, number_format_integer(time, room)};
  default:
    return text_of("%");
  }
}

static bool has_directive(Text format, char directive) {
  for (size_t at = 0; at < format.length; at++) {
    if (format.bytes[at] == '%' && format.bytes[++at] == directive)
      return true;
  }
  return false;
}

/* Before 1970, %s and %f together are one negative number: -1.500 is 1,500 ms before. */
static Text expand_before_epoch(char directive, const Moment *moment, char room[NUMBER_TEXT_SIZE]) {
  int64_t distance = -moment_to_time(moment);
  if (directive == 'f')
    return digits_of(room, (int)(distance % 1000), 3);
  if (directive != 's')
    return expand(directive, moment, room);
  return distance < 1000 ? text_of("-0")
                         : (Text){room, number_format_integer(-distance / 1000, room)};
}

void date_format(Text format, const Moment *moment, Buffer *out) {
  bool is_negative =
      moment->year < 1970 && has_directive(format, 's') && has_directive(format, 'f');
  for (size_t at = 0; at < format.length; at++) {
    char room[NUMBER_TEXT_SIZE];
    Text part = {format.bytes + at, 1};
    if (format.bytes[at] == '%')
      part = (is_negative ? expand_before_epoch : expand)(format.bytes[++at], moment, room);
    buffer_append(out, part.bytes, part.length);
  }
}
