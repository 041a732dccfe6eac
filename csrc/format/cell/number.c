/*
 * A cell is tried with a point as its decimal mark and with a comma. Each reading that is well
 * formed gives a plain spelling, for number.h; where two differ, the user has to choose.
 */
#include "format/cell/number.h"

#include <math.h>

#include "base/decimal.h"

/* Only a spelling that is plain already may be longer than this. */
enum { LONGEST_SPELLING = 400 };

typedef struct Respelt {
  char bytes[LONGEST_SPELLING];
  size_t length;
} Respelt;

static Text respelt_text(const Respelt *respelt) {
  return (Text){respelt->bytes, respelt->length};
}

/* Moves the digits at the front of `text` to the spelling, and counts them. */
static size_t move_digits(Text *text, Respelt *plain) {
  size_t count = 0;
  for (; count < text->length && is_digit(text->bytes[count]); count++)
    plain->bytes[plain->length++] = text->bytes[count];
  *text = text_after(*text, count);
  return count;
}

/* The mark between thousands that `text` starts with; empty if none. */
static Text group_mark(Text text, char decimal) {
  static const char *const marks[] = {
      ",", ".", " ", "'", "\xC2\xA0", "\xE2\x80\xAF", "\xE2\x80\x89", "\xE2\x80\x99"};
  if (text.length == 0 || text.bytes[0] == decimal)
    return (Text){0};
  for (size_t i = 0; i < sizeof marks / sizeof *marks; i++) {
    if (text_take_prefix(&text, text_of(marks[i])))
      return text_of(marks[i]);
  }
  return (Text){0};
}

/* Groups have three digits; in India, those before the last have two: 12,34,567. */
static bool move_whole_part(Text *text, char decimal, Respelt *plain) {
  bool starts_with_zero = text->length > 0 && text->bytes[0] == '0';
  size_t first = move_digits(text, plain), middle = 0, last = 0;
  Text mark = group_mark(*text, decimal);
  if (mark.length == 0)
    return true;
  if (first == 0 || first > 3 || starts_with_zero)
    return false;
  while (text_take_prefix(text, mark)) {
    if (middle != 0 && last != middle)
      return false;
    middle = last;
    last = move_digits(text, plain);
    if (last != 3 && !(last == 2 && mark.bytes[0] == ',' && first <= 2))
      return false;
  }
  return last == 3;
}

/* False if the text is no number with this decimal mark. */
static bool respell(Text text, char decimal, Respelt *plain) {
  plain->length = 0;
  if (text.length > sizeof plain->bytes)
    return false;
  if (text_take_prefix(&text, text_of("-")) || text_take_prefix(&text, text_of("\xE2\x88\x92")))
    plain->bytes[plain->length++] = '-';
  else
    text_take_prefix(&text, text_of("+"));
  size_t sign = plain->length;
  if (!move_whole_part(&text, decimal, plain))
    return false;
  if (text_take_prefix(&text, (Text){&decimal, 1}))
    plain->bytes[plain->length++] = '.';
  move_digits(&text, plain);
  if (plain->length == sign || (text.length > 0 && (text.bytes[0] | 0x20) != 'e'))
    return false;
  memcpy(plain->bytes + plain->length, text.bytes, text.length);
  plain->length += text.length;
  double real = 0;
  return number_parse_float(respelt_text(plain), &real) != NUMBER_MALFORMED;
}

/* A whole number may have zeros after its point, as tools write it that hold it in a float. */
static Text without_zero_fraction(Text plain) {
  size_t length = plain.length;
  while (length > 0 && plain.bytes[length - 1] == '0')
    length--;
  bool has_one = length > 0 && length < plain.length && plain.bytes[length - 1] == '.';
  return has_one ? (Text){plain.bytes, length - 1} : plain;
}

static NumberStatus convert(const CellType *type, Text plain, Value *value) {
  if (type->kind == CELL_NUMBER) {
    *value = value_float(0);
    return number_parse_float(plain, &value->as.real);
  }
  *value = value_integer(0);
  if (type->kind == CELL_SCALED)
    return decimal_parse(plain, type->scale, &value->as.integer);
  return number_parse_integer(without_zero_fraction(plain), &value->as.integer);
}

static bool accept(NumberStatus status, const CellType *type, Text text, Problem *problem) {
  const char *kind = type->kind == CELL_INTEGER ? "an integer" : "a number";
  if (status == NUMBER_OK)
    return true;
  if (status != NUMBER_MALFORMED && type->kind == CELL_SCALED)
    return problem_set(problem, PROBLEM_DATA, "%s %s \"scaled:%d\"", text_excerpt(text).string,
                       status == NUMBER_TOO_FINE ? "has more decimals than" : "is too large for",
                       type->scale);
  if (status == NUMBER_OUT_OF_RANGE)
    return problem_set(problem, PROBLEM_DATA, "%s is too large for %s", text_excerpt(text).string,
                       kind);
  return problem_set(problem, PROBLEM_DATA, "%s is not %s", text_excerpt(text).string, kind);
}

