#include "format/cell/cell.h"

#include "base/date.h"
#include "base/number.h"
#include "format/cell/number.h"

static const char *const kind_names[] = {
    [CELL_TEXT] = "text",       [CELL_INTEGER] = "integer", [CELL_NUMBER] = "number",
    [CELL_BOOLEAN] = "boolean", [CELL_DATE] = "date",       [CELL_TIMESTAMP] = "timestamp",
};

static bool check_format(const CellType *type, Problem *problem) {
  Text unknown = date_find_unknown_directive(type->format);
  if (type->kind != CELL_DATE && type->kind != CELL_TIMESTAMP)
    return problem_set(problem, PROBLEM_USAGE, "only a date or a timestamp takes a format");
  if (unknown.length > 0)
    return problem_set(problem, PROBLEM_USAGE, "the format has an unknown directive, %s",
                       text_excerpt(unknown).string);
  return date_format_has_year(type->format) ||
         problem_set(problem, PROBLEM_USAGE, "the format has no year, as in \"%s:%%d/%%m/%%Y\"",
                     kind_names[type->kind]);
}

bool cell_type_parse(Text name, CellType *type, Problem *problem) {
  const char *colon = memchr(name.bytes, ':', name.length);
  Text kind = {name.bytes, colon == NULL ? name.length : (size_t)(colon - name.bytes)};
  for (size_t i = 0; i < sizeof kind_names / sizeof *kind_names; i++) {
    if (!text_equal(kind, text_of(kind_names[i])))
      continue;
    *type = (CellType){.kind = (CellKind)i};
    if (colon == NULL)
      return true;
    type->format = (Text){colon + 1, name.length - kind.length - 1};
    return check_format(type, problem);
  }
  return problem_set(problem, PROBLEM_USAGE, "unknown type %s", text_excerpt(name).string);
}

/* Of the space that starts at `bytes`, where two bytes can be read if `may_be_wide`; or 0. */
static size_t space_width(const char *bytes, bool may_be_wide) {
  if (bytes[0] == ' ' || (bytes[0] >= '\t' && bytes[0] <= '\r'))
    return 1;
  return may_be_wide && bytes[0] == '\xC2' && bytes[1] == '\xA0' ? 2 : 0;
}

Text cell_trim(Text text) {
  size_t width = 0;
  while (text.length > 0 && (width = space_width(text.bytes, text.length > 1)) > 0)
    text = text_after(text, width);
  while (text.length > 0) {
    const char *last = text.bytes + text.length - 1;
    width = text.length > 1 && space_width(last - 1, true) == 2 ? 2 : space_width(last, false);
    if (width == 0)
      break;
    text.length -= width;
  }
  return text;
}

static bool read_boolean(const CellType *type, Text text, Value *value, Problem *problem) {
  static const char *const words[] = {"false", "true", "0", "1", "no", "yes", "n", "y", "f", "t"};
  size_t count = type->is_inferred ? 2 : sizeof words / sizeof *words;
  for (size_t i = 0; i < count; i++) {
    if (text_equal_in_any_case(text, text_of(words[i]))) {
      *value = value_boolean(i % 2 == 1);
      return true;
    }
  }
  return problem_set(problem, PROBLEM_DATA, "%s is not a boolean", text_excerpt(text).string);
}

/* Dates and timestamps */

/* Shows formats with the cell's own marks, so that one of them can be pasted. */
static bool refuse_ambiguous(const CellType *type, Text text, Problem *problem) {
  const char *kind = kind_names[type->kind];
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
 * Thirteen digits are the milliseconds of 2001 to 2286, as a timestamp is written back. Any other
 * count could as well be seconds, days or a date without marks.
 */
static bool read_count(const CellType *type, Text text, Moment *moment, Problem *problem) {
  const char *kind = kind_names[type->kind];
  int64_t count = 0;
  if (number_parse_integer(text, &count) != NUMBER_OK)
    return problem_set(problem, PROBLEM_DATA, "%s is not a %s", text_excerpt(text).string, kind);
  if (count >= INT64_C(1000000000000) && count < INT64_C(10000000000000))
    return moment_from_time(count, moment);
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

static bool read_moment(const CellType *type, Text text, Moment *moment, Problem *problem) {
  if (type->format.length > 0)
    return date_parse_as(type->format, text, moment) ||
           problem_set(problem, PROBLEM_DATA, "%s is not a %s of the form %s",
                       text_excerpt(text).string, kind_names[type->kind],
                       text_excerpt(type->format).string);
  DateStatus status = date_parse(text, moment);
  if (status == DATE_AMBIGUOUS)
    return refuse_ambiguous(type, text, problem);
  if (status == DATE_TOO_FINE)
    return problem_set(problem, PROBLEM_DATA,
                       "%s is finer than a millisecond; to drop the rest, give a format with %%f, "
                       "such as \"timestamp:%%FT%%T.%%f%%z\"",
                       text_excerpt(text).string);
  return status == DATE_OK || read_count(type, text, moment, problem);
}

static bool read_timestamp(const CellType *type, Text text, Value *value, Problem *problem) {
  Moment moment = {0};
  if (!read_moment(type, text, &moment, problem))
    return false;
  *value = value_integer(moment_to_time(&moment));
  return true;
}

/* A format that has a time asks for it to be dropped; without one, only midnight is. */
static bool read_date(const CellType *type, Text text, char *room, Value *value, Problem *problem) {
  Moment moment = {0};
  if (!read_moment(type, text, &moment, problem))
    return false;
  if (type->format.length == 0 &&
      moment.hour + moment.minute + moment.second + moment.millisecond > 0)
    return problem_set(problem, PROBLEM_DATA, "%s is not a date: it has a time of day",
                       text_excerpt(text).string);
  date_write(&moment, room);
  *value = value_text((Text){room, DATE_LENGTH});
  if (text_equal(text, value_as_text(*value)))
    *value = value_text(text);
  else if (type->is_inferred)
    return problem_set(problem, PROBLEM_DATA, "%s would not stay as it is written",
                       text_excerpt(text).string);
  return true;
}

static bool read_trimmed(const CellType *type, Text text, char *room, Value *value,
                         Problem *problem) {
  switch (type->kind) {
  case CELL_BOOLEAN:
    return read_boolean(type, text, value, problem);
  case CELL_DATE:
    return read_date(type, text, room, value, problem);
  case CELL_TIMESTAMP:
    return read_timestamp(type, text, value, problem);
  default:
    return cell_read_number(type, text, value, problem);
  }
}

bool cell_read(const CellType *type, Text text, char room[CELL_ROOM], Value *value,
               Problem *problem) {
  *value = value_text(text);
  if (type->kind == CELL_TEXT)
    return true;
  *value = value_null();
  Text trimmed = cell_trim(text);
  if (trimmed.length == 0 || read_trimmed(type, trimmed, room, value, problem))
    return true;
  if (!type->is_inferred || problem->code != PROBLEM_DATA)
    return false;
  return problem_set(
      problem, PROBLEM_DATA,
      "%s; the type \"%s\" was inferred from the first rows, so set another in types",
      problem->message, kind_names[type->kind]);
}
