/* Reading dates. Each `take_` function moves past what it finds, and says whether it found it. */
#include "base/date.h"

#include "base/decimal.h"

enum { ALL_DIGITS = 9 }; /* of a fraction */

typedef struct Cursor {
  const char *at, *end;
  Moment moment;
  bool has_half_day, is_afternoon; /* AM or PM */
  bool is_too_fine;
  bool has_offset;
  bool may_end;                    /* nothing has to follow the part in hand */
  bool has_epoch, is_before_epoch; /* the moment came from a count since 1970 */
  size_t fraction_digits;          /* that are kept */
  int fraction;                    /* in nanoseconds */
} Cursor;

static Cursor cursor_on(Text text, size_t fraction_digits) {
  return (Cursor){text.bytes, text.bytes + text.length, .moment = {.month = 1, .day = 1},
                  .may_end = true, .fraction_digits = fraction_digits};
}

static char peek(const Cursor *cursor) {
  return (char)(cursor->at < cursor->end ? *cursor->at : '\0');
}

static bool is_letter(char byte) {
  return (byte | 0x20) >= 'a' && (byte | 0x20) <= 'z';
}

static bool take(Cursor *cursor, char byte) {
  bool found = cursor->at < cursor->end && *cursor->at == byte;
  cursor->at += found;
  return found;
}

static bool take_spaces(Cursor *cursor) {
  const char *start = cursor->at;
  while (peek(cursor) == ' ')
    cursor->at++;
  return cursor->at > start;
}

static size_t count_digits(const Cursor *cursor) {
  const char *at = cursor->at;
  while (at < cursor->end && is_digit(*at))
    at++;
  return (size_t)(at - cursor->at);
}

static ALWAYS_INLINE bool take_number(Cursor *cursor, int fewest, int most, int *number) {
  int count = 0, sum = 0;
  for (; count < most && is_digit(peek(cursor)); count++)
    sum = sum * 10 + (*cursor->at++ - '0');
  *number = sum;
  return count >= fewest;
}

/* The first `length` letters of a word, in any case. */
static ALWAYS_INLINE bool take_letters(Cursor *cursor, const char *word, size_t length) {
  if ((size_t)(cursor->end - cursor->at) < length)
    return false;
  for (size_t i = 0; i < length; i++) {
    if ((cursor->at[i] | 0x20) != (word[i] | 0x20))
      return false;
  }
  cursor->at += length;
  return true;
}

static ALWAYS_INLINE bool take_word(Cursor *cursor, const char *word) {
  return take_letters(cursor, word, strlen(word));
}

/* A name in full or in three letters. Returns its number from 1, or 0. */
static int take_name(Cursor *cursor, const char *const *names, int count) {
  for (int i = 0; i < count && is_letter(peek(cursor)); i++) {
    if (take_word(cursor, names[i]) || take_letters(cursor, names[i], 3))
      return i + 1;
  }
  return 0;
}

static bool take_month_name(Cursor *cursor) {
  enum { SEPTEMBER = 9 };
  cursor->moment.month = take_name(cursor, date_month_names, 12);
  if (cursor->moment.month == SEPTEMBER && (cursor->at[-1] | 0x20) == 'p')
    take_word(cursor, "t");
  return cursor->moment.month > 0;
}

static bool take_fraction(Cursor *cursor) {
  size_t count = count_digits(cursor), kept = 0;
  int sum = 0;
  for (; kept < count && kept < cursor->fraction_digits; kept++)
    sum = sum * 10 + (cursor->at[kept] - '0');
  for (size_t i = kept; i < count; i++)
    cursor->is_too_fine |= cursor->at[i] != '0';
  cursor->fraction = sum * (int)decimal_powers[ALL_DIGITS - kept];
  cursor->at += count;
  return count > 0;
}

static bool take_half_day(Cursor *cursor) {
  cursor->is_afternoon = take_word(cursor, "pm");
  cursor->has_half_day = cursor->is_afternoon || take_word(cursor, "am");
  return cursor->has_half_day;
}

/* Only at the end of the text, since a format may have digits of its own after an offset. */
static void take_offset_seconds(Cursor *cursor, bool has_colon, int *seconds) {
  Cursor ahead = *cursor;
  int number = 0;
  if (cursor->may_end && take(&ahead, ':') == has_colon && take_number(&ahead, 2, 2, &number) &&
      ahead.at == ahead.end) {
    cursor->at = ahead.at;
    *seconds = number;
  }
}

