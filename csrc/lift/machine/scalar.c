#include "lift/machine/scalar.h"

#include <math.h>
#include <stdio.h>

#include "lift/machine/scalar_text.h"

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

Value text_copy(const char *bytes, size_t length, Scope *scope) {
  char *copy = scope_alloc(scope, length);
  return copy == NULL ? lane_exit() : value_text((Text){memcpy(copy, bytes, length), length});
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

size_t number_write(Value number, char text[NUMBER_TEXT_SIZE]) {
  return number.type == VALUE_INTEGER ? number_format_integer(number.as.integer, text)
                                      : format_as_lua(number.as.real, text);
}

Value value_to_text(Value value, Scope *scope) {
  char text[NUMBER_TEXT_SIZE];
  if (value_is_number(value))
    return text_copy(text, number_write(value, text), scope);
  return value.type == VALUE_TEXT ? value : lane_exit();
}

static char *append(char *end, Text text) {
  if (text.length == 1)
    *end = *text.bytes;
  else if (text.length > 1)
    memcpy(end, text.bytes, text.length);
  return end + text.length;
}

Value text_join(const Value *values, size_t count, Text separator, Scope *scope) {
  size_t room = count * separator.length;
  for (size_t i = 0; i < count; i++) {
    if (values[i].type != VALUE_TEXT && !(value_is_number(values[i]) && scope->op->takes_text))
      return lane_exit();
    room += values[i].type == VALUE_TEXT ? values[i].length : NUMBER_TEXT_SIZE;
  }
  char *bytes = scope_pay(scope, count) ? scope_alloc(scope, room) : NULL, *end = bytes;
  if (bytes == NULL)
    return lane_exit();
  for (size_t i = 0; i < count; i++) {
    end = i > 0 ? append(end, separator) : end;
    end = values[i].type == VALUE_TEXT ? append(end, value_as_text(values[i]))
                                       : end + number_write(values[i], end);
  }
  arena_trim(scope->arena, bytes, (size_t)(end - bytes));
  return value_text((Text){bytes, (size_t)(end - bytes)});
}
