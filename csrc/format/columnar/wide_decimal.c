#include "format/columnar/wide_decimal.h"

#include <math.h>

#include "base/decimal.h"

size_t wide_decimal_format(Int128 units, int scale, char text[WIDE_DECIMAL_TEXT_SIZE]) {
  char reversed[WIDE_DECIMAL_TEXT_SIZE];
  size_t count = 0, length = 0;
  for (Uint128 rest = units < 0 ? -(Uint128)units : (Uint128)units;
       rest > 0 || count <= (size_t)scale; rest /= 10)
    reversed[count++] = (char)('0' + (int)(rest % 10));
  if (units < 0)
    text[length++] = '-';
  while (count > 0) {
    if (count == (size_t)scale)
      text[length++] = '.';
    text[length++] = reversed[--count];
  }
  return length;
}

static bool shift_in(Int128 *units, int digit) {
  return !__builtin_mul_overflow(*units, 10, units) &&
         !__builtin_add_overflow(*units, digit, units);
}

bool wide_decimal_parse(Text text, int scale, Int128 *units) {
  enum { GREATEST_EXPONENT = 1000 };
  bool is_negative = text_take_prefix(&text, text_of("-"));
  size_t end = 0, point = SIZE_MAX;
  int64_t exponent = 0;
  for (;
       end < text.length && (is_digit(text.bytes[end]) || (text.bytes[end] == '.' && point > end));
       end++)
    point = text.bytes[end] == '.' ? end : point;
  if (end == (point < end) ||
      (end < text.length &&
       (!is_one_of(text.bytes[end], "eE") ||
        number_parse_integer(text_after(text, end + 1), &exponent) != NUMBER_OK ||
        exponent > GREATEST_EXPONENT || exponent < -GREATEST_EXPONENT)))
    return false;
  int64_t wanted = (int64_t)(point < end ? point : end) + exponent + scale;
  *units = 0;
  for (size_t i = 0; i < end; i++) {
    if (i != point && (wanted-- > 0 ? !shift_in(units, text.bytes[i] - '0') : text.bytes[i] != '0'))
      return false;
  }
  for (; wanted > 0; wanted--) {
    if (!shift_in(units, 0))
      return false;
  }
  *units = is_negative ? -*units : *units;
  return true;
}

bool wide_decimal_from_float(double real, int scale, Int128 *units) {
  char text[NUMBER_TEXT_SIZE];
  double power = scale <= GREATEST_SCALE ? (double)decimal_powers[scale] : NAN;
  double whole = nearbyint(real * power);
  if (fabs(whole) < (double)DECIMAL_FLOAT_LIMIT && whole / power == real) {
    *units = (int64_t)whole;
    return true;
  }
  return isfinite(real) &&
         wide_decimal_parse((Text){text, number_format_float(real, text)}, scale, units);
}

bool wide_decimal_to_float(Int128 units, int scale, double *real) {
  char text[WIDE_DECIMAL_TEXT_SIZE];
  Int128 back = 0;
  if (units < DECIMAL_FLOAT_LIMIT && units > -DECIMAL_FLOAT_LIMIT && scale <= GREATEST_SCALE) {
    *real = (double)(int64_t)units / (double)decimal_powers[scale];
    return true;
  }
  return number_parse_float((Text){text, wide_decimal_format(units, scale, text)}, real) ==
             NUMBER_OK &&
         wide_decimal_from_float(*real, scale, &back) && back == units;
}

bool wide_decimal_fits(Int128 units, int digits) {
  Int128 limit = 1;
  for (; digits > 0; digits -= GREATEST_SCALE)
    limit *= decimal_powers[digits < GREATEST_SCALE ? digits : GREATEST_SCALE];
  return units < limit && units > -limit;
}