/* Z, UTC, +01, +0100, +01:00, GMT+1. Other names, such as IST, stand for several zones. */
static bool take_zone(Cursor *cursor) {
  cursor->has_offset = true;
  if (take_word(cursor, "z"))
    return true;
  bool is_named = take_word(cursor, "utc") || take_word(cursor, "gmt");
  bool is_west = take(cursor, '-');
  if (!is_west && !take(cursor, '+'))
    return is_named;
  int hours = 0, minutes = 0, seconds = 0;
  if (!take_number(cursor, count_digits(cursor) == 1 ? 1 : 2, 2, &hours))
    return false;
  bool has_colon = take(cursor, ':');
  if ((has_colon || is_digit(peek(cursor))) && !take_number(cursor, 2, 2, &minutes))
    return false;
  take_offset_seconds(cursor, has_colon, &seconds);
  cursor->moment.offset = ((hours * 60 + minutes) * 60 + seconds) * (is_west ? -1 : 1);
  return hours < 24 && minutes < 60 && seconds < 60;
}

/* A count since 1970 is the same in every zone, and its sign is its fraction's too. */
static bool add_fraction(const Cursor *cursor, Moment *moment) {
  if (!cursor->has_epoch) {
    moment->nanosecond = cursor->fraction;
    return true;
  }
  moment->offset = 0;
  Instant whole = moment_to_instant(moment);
  Instant sum = instant_of_count(
      whole.nanosecond + (cursor->is_before_epoch ? -cursor->fraction : cursor->fraction),
      NANOSECONDS_A_SECOND);
  sum.seconds += whole.seconds;
  return moment_from_instant(sum, 0, moment);
}

/* A leap second ends a minute that ends a day in UTC, and counts as the second after it. */
static bool pass_leap_second(Moment *moment) {
  moment->second = 59;
  if (!moment_is_valid(moment))
    return false;
  Instant next = {moment_to_instant(moment).seconds + 1, 0};
  return next.seconds % SECONDS_A_DAY == 0 && moment_from_instant(next, moment->offset, moment);
}

static bool finish(Cursor *cursor, ParsedDate *parsed) {
  Moment *moment = &parsed->moment;
  *moment = cursor->moment;
  parsed->anchor = cursor->has_epoch    ? ANCHOR_EPOCH
                   : cursor->has_offset ? ANCHOR_OFFSET
                                        : ANCHOR_NONE;
  if (cursor->has_half_day) {
    if (moment->hour < 1 || moment->hour > 12)
      return false;
    moment->hour = moment->hour % 12 + (cursor->is_afternoon ? 12 : 0);
  }
  return cursor->at == cursor->end && (moment->second != 60 || pass_leap_second(moment)) &&
         moment_is_valid(moment) && add_fraction(cursor, moment);
}

/* By a format */

static bool take_epoch(Cursor *cursor, int a_second) {
  const char *start = cursor->at;
  cursor->has_epoch = true;
  cursor->is_before_epoch = take(cursor, '-');
  cursor->at += count_digits(cursor);
  int64_t time = 0;
  return number_parse_integer((Text){start, (size_t)(cursor->at - start)}, &time) == NUMBER_OK &&
         moment_from_instant(instant_of_count(time, a_second), 0, &cursor->moment);
}

/* As POSIX has it, 69 is 1969 and 68 is 2068. */
static bool take_short_year(Cursor *cursor) {
  int *year = &cursor->moment.year;
  bool found = take_number(cursor, 2, 2, year);
  *year += *year >= 69 ? 1900 : 2000;
  return found;
}

static bool take_year_first(Cursor *cursor, char mark) {
  Moment *moment = &cursor->moment;
  return take_number(cursor, 4, 4, &moment->year) && take(cursor, mark) &&
         (take_number(cursor, 1, 2, &moment->month) || take_month_name(cursor)) &&
         take(cursor, mark) && take_number(cursor, 1, 2, &moment->day);
}

static bool take_hour_and_minute(Cursor *cursor) {
  return take_number(cursor, 1, 2, &cursor->moment.hour) && take(cursor, ':') &&
         take_number(cursor, 2, 2, &cursor->moment.minute);
}

