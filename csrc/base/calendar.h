/* The Gregorian calendar, for the years 0 to 9999. Days are counted from 1970-01-01. */
#ifndef WEIR_BASE_CALENDAR_H
#define WEIR_BASE_CALENDAR_H

#include <stdbool.h>
#include <stdint.h>

enum { LAST_YEAR = 9999, DAYS_IN_400_YEARS = 146097, SECONDS_A_DAY = 86400 };
enum { NANOSECONDS_A_SECOND = 1000000000, NANOSECONDS_A_MILLISECOND = 1000000 };

/* A point in time: the seconds since 1970 in UTC, rounded down, and what is left. */
typedef struct Instant {
  int64_t seconds;
  int nanosecond;
} Instant;

/* A time as a calendar and a clock show it. */
typedef struct Moment {
  int year, month, day;
  int hour, minute, second, nanosecond;
  int offset; /* seconds east of UTC */
} Moment;

/* Rounds down. The divisor is positive. */
static inline int64_t divide_down(int64_t dividend, int64_t divisor) {
  return dividend / divisor - (dividend % divisor < 0);
}

/* Of a count of so many units a second since 1970. */
static inline Instant instant_of_count(int64_t count, int a_second) {
  int rest = (int)(count % a_second);
  return (Instant){divide_down(count, a_second),
                   (rest < 0 ? rest + a_second : rest) * (NANOSECONDS_A_SECOND / a_second)};
}

/* Rounds down. */
static inline int64_t instant_milliseconds(Instant instant) {
  return instant.seconds * 1000 + instant.nanosecond / NANOSECONDS_A_MILLISECOND;
}

/* Month 13 is the next year's first, and the day may be past the month's end. Year -1 works too. */
int calendar_day(int year, int month, int day);

/* 0 for Monday to 6 for Sunday. */
int calendar_weekday(int day);

/* The Monday of week 1, as ISO 8601 has it. */
int calendar_first_week(int year);

/* The day's week from 1, and in `*year`, which comes as the day's own, the year of that week. */
int calendar_week(int day, int *year);

static inline int moment_day(const Moment *moment) {
  return calendar_day(moment->year, moment->month, moment->day);
}

bool moment_is_valid(const Moment *moment);

/* Of a valid moment. */
Instant moment_to_instant(const Moment *moment);

/* What a clock with this offset shows. False if the year is out of range. */
bool moment_from_instant(Instant instant, int offset, Moment *moment);

#endif