static bool refuse_doubt(Text text, Text with_point, Text with_comma, Problem *problem) {
  return problem_set(
      problem, PROBLEM_USAGE,
      "%s has two readings: set decimal = \".\" for %.*s, or decimal = \",\" for %.*s",
      text_excerpt(text).string, (int)with_point.length, with_point.bytes, (int)with_comma.length,
      with_comma.bytes);
}

/* The spelling of an infinity as the writers have it, and as other tools do. */
static bool read_infinity(Text text, Value *value) {
  bool is_negative = text_take_prefix(&text, text_of("-"));
  *value = value_float(is_negative ? -HUGE_VAL : HUGE_VAL);
  return text_equal_in_any_case(text, text_of("inf")) ||
         text_equal_in_any_case(text, text_of("infinity"));
}

static bool read_written(const CellType *type, Text text, Value *value, Problem *problem) {
  Respelt with_point, with_comma;
  bool has_point = type->decimal != ',' && respell(text, '.', &with_point);
  bool has_comma = type->decimal != '.' && respell(text, ',', &with_comma);
  if (!has_point && !has_comma)
    return (type->kind == CELL_NUMBER && read_infinity(text, value)) ||
           accept(NUMBER_MALFORMED, type, text, problem);
  Text plain = respelt_text(has_point ? &with_point : &with_comma);
  NumberStatus status = convert(type, plain, value);
  if (has_point && has_comma && !text_equal(plain, respelt_text(&with_comma))) {
    /* Elsewhere 1.234 is plain; but 1.000 as an integer is more likely a thousand than one. */
    bool is_in_doubt = memchr(text.bytes, ',', text.length) != NULL || type->point_may_group ||
                       (type->kind == CELL_INTEGER && status == NUMBER_OK);
    if (is_in_doubt)
      return refuse_doubt(text, plain, respelt_text(&with_comma), problem);
  }
  return accept(status, type, text, problem);
}

/* Digits with at most a minus and a decimal mark, no zero in front, and few enough for a float. */
static bool is_short_decimal(const CellType *type, Text text) {
  enum { EXACT_DIGITS = 15 };
  text_take_prefix(&text, text_of("-"));
  size_t marks = 0;
  for (size_t i = 0; i < text.length; i++) {
    char byte = text.bytes[i];
    bool is_mark = type->decimal != 0 ? byte == type->decimal
                                      : byte == '.' || (byte == ',' && type->point_may_group);
    if (!is_digit(byte) && !(is_mark && i > 0 && i + 1 < text.length && ++marks == 1))
      return false;
  }
  return text.length - marks <= EXACT_DIGITS &&
         !(text.length > 1 && text.bytes[0] == '0' && is_digit(text.bytes[1]));
}

/* Whether the value says all that the text did, but for zeros at the end of a fraction. */
static bool keeps_text(const CellType *type, Text text, Value value) {
  char own[NUMBER_TEXT_SIZE];
  if (value.type == VALUE_INTEGER)
    return text_equal(text, (Text){own, number_format_integer(value.as.integer, own)});
  if (is_short_decimal(type, text))
    return true;
  if (isinf(value.as.real))
    return false;
  Text written = {own, number_format_float(value.as.real, own)};
  char *point = memchr(own, '.', written.length);
  if (point != NULL && type->decimal == ',')
    *point = ',';
  return text_equal(text, written);
}

/* Whether what number.h makes of the text as it stands is the only reading. */
static bool is_beyond_doubt(const CellType *type, Text text) {
  const char *point = memchr(text.bytes, '.', text.length);
  if (point == NULL || type->decimal == '.')
    return true;
  bool may_group = type->point_may_group || type->kind == CELL_INTEGER;
  return type->decimal == 0 && !(may_group && text.bytes + text.length - point > 3);
}

bool cell_read_number(const CellType *type, Text text, Value *value, Problem *problem) {
  NumberStatus status = is_beyond_doubt(type, text) ? convert(type, text, value) : NUMBER_MALFORMED;
  bool fits = status == NUMBER_MALFORMED ? read_written(type, text, value, problem)
                                         : accept(status, type, text, problem);
  if (fits && type->is_inferred && !keeps_text(type, text, *value))
    return problem_set(problem, PROBLEM_DATA, "%s would not stay as it is written",
                       text_excerpt(text).string);
  return fits;
}

Spelling cell_number_spelling(Text text) {
  enum { GROUP = sizeof ".000" - 1 };
  bool ends_in_group = text.length > GROUP && text.bytes[text.length - GROUP] == '.';
  if (!ends_in_group && memchr(text.bytes, ',', text.length) == NULL)
    return SPELLING_PLAIN;
  Respelt unused;
  if (!respell(text, ',', &unused))
    return SPELLING_PLAIN;
  return respell(text, '.', &unused) ? SPELLING_POINT_MAY_GROUP : SPELLING_COMMA;
}