/* A day that is given by its place in the year, or by its week. */
typedef struct Counted {
  int day, week, weekday; /* from 1; or 0 */
  int week_year;          /* or -1 */
} Counted;

static bool set_day(Moment *moment, int day) {
  Moment found = {0};
  bool is_in_range = moment_from_instant((Instant){(int64_t)day * SECONDS_A_DAY, 0}, 0, &found);
  moment->year = found.year;
  moment->month = found.month;
  moment->day = found.day;
  return is_in_range;
}

/* A day of the month goes before the others, which then only repeat it. */
static bool settle_day(Text format, const Counted *counted, Moment *moment) {
  if ((counted->day == 0 && counted->week == 0) ||
      (date_format_has(format, "dFsQ") && date_format_has(format, "YyFsQ")))
    return true;
  int year = moment->year;
  if (counted->day > 0 && date_format_has(format, "Yy"))
    return set_day(moment, calendar_day(year, 1, counted->day)) && moment->year == year;
  int monday = calendar_first_week(counted->week_year) + 7 * (counted->week - 1);
  return counted->week_year >= 0 && monday < calendar_first_week(counted->week_year + 1) &&
         set_day(moment, monday + (counted->weekday > 0 ? counted->weekday - 1 : 0));
}

static bool take_directive(Cursor *cursor, char directive, int fewest, Counted *counted) {
  Moment *moment = &cursor->moment;
  switch (directive) {
  case 'Y':
    return take_number(cursor, 4, 4, &moment->year);
  case 'y':
    return take_short_year(cursor);
  case 'm':
    return take_number(cursor, fewest, 2, &moment->month);
  case 'd':
    return take_number(cursor, fewest, 2, &moment->day);
  case 'b':
  case 'B':
    return take_month_name(cursor);
  case 'a':
  case 'A':
    counted->weekday = take_name(cursor, date_day_names, 7);
    return counted->weekday > 0;
  case 'u':
    return take_number(cursor, 1, 1, &counted->weekday) && counted->weekday > 0 &&
           counted->weekday <= 7;
  case 'j':
    return take_number(cursor, fewest == 1 ? 1 : 3, 3, &counted->day) && counted->day > 0;
  case 'V':
    return take_number(cursor, fewest, 2, &counted->week) && counted->week > 0;
  case 'G':
    return take_number(cursor, 4, 4, &counted->week_year);
  case 'H':
  case 'I':
    return take_number(cursor, fewest, 2, &moment->hour);
  case 'M':
    return take_number(cursor, fewest, 2, &moment->minute);
  case 'S':
    return take_number(cursor, fewest, 2, &moment->second);
  case 'f':
    return take_fraction(cursor);
  case 'p':
    return take_half_day(cursor);
  case 'z':
    return take_zone(cursor);
  case 'F':
    return take_year_first(cursor, '-');
  case 'T':
    return take_hour_and_minute(cursor) && take(cursor, ':') &&
           take_number(cursor, 2, 2, &moment->second);
  case 's':
    return take_epoch(cursor, 1);
  case 'Q':
    return take_epoch(cursor, 1000);
  default:
    return take(cursor, '%');
  }
}

/* A number may lack its leading zero, unless it touches another: 2026111 is two dates. */
bool date_parse_as(Text format, Text text, size_t digits, ParsedDate *parsed) {
  Cursor cursor = cursor_on(text, digits);
  Counted counted = {.week_year = -1};
  for (size_t at = 0; at < format.length; at++) {
    char byte = format.bytes[at];
    bool found = false;
    if (byte == '%') {
      bool touches = cursor.at > text.bytes && is_digit(cursor.at[-1]);
      cursor.may_end = at + 2 == format.length;
      found = take_directive(&cursor, format.bytes[++at], touches ? 2 : 1, &counted);
    } else if (byte == ' ') {
      found = take_spaces(&cursor) || (at > 0 && format.bytes[at - 1] == ' ');
    } else {
      found = take(&cursor, byte);
    }
    if (!found)
      return false;
  }
  return settle_day(format, &counted, &cursor.moment) && finish(&cursor, parsed);
}

bool date_parse_offset(Text text, int *offset) {
  Cursor cursor = cursor_on(text, 0);
  bool found = take_zone(&cursor) && cursor.at == cursor.end;
  *offset = cursor.moment.offset;
  return found;
}

