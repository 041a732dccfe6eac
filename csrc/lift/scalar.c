#include "lift/scalar.h"

#include <math.h>
#include <stdio.h>

#include "base/number.h"
#include "batch/compare.h"
#include "lift/scalar_text.h"

Value text_to_number(Text text) {
  Value number = value_integer(0);
  text = without_spaces(text);
  if (number_parse_integer(text, &number.as.integer) == NUMBER_OK)
    return number;
  number = value_float(0);
  NumberStatus status = number_parse_float(text, &number.as.real);
  if (status == NUMBER_OK)
    return number;
  bool may_be_hexadecimal = false;
  for (size_t i = 1; i < text.length && i < 3; i++)
    may_be_hexadecimal |= text.bytes[i - 1] == '0' && (text.bytes[i] | 0x20) == 'x';
  return status == NUMBER_OUT_OF_RANGE || may_be_hexadecimal ? lane_exit() : value_nil();
}

static Value copy_text(const char *bytes, size_t length, Arena *arena) {
  const char *copy = arena_copy(arena, bytes, length);
  return copy == NULL ? lane_exit() : value_text((Text){copy, length});
}

/* Up to 14 digits, the shortest text that reads back is what "%.14g" gives, and far cheaper. */
static size_t format_as_lua(double real, char text[NUMBER_TEXT_SIZE]) {
  enum { DIGITS = 14 };
  size_t length =
      fabs(real) >= 1e-4 && fabs(real) < 1e13 ? number_format_float(real, text) : SIZE_MAX;
  if (length <= DIGITS + 1)
    return length;
  length = (size_t)snprintf(text, NUMBER_TEXT_SIZE, "%.14g", real);
  if (text[strspn(text, "-0123456789")] != '\0')
    return length;
  memcpy(text + length, ".0", sizeof ".0");
  return length + strlen(".0");
}

Value value_to_text(Value value, Arena *arena) {
  char text[NUMBER_TEXT_SIZE];
  if (value.type == VALUE_INTEGER)
    return copy_text(text, number_format_integer(value.as.integer, text), arena);
  if (value.type == VALUE_FLOAT)
    return copy_text(text, format_as_lua(value.as.real, text), arena);
  return value.type == VALUE_TEXT ? value : lane_exit();
}

Value number_to_format(Value number, const char *directive, Arena *arena) {
  char text[512]; /* for the greatest float, with two digits of precision to ask for */
  int length = -1;
  if (strstr(directive, "ll") != NULL) {
    number = value_as_key(number);
    if (number.type == VALUE_INTEGER)
      length = snprintf(text, sizeof text, directive, (long long)number.as.integer);
  } else if (value_is_number(number)) {
    length = snprintf(text, sizeof text, directive,
                      number.type == VALUE_INTEGER ? (double)number.as.integer : number.as.real);
  }
  return length < 0 || (size_t)length >= sizeof text ? lane_exit()
                                                     : copy_text(text, (size_t)length, arena);
}
