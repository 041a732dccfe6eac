/* Dates and times as text and back: Gregorian, in English, for the years 0 to 9999. */
#ifndef WEIR_BASE_DATE_H
#define WEIR_BASE_DATE_H

#include <stdint.h>

#include "base/buffer.h"

/* A time as a calendar and a clock show it. */
typedef struct Moment {
  int year, month, day;
  int hour, minute, second, millisecond;
  int offset; /* minutes east of UTC */
} Moment;

typedef enum DateStatus {
  DATE_OK,
  DATE_MALFORMED,
  DATE_AMBIGUOUS, /* the order of day, month and year is not certain */
  DATE_TOO_FINE,  /* it has digits beyond milliseconds */
} DateStatus;

enum { DATE_LENGTH = sizeof "YYYY-MM-DD" - 1 };

/* Months from January, and days from Sunday. */
extern const char *const date_month_names[12], *const date_day_names[7];

bool moment_is_valid(const Moment *moment);

/* Milliseconds since 1970 in UTC, of a valid moment. */
int64_t moment_to_time(const Moment *moment);

/* False if the year is out of range. */
bool moment_from_time(int64_t time, Moment *moment);

/* Reads any usual spelling of a date, with or without a time. */
DateStatus date_parse(Text text, Moment *moment);

/* Reads the text as a valid format has it. A part that the format lacks is the least possible. */
bool date_parse_as(Text format, Text text, Moment *moment);

/* The first `%x` of a format that is no directive; empty if the format is valid. */
Text date_find_unknown_directive(Text format);

/* Whether a valid format gives a year, which no reader could supply. */
bool date_format_has_year(Text format);

/* ISO 8601, with milliseconds only if there are any. */
static inline Text date_usual_format(const Moment *moment) {
  return text_of(moment->millisecond == 0 ? "%FT%TZ" : "%FT%T.%fZ");
}

/* A buffer with this capacity never has to grow for date_format. */
static inline size_t date_format_room(Text format) {
  enum { WIDEST_DIRECTIVE = 16 }; /* for each byte of it */
  return (format.length + 1) * WIDEST_DIRECTIVE;
}

/* Appends a moment of UTC in a valid format. */
void date_format(Text format, const Moment *moment, Buffer *out);

/* Writes YYYY-MM-DD. */
void date_write(const Moment *moment, char text[DATE_LENGTH]);

#endif