/* By any spelling */

/* What people put between the parts of a date that names its month. */
static void pass_gap(Cursor *cursor) {
  (void)(take(cursor, '-') || take(cursor, '/') || take(cursor, '.'));
  take(cursor, ',');
  take_spaces(cursor);
}

static bool take_day(Cursor *cursor) {
  if (count_digits(cursor) > 2 || !take_number(cursor, 1, 2, &cursor->moment.day))
    return false;
  (void)(take_word(cursor, "st") || take_word(cursor, "nd") || take_word(cursor, "rd") ||
         take_word(cursor, "th"));
  return true;
}

/* Two digits leave open both the century and which part is the year. */
static DateStatus take_last_year(Cursor *cursor) {
  size_t count = count_digits(cursor);
  if (count == 2)
    return DATE_AMBIGUOUS;
  return count == 4 && take_number(cursor, 4, 4, &cursor->moment.year) ? DATE_OK : DATE_MALFORMED;
}

static DateStatus take_month_first(Cursor *cursor) {
  if (!take_month_name(cursor))
    return DATE_MALFORMED;
  pass_gap(cursor);
  if (!take_day(cursor))
    return DATE_MALFORMED;
  pass_gap(cursor);
  return take_last_year(cursor);
}

/* With dots the day comes first; with slashes or dashes that depends on the country. */
static DateStatus take_day_first(Cursor *cursor) {
  if (!take_day(cursor))
    return DATE_MALFORMED;
  char mark = peek(cursor);
  pass_gap(cursor);
  if (take_month_name(cursor)) {
    pass_gap(cursor);
    return take_last_year(cursor);
  }
  if ((mark != '.' && mark != '/' && mark != '-') ||
      !take_number(cursor, 1, 2, &cursor->moment.month) || !take(cursor, mark))
    return DATE_MALFORMED;
  take_spaces(cursor);
  DateStatus status = take_last_year(cursor);
  return status == DATE_OK && mark != '.' ? DATE_AMBIGUOUS : status;
}

static DateStatus take_date(Cursor *cursor) {
  Moment *moment = &cursor->moment;
  if (take_name(cursor, date_day_names, 7) > 0)
    pass_gap(cursor);
  size_t digits = count_digits(cursor);
  if (digits <= 2)
    return digits == 0 ? take_month_first(cursor) : take_day_first(cursor);
  bool found = false;
  if (digits == 8) { /* other years would be 01021012, which is as likely day first */
    found = take_number(cursor, 4, 4, &moment->year) && take_number(cursor, 2, 2, &moment->month) &&
            take_number(cursor, 2, 2, &moment->day) && moment->year >= 1300;
  } else if (digits == 4 && cursor->end - cursor->at > 4) {
    char mark = cursor->at[4];
    found = (mark == '-' || mark == '/' || mark == '.') && take_year_first(cursor, mark);
  }
  return found ? DATE_OK : DATE_MALFORMED;
}

static bool take_clock(Cursor *cursor) {
  Moment *moment = &cursor->moment;
  if (count_digits(cursor) == 6) {
    take_number(cursor, 2, 2, &moment->hour);
    take_number(cursor, 2, 2, &moment->minute);
  } else if (!take_hour_and_minute(cursor) || is_digit(peek(cursor))) {
    return false;
  } else if (!take(cursor, ':')) {
    return true;
  }
  return take_number(cursor, 2, 2, &moment->second) &&
         (!(take(cursor, '.') || take(cursor, ',')) || take_fraction(cursor));
}

static bool take_time(Cursor *cursor) {
  take(cursor, ',');
  if (!(take_spaces(cursor) || take_word(cursor, "t")) || !take_clock(cursor))
    return false;
  take_spaces(cursor);
  if (take_half_day(cursor))
    take_spaces(cursor);
  return cursor->at == cursor->end || take_zone(cursor);
}

DateStatus date_parse(Text text, ParsedDate *parsed) {
  Cursor cursor = cursor_on(text, ALL_DIGITS);
  DateStatus status = take_date(&cursor);
  if (status != DATE_OK)
    return status;
  if ((cursor.at < cursor.end && !take_time(&cursor)) || !finish(&cursor, parsed))
    return DATE_MALFORMED;
  return cursor.is_too_fine ? DATE_TOO_FINE : DATE_OK;
}
