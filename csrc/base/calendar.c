#include "base/calendar.h"

enum { DAYS_BEFORE_1970 = 719528 }; /* since the start of year 0 */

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

int calendar_day(int year, int month, int day) {
  return days_before_year(year) + days_before_month(year, month) + day - 1 - DAYS_BEFORE_1970;
}

int calendar_weekday(int day) {
  enum { THURSDAY = 3 }; /* day 0 */
  return (day % 7 + 7 + THURSDAY) % 7;
}

int calendar_first_week(int year) {
  int fourth = calendar_day(year, 1, 4);
  return fourth - calendar_weekday(fourth);
}

int calendar_week(int day, int *year) {
  *year += (day >= calendar_first_week(*year + 1)) - (day < calendar_first_week(*year));
  return (day - calendar_first_week(*year)) / 7 + 1;
}

bool moment_is_valid(const Moment *moment) {
  int year = moment->year, month = moment->month;
  return month >= 1 && month <= 12 && moment->day >= 1 &&
         moment->day <= days_before_month(year, month + 1) - days_before_month(year, month) &&
         moment->hour < 24 && moment->minute < 60 && moment->second < 60;
}

Instant moment_to_instant(const Moment *moment) {
  int clock = (moment->hour * 60 + moment->minute) * 60 + moment->second - moment->offset;
  return (Instant){(int64_t)moment_day(moment) * SECONDS_A_DAY + clock, moment->nanosecond};
}

bool moment_from_instant(Instant instant, int offset, Moment *moment) {
  const int64_t first = (int64_t)-DAYS_BEFORE_1970 * SECONDS_A_DAY - offset;
  if (instant.seconds < first ||
      instant.seconds >= first + (int64_t)days_before_year(LAST_YEAR + 1) * SECONDS_A_DAY)
    return false;
  int days = (int)((instant.seconds - first) / SECONDS_A_DAY);
  int clock = (int)((instant.seconds - first) % SECONDS_A_DAY);
  int year = (int)((int64_t)days * 400 / DAYS_IN_400_YEARS) + 1;
  while (days_before_year(year) > days)
    year--;
  days -= days_before_year(year);
  int month = days / 32 + 1;
  month += month < 12 && days_before_month(year, month + 1) <= days;
  *moment = (Moment){.year = year,
                     .month = month,
                     .day = days - days_before_month(year, month) + 1,
                     .hour = clock / 3600,
                     .minute = clock / 60 % 60,
                     .second = clock % 60,
                     .nanosecond = instant.nanosecond,
                     .offset = offset};
  return true;
}
