/* Dates and times as text and back, in English. */
#ifndef WEIR_BASE_DATE_H
#define WEIR_BASE_DATE_H

#include "base/buffer.h"
#include "base/calendar.h"
#include "base/problem.h"

/* What a text says of where on earth its moment is. */
typedef enum Anchor {
  ANCHOR_NONE,
  ANCHOR_OFFSET,
  ANCHOR_EPOCH, /* it is a count since 1970, and the moment is UTC's */
} Anchor;

typedef struct ParsedDate {
  Moment moment;
  Anchor anchor;
} ParsedDate;

typedef enum DateStatus {
  DATE_OK,
  DATE_MALFORMED,
  DATE_AMBIGUOUS, /* the order of day, month and year is not certain */
  DATE_TOO_FINE,  /* it has digits beyond nanoseconds */
} DateStatus;

enum { DATE_LENGTH = sizeof "YYYY-MM-DD" - 1 };

/* Months from January, and days from Monday. */
extern const char *const date_month_names[12], *const date_day_names[7];

/* Reads any usual spelling of a date, with or without a time. */
DateStatus date_parse(Text text, ParsedDate *parsed);

/*
 * Reads the text as a valid format has it. A part that the format lacks is the least possible. Of a
 * fraction it keeps `digits`, at most 9.
 */
bool date_parse_as(Text format, Text text, size_t digits, ParsedDate *parsed);

/* Reads an offset alone, such as Z, +01:00 or UTC-3, as seconds east. */
bool date_parse_offset(Text text, int *offset);

/* Whether each `%x` of a format is a directive. */
bool date_check_format(Text format, Problem *problem);

/* Whether a valid format has any of these directives. */
bool date_format_has(Text format, const char *letters);

/* A buffer with this capacity never has to grow for date_format, or for date_format_iso. */
static inline size_t date_format_room(Text format) {
  enum { WIDEST_DIRECTIVE = 8, WIDEST_ISO = 40 }; /* the first for each byte of it */
  return format.length * WIDEST_DIRECTIVE + WIDEST_ISO;
}

/* Appends a moment in a valid format. */
void date_format(Text format, const Moment *moment, Buffer *out);

/* Appends ISO 8601, with a fraction only if there is one. It ends in Z, or else in the offset. */
void date_format_iso(const Moment *moment, bool is_utc, Buffer *out);

/* Writes YYYY-MM-DD. */
void date_write(const Moment *moment, char text[DATE_LENGTH]);

#endif
