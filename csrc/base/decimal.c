#include "base/decimal.h"

#include <math.h>

const int64_t decimal_powers[GREATEST_SCALE + 1] = {
    (int64_t)1e0,  (int64_t)1e1,  (int64_t)1e2,  (int64_t)1e3,  (int64_t)1e4,
    (int64_t)1e5,  (int64_t)1e6,  (int64_t)1e7,  (int64_t)1e8,  (int64_t)1e9,
    (int64_t)1e10, (int64_t)1e11, (int64_t)1e12, (int64_t)1e13, (int64_t)1e14,
    (int64_t)1e15, (int64_t)1e16, (int64_t)1e17, (int64_t)1e18};

/* A magnitude, cut after some decimal. */
typedef struct Cut {
  Uint128 kept; /* it stops growing once it is past 64 bits */
  bool drops_any, drops_half;
} Cut;

static void keep_digit(Cut *cut, int digit) {
  if (cut->kept <= UINT64_MAX)
    cut->kept = cut->kept * 10 + (unsigned)digit;
}

/* Takes the exponent off the text. One that no text could make up for counts as 2^40. */
static int64_t take_exponent(Text *text) {
  const int64_t most = INT64_C(1) << 40;
  size_t at = 0;
  while (at < text->length && (text->bytes[at] | 0x20) != 'e')
    at++;
  if (at == text->length)
    return 0;
  Text digits = text_after(*text, at + 1);
  int64_t exponent = 0;
  text->length = at;
  if (number_parse_integer(digits, &exponent) != NUMBER_OK || exponent > most || exponent < -most)
    return digits.bytes[0] == '-' ? -most : most;
  return exponent;
}

/* Of a text that is well formed. */
static Cut cut_after(Text text, int64_t decimals) {
  text = text_after(text, !is_digit(text.bytes[0]) && text.bytes[0] != '.');
  int64_t exponent = take_exponent(&text);
  const char *point = memchr(text.bytes, '.', text.length);
  int64_t wanted =
      (point == NULL ? (int64_t)text.length : point - text.bytes) + exponent + decimals;
  Cut cut = {0};
  for (size_t i = 0; i < text.length; i++) {
    int digit = text.bytes[i] - '0';
    if (text.bytes[i] == '.')
      continue;
    if (wanted > 0)
      keep_digit(&cut, digit);
    cut.drops_half |= wanted == 0 && digit >= 5;
    cut.drops_any |= wanted <= 0 && digit > 0;
    wanted--;
  }
  for (; wanted > 0 && cut.kept > 0 && cut.kept <= UINT64_MAX; wanted--)
    keep_digit(&cut, 0);
  return cut;
}

static bool to_integer(Uint128 magnitude, bool is_negative, int64_t *integer) {
  *integer = (int64_t)(uint64_t)(is_negative ? -magnitude : magnitude);
  return magnitude <= (Uint128)INT64_MAX + is_negative;
}

NumberStatus decimal_parse(Text text, int scale, int64_t *scaled) {
  double unused = 0;
  if (number_parse_float(text, &unused) == NUMBER_MALFORMED)
    return NUMBER_MALFORMED;
  Cut cut = cut_after(text, scale);
  if (!to_integer(cut.kept, text.bytes[0] == '-', scaled))
    return NUMBER_OUT_OF_RANGE;
  return cut.drops_any ? NUMBER_TOO_FINE : NUMBER_OK;
}

size_t decimal_format(int64_t scaled, int scale, char text[NUMBER_TEXT_SIZE]) {
  char room[NUMBER_TEXT_SIZE], *end = room + sizeof room, *start = end;
  uint64_t magnitude = scaled < 0 ? -(uint64_t)scaled : (uint64_t)scaled;
  for (int written = 0; magnitude > 0 || written <= scale; written++, magnitude /= 10) {
    if (written == scale && scale > 0)
      *--start = '.';
    *--start = (char)('0' + magnitude % 10);
  }
  if (scaled < 0)
    *--start = '-';
  memcpy(text, start, (size_t)(end - start));
  return (size_t)(end - start);
}

bool decimal_scale_exactly(double real, int scale, uint64_t *scaled) {
  enum { MANTISSA_BITS = 53, MOST_DECIMALS = 6 };
  if (scale > MOST_DECIMALS || !(fabs(real) < 1e12) || (fabs(real) < 1e-12 && real != 0))
    return false;
  int exponent = 0;
  Uint128 product = (uint64_t)(frexp(fabs(real), &exponent) * 0x1p53);
  product *= (uint64_t)decimal_powers[scale];
  int shift = MANTISSA_BITS - exponent;
  Uint128 whole = product >> shift, rest = product - (whole << shift), one = (Uint128)1 << shift;
  *scaled = (uint64_t)whole + (2 * rest > one || (2 * rest == one && whole % 2 == 1));
  return true;
}

/* The shortest text of a float has at most 17 digits, so what is kept of it is an integer. */
static double round_by_text(double real, int64_t digits) {
  char text[2 * NUMBER_TEXT_SIZE];
  Cut cut = cut_after((Text){text, number_format_float(real, text)}, digits);
  if (!cut.drops_any)
    return real;
  size_t length = number_format_integer((int64_t)cut.kept + cut.drops_half, text);
  text[length++] = 'e';
  length += number_format_integer(-digits, text + length);
  double rounded = 0;
  return copysign(
      number_parse_float((Text){text, length}, &rounded) == NUMBER_OK ? rounded : HUGE_VAL, real);
}

/* The text decides only near a half. Adding zero does away with -0.0. */
double decimal_round_float(double real, int64_t digits) {
  enum { BEYOND_FLOATS = 400 };
  if (!isfinite(real) || digits > BEYOND_FLOATS)
    return real;
  if (digits >= 0 && digits <= GREATEST_SCALE) {
    double power = (double)decimal_powers[digits], scaled = real * power, nearest = round(scaled);
    if (fabs(scaled) < 1e12 && fabs(scaled - nearest) < 0.499)
      return nearest / power + 0.0;
  }
  return round_by_text(real, digits < -BEYOND_FLOATS ? -BEYOND_FLOATS : digits) + 0.0;
}

bool decimal_round_integer(int64_t integer, int64_t digits, int64_t *rounded) {
  Uint128 unit = 1, magnitude = integer < 0 ? -(uint64_t)integer : (uint64_t)integer;
  for (; digits < 0 && unit <= UINT64_MAX; digits++)
    unit *= 10;
  return to_integer((magnitude + unit / 2) / unit * unit, integer < 0, rounded);
}
