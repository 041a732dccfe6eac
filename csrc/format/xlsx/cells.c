#include "format/xlsx/cells.h"

#include <stdio.h>

#include "base/date.h"
#include "base/decimal.h"
#include "format/cell/cast.h"
#include "format/cell/scalar_text.h"
#include "format/cell/timestamp.h"
#include "format/xlsx/grid.h"

static bool is_null(const XlsxOptions *options, Value value) {
  return value.type == VALUE_TEXT && cell_is_null(options->nulls, value_as_text(value));
}

static bool keep_text(Text text, Arena *arena, Value *value, Problem *problem) {
  text.bytes = arena_copy(arena, text.bytes, text.length);
  *value = value_text(text);
  return text.bytes != NULL || problem_no_memory(problem);
}

static double as_real(Value number) {
  return number.type == VALUE_INTEGER ? (double)number.as.integer : number.as.real;
}

static bool is_time_type(const CellType *type) {
  return type != NULL && (type->kind == CELL_DATE || type->kind == CELL_TIMESTAMP);
}

/* Times */

static bool is_midnight(const Moment *moment) {
  return moment->hour + moment->minute + moment->second + moment->nanosecond == 0;
}

/* Whether a number with the look of a time is a time of day or a duration, and no day. */
static bool is_span(const XlsxOptions *options, Look look, double serial) {
  if (look == LOOK_DURATION || look == LOOK_CLOCK)
    return look == LOOK_DURATION || serial <= SERIAL_LEAP_DAY;
  return !options->counts_from_1904 && serial < 1 &&
         (serial > 0 || (serial == 0 && look != LOOK_DATE));
}

static bool refuse_serial(Value serial, Problem *problem) {
  char text[NUMBER_TEXT_SIZE];
  return problem_set(problem, PROBLEM_DATA,
                     "%.*s is the number of no day; to read it, give the type as \"number\"",
                     (int)scalar_format(&serial, text), text);
}

/* As HH:MM:SS[.fff], with any number of hours. */
static bool read_span(Arena *arena, Value *value, Problem *problem) {
  char text[NUMBER_TEXT_SIZE];
  double days = as_real(*value);
  if (fabs(days) > 1e7)
    return refuse_serial(*value, problem);
  long long count = llround(fabs(days) * MILLISECONDS_A_DAY), seconds = count / 1000;
  int length =
      snprintf(text, sizeof text, "%s%02lld:%02lld:%02lld.%03lld", days < 0 && count > 0 ? "-" : "",
               seconds / 3600, seconds / 60 % 60, seconds % 60, count % 1000);
  return keep_text((Text){text, (size_t)length - (count % 1000 == 0 ? strlen(".000") : 0)}, arena,
                   value, problem);
}

static bool refuse_moment(const Moment *moment, const char *cause, Problem *problem) {
  char text[2 * NUMBER_TEXT_SIZE];
  Buffer shown = {.bytes = text, .capacity = sizeof text};
  date_format(text_of("%F %T"), moment, &shown);
  return problem_set(problem, PROBLEM_DATA, "%.*s %s", (int)shown.length, text, cause);
}

static bool read_timestamp(const CellType *type, const ParsedDate *time, Value *value,
                           Problem *problem) {
  Instant instant = moment_to_instant(&time->moment);
  if (time->anchor == ANCHOR_NONE && !zone_is_utc(type->zone) &&
      !zone_resolve(type->zone, instant.seconds, &instant.seconds))
    return refuse_moment(
        &time->moment, "does not occur in the zone: its clocks were put forward past it", problem);
  Problem cause;
  return timestamp_from_instant(instant, type->counts_nano, value, &cause) ||
         refuse_moment(&time->moment, cause.message, problem);
}

/* A format in the type is for the column's text, but one that has a time drops it here too. */
static bool read_time(const XlsxOptions *options, const CellType *type, Look look,
                      const ParsedDate *time, Arena *arena, Value *value, Problem *problem) {
  char text[2 * NUMBER_TEXT_SIZE];
  CellType own = is_time_type(type) ? *type : (CellType){.zone = options->zone};
  if (!is_time_type(type))
    own.kind = look == LOOK_DATE && is_midnight(&time->moment) ? CELL_DATE : CELL_TIMESTAMP;
  if (own.kind == CELL_DATE) {
    if (!is_midnight(&time->moment) && !date_format_has(own.format, "HIT"))
      return refuse_moment(&time->moment,
                           "is not a date: it has a time of day; give the type as \"timestamp\"",
                           problem);
    date_write(&time->moment, text);
    return keep_text((Text){text, DATE_LENGTH}, arena, value, problem);
  }
  if (!read_timestamp(&own, time, value, problem))
    return false;
  if (type != NULL && !type->is_inferred ? type->kind != CELL_TEXT : !options->spells_out)
    return true;
  Buffer spelled = {.bytes = text, .capacity = sizeof text};
  return timestamp_format(&own, *value, &spelled, problem) &&
         keep_text(buffer_text(&spelled), arena, value, problem);
}

/* Numbers and text */

/* A spreadsheet shows 15 digits, and its arithmetic leaves noise below those. */
static bool read_noisy_scaled(const CellType *type, Value *value) {
  double scaled = value->as.real * (double)decimal_powers[type->scale], whole = round(scaled);
  if (fabs(whole) >= (double)DECIMAL_FLOAT_LIMIT / 10 || fabs(scaled - whole) > fabs(whole) * 1e-15)
    return false;
  *value = value_integer((int64_t)whole);
  return true;
}

