/* The size of a sheet, and how it counts time: in days, with the time of day as their fraction. */
#ifndef WEIR_FORMAT_XLSX_GRID_H
#define WEIR_FORMAT_XLSX_GRID_H

#include <math.h>
#include <stddef.h>

#include "base/calendar.h"

enum { SHEET_ROWS = 1 << 20, SHEET_COLUMNS = 1 << 14, MILLISECONDS_A_DAY = SECONDS_A_DAY * 1000 };

/* Every integer up to this has a float of its own, and a sheet's numbers are floats. */
#define SHEET_GREATEST_INTEGER (INT64_C(1) << 53)

/* The usual count has a 29 February 1900, which never was. */
enum { SERIAL_LEAP_DAY = 60, SERIAL_OF_1970 = 25569, SERIAL_OF_1904 = 1462 };

/* To the nearest millisecond, which is all that a spreadsheet shows. False if it is no day. */
static inline bool serial_to_moment(double serial, bool counts_from_1904, Moment *moment) {
  if (fabs(serial) > 1e7)
    return false;
  int64_t count = llround(serial * MILLISECONDS_A_DAY),
          day = divide_down(count, MILLISECONDS_A_DAY);
  if (!counts_from_1904 && (day == 0 || day == SERIAL_LEAP_DAY))
    return false;
  int64_t shift = counts_from_1904 ? SERIAL_OF_1904 : day > 0 && day < SERIAL_LEAP_DAY;
  count += (shift - SERIAL_OF_1970) * MILLISECONDS_A_DAY;
  return moment_from_instant(instant_of_count(count, 1000), 0, moment);
}

/* In the usual count, for a moment of 1900 or later that has whole milliseconds. */
static inline double serial_of_moment(const Moment *moment) {
  Moment clock = *moment;
  clock.offset = 0;
  int64_t day = moment_day(moment) + SERIAL_OF_1970;
  int64_t shift = SERIAL_OF_1970 - (day <= SERIAL_LEAP_DAY);
  return (double)(instant_milliseconds(moment_to_instant(&clock)) + shift * MILLISECONDS_A_DAY) /
         MILLISECONDS_A_DAY;
}

typedef struct ColumnLetters {
  char string[4];
} ColumnLetters;

/* "A" for 0, up to "XFD". */
static inline ColumnLetters column_letters(uint32_t column) {
  ColumnLetters letters = {{0}};
  size_t length = column < 26 ? 1 : column < 27 * 26 ? 2 : 3;
  for (uint32_t rest = column + 1; length > 0; rest = (rest - 1) / 26)
    letters.string[--length] = (char)('A' + (rest - 1) % 26);
  return letters;
}

#endif
