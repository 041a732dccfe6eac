#include "format/cell/time.h"

#include "base/date.h"
#include "base/decimal.h"
#include "format/cell/timestamp.h"

/* Shows formats with the cell's own marks, so that one of them can be pasted. */
static bool refuse_ambiguous(const CellType *type, Text text, Problem *problem) {
  const char *kind = cell_kind_name(type->kind);
  Text date = text;
  const char *clock = "", *colon = memchr(text.bytes, ':', text.length);
  if (colon != NULL) {
    bool has_seconds = text.bytes + text.length - colon > 3 && colon[3] == ':';
    bool has_half_day = (text.bytes[text.length - 1] | 0x20) == 'm';
    static const char *const clocks[2][2] = {{" %H:%M", " %H:%M:%S"},
                                             {" %I:%M %p", " %I:%M:%S %p"}};
    clock = clocks[has_half_day][has_seconds];
    date.length = (size_t)(colon - text.bytes);
    while (date.length > 0 && text.bytes[--date.length] != ' ')
      continue;
  }
  size_t digits = 0;
  while (digits + 1 < date.length && (unsigned)(date.bytes[date.length - 1 - digits] - '0') <= 9)
    digits++;
  char mark = (char)(date.length > 0 ? date.bytes[date.length - 1 - digits] : '/');
  char year = digits == 2 ? 'y' : 'Y';
  bool names_month = false;
  for (size_t i = 0; i < date.length; i++)
    names_month |= date.bytes[i] >= 'A';
  char month = names_month ? 'b' : 'm';
  return problem_set(problem, PROBLEM_USAGE,
                     "%s has a form with two readings: give the type as "
                     "\"%s:%%d%c%%%c%c%%%c%s\" or \"%s:%%%c%c%%d%c%%%c%s\"",
                     text_excerpt(text).string, kind, mark, month, mark, year, clock, kind, month,
                     mark, mark, year, clock);
}

/*
 * Thirteen digits are the milliseconds of 2001 to 2286, as a timestamp is written back, and
 * nineteen the nanoseconds. Any other count could as well be seconds, days or a date without marks.
 */
static bool read_own_count(const CellType *type, Text text, ParsedDate *parsed) {
  int64_t count = 0, least = decimal_powers[type->counts_nano ? 18 : 15];
  if (memchr(text.bytes, 'e', text.length) != NULL ||
      memchr(text.bytes, 'E', text.length) != NULL ||
      decimal_parse(text, type->counts_nano ? 0 : 3, &count) != NUMBER_OK || count < least ||
      count / 10 >= least)
    return false;
  parsed->anchor = ANCHOR_EPOCH;
  return moment_from_instant(
      instant_of_count(count, type->counts_nano ? NANOSECONDS_A_SECOND : 1000000), 0,
      &parsed->moment);
}

static bool refuse_malformed(const CellType *type, Text text, Problem *problem) {
  const char *kind = cell_kind_name(type->kind);
  int64_t count = 0;
  if (number_parse_integer(text, &count) != NUMBER_OK)
    return problem_set(problem, PROBLEM_DATA, "%s is not a %s", text_excerpt(text).string, kind);
  if (count >= 10000 && count < 100000)
    return problem_set(problem, PROBLEM_DATA,
                       "%s is not a %s; if it is a spreadsheet's count of days, format the column "
                       "as dates there and save it again",
                       text_excerpt(text).string, kind);
  return problem_set(problem, PROBLEM_DATA,
                     "%s is not a %s; for seconds since 1970 give the type as \"%s:%%s\", and for "
                     "milliseconds as \"%s:%%Q\"",
                     text_excerpt(text).string, kind, kind, kind);
}

static bool parse(const CellType *type, Text text, ParsedDate *parsed, Problem *problem) {
  if (type->format.length > 0)
    return date_parse_as(type->format, text, type->counts_nano ? 9 : 3, parsed) ||
           problem_set(problem, PROBLEM_DATA, "%s is not a %s of the form %s",
                       text_excerpt(text).string, cell_kind_name(type->kind),
                       text_excerpt(type->format).string);
  DateStatus status = date_parse(text, parsed);
  if (status == DATE_AMBIGUOUS)
    return refuse_ambiguous(type, text, problem);
  if (status == DATE_TOO_FINE)
    return problem_set(problem, PROBLEM_DATA,
                       "%s is finer than a nanosecond; give the type as \"text\", or to drop the "
                       "rest, a format with %%f, such as \"timestamp:ns:%%FT%%T.%%f%%z\"",
                       text_excerpt(text).string);
  return status == DATE_OK || read_own_count(type, text, parsed) ||
         refuse_malformed(type, text, problem);
}

bool cell_read_timestamp(const CellType *type, Text text, Value *value, Problem *problem) {
  ParsedDate parsed = {0};
  if (!parse(type, text, &parsed, problem))
    return false;
  Instant instant = moment_to_instant(&parsed.moment);
  if (parsed.anchor == ANCHOR_NONE && !zone_is_utc(type->zone) &&
      !zone_resolve(type->zone, instant.seconds, &instant.seconds))
    return problem_set(problem, PROBLEM_DATA,
                       "%s does not occur in the zone: its clocks were put forward past it",
                       text_excerpt(text).string);
  if (timestamp_from_instant(instant, type->counts_nano, value, problem))
    return true;
  return problem_set(problem, PROBLEM_DATA, "%s %s", text_excerpt(text).string, problem->message);
}

/* A format that has a time asks for it to be dropped; without one, only midnight is. */
static ALWAYS_INLINE bool read_day(const CellType *type, Text text, ParsedDate *parsed,
                                   Problem *problem) {
  Moment *moment = &parsed->moment;
  if (!parse(type, text, parsed, problem))
    return false;
  if (parsed->anchor == ANCHOR_EPOCH && !zone_moment(type->zone, moment_to_instant(moment), moment))
    return problem_set(problem, PROBLEM_DATA, "%s is outside the years 0 to 9999",
                       text_excerpt(text).string);
  return type->format.length > 0 ||
         moment->hour + moment->minute + moment->second + moment->nanosecond == 0 ||
         problem_set(problem, PROBLEM_DATA, "%s is not a date: it has a time of day",
                     text_excerpt(text).string);
}

bool cell_read_day(const CellType *type, Text text, Moment *moment, Problem *problem) {
  ParsedDate parsed = {0};
  bool is_read = read_day(type, text, &parsed, problem);
  *moment = parsed.moment;
  return is_read;
}

bool cell_read_date(const CellType *type, Text text, char room[CELL_ROOM], Value *value,
                    Problem *problem) {
  ParsedDate parsed = {0};
  if (!read_day(type, text, &parsed, problem))
    return false;
  date_write(&parsed.moment, room);
  *value = value_text((Text){room, DATE_LENGTH});
  if (text_equal(text, value_as_text(*value)))
    *value = value_text(text);
  else if (type->is_inferred)
    return problem_set(problem, PROBLEM_DATA, "%s would not stay as it is written",
                       text_excerpt(text).string);
  return true;
}