static bool read_plain(const CellType *type, Arena *arena, Value *value, Problem *problem) {
  if (type == NULL)
    return true;
  if (!type->is_inferred)
    return (type->kind == CELL_SCALED && value->type == VALUE_FLOAT &&
            read_noisy_scaled(type, value)) ||
           cast_value(type, value, arena, problem);
  if (value->type == VALUE_TEXT && value->length == 0)
    *value = value_null();
  char text[NUMBER_TEXT_SIZE];
  return !value_is_number(*value) ||
         problem_set(problem, PROBLEM_DATA,
                     "%.*s is a plain number among dates; give the type as \"%s\" if it counts "
                     "days, or else as \"text\"",
                     (int)scalar_format(value, text), text, cell_kind_name(type->kind));
}

static bool read_number(const XlsxOptions *options, const CellType *type, Look look, Arena *arena,
                        Value *value, Problem *problem) {
  bool is_given = type != NULL && !type->is_inferred, wants_time = is_given && is_time_type(type);
  if (look == LOOK_PLAIN ? !wants_time || type->format.length > 0
                         : is_given && !wants_time && type->kind != CELL_TEXT)
    return read_plain(type, arena, value, problem);
  if (!wants_time && is_span(options, look, as_real(*value)))
    return read_span(arena, value, problem);
  ParsedDate time = {0};
  if (!serial_to_moment(as_real(*value), options->counts_from_1904, &time.moment))
    return refuse_serial(*value, problem);
  return read_time(options, type, look, &time, arena, value, problem);
}

/* The look of a time that is stored as text, by its style or else by whether it has a clock. */
static Look look_of_iso(const SheetCell *cell, Value text) {
  return cell->look == LOOK_DATE || (cell->look != LOOK_TIMESTAMP && text.length == DATE_LENGTH)
             ? LOOK_DATE
             : LOOK_TIMESTAMP;
}

bool xlsx_read_cell(const Sheet *sheet, const SheetCell *cell, const CellType *type, Arena *arena,
                    Value *value, Problem *problem) {
  const XlsxOptions *options = sheet->options;
  *value = sheet_value(sheet, cell);
  if (cell->content == CONTENT_NUMBER)
    return (type == NULL && cell->look == LOOK_PLAIN) ||
           read_number(options, type, (Look)cell->look, arena, value, problem);
  if (is_null(options, *value)) {
    *value = value_null();
    return true;
  }
  if (cell->content == CONTENT_UNCOMPUTED)
    return problem_set(
        problem, PROBLEM_DATA,
        "the formula has no stored value; open the workbook in a spreadsheet, and save it again");
  if (cell->content == CONTENT_ERROR)
    return problem_set(problem, PROBLEM_DATA,
                       "the cell has the error %s; to read it as null, list it in `null`",
                       text_excerpt(value_as_text(*value)).string);
  ParsedDate time;
  if (cell->content == CONTENT_ISO_TIME && (type == NULL || is_time_type(type)) &&
      date_parse(value_as_text(*value), &time) == DATE_OK)
    return read_time(options, type, look_of_iso(cell, *value), &time, arena, value, problem);
  return (cell->content < CONTENT_TEXT ||
          keep_text(value_as_text(*value), arena, value, problem)) &&
         read_plain(type, arena, value, problem);
}

Text xlsx_cell_as_text(const Sheet *sheet, const SheetCell *cell, Arena *arena) {
  CellType type = {.kind = CELL_TEXT};
  SheetCell plain = *cell;
  Value value = sheet_value(sheet, cell);
  Problem problem;
  if (value.type == VALUE_TEXT || cell->content == CONTENT_UNCOMPUTED)
    return value.type == VALUE_TEXT ? value_as_text(value) : text_of("=");
  plain.look = LOOK_PLAIN;
  bool is_read = xlsx_read_cell(sheet, cell, &type, arena, &value, &problem) ||
                 (problem.code != PROBLEM_MEMORY &&
                  xlsx_read_cell(sheet, &plain, &type, arena, &value, &problem));
  return is_read ? value_as_text(value) : (Text){0};
}

Evidence xlsx_cell_evidence(const Sheet *sheet, const SheetCell *cell) {
  const XlsxOptions *options = sheet->options;
  Value value = sheet_value(sheet, cell);
  Look look = (Look)cell->look;
  ParsedDate time = {0};
  if (cell->content == CONTENT_ERROR || cell->content == CONTENT_UNCOMPUTED ||
      sheet_cell_is_empty(cell) || is_null(options, value))
    return EVIDENCE_NONE;
  if (cell->content == CONTENT_ISO_TIME && date_parse(value_as_text(value), &time) == DATE_OK)
    look = look_of_iso(cell, value);
  else if (cell->content != CONTENT_NUMBER || look == LOOK_PLAIN ||
           is_span(options, look, as_real(value)))
    return EVIDENCE_OTHER;
  else if (!serial_to_moment(as_real(value), options->counts_from_1904, &time.moment))
    return EVIDENCE_NONE;
  return look == LOOK_DATE && is_midnight(&time.moment) ? EVIDENCE_DATE : EVIDENCE_TIMESTAMP;
}
