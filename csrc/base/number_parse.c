/*
 * A decimal is read as a word of digits and a power of ten. Where both are exact as floats, one
 * float operation rounds correctly. Where the power of five fits a word, 128-bit integers do.
 * The rest goes to strtod, spelt without a point, which is all that a locale can change.
 */
#include "base/number.h"

#include <math.h>
#include <stdlib.h>

#include "base/compiler.h"
#include "base/powers.h"

typedef struct Decimal {
  Text digits;      /* with the point, if there is one */
  size_t count;     /* of digits, less leading zeros wherever the word would not hold them all */
  uint64_t word;    /* the digits as an integer, if there are at most POWER_OF_TEN_MAX */
  int64_t exponent; /* of the last digit */
} Decimal;

static bool take_minus(const char **at, const char *end) {
  if (*at == end || (**at != '-' && **at != '+'))
    return false;
  return *(*at)++ == '-';
}

/* Appends the digits at `at` to a word, which may wrap, and returns their end. */
static const char *take_digits(const char *at, const char *end, uint64_t *word) {
  uint64_t sum = *word;
  for (; at < end && is_digit(*at); at++)
    sum = sum * 10 + (uint64_t)(*at - '0');
  *word = sum;
  return at;
}

static size_t leading_zeros(Text digits) {
  size_t zeros = 0;
  for (size_t i = 0; i < digits.length && (digits.bytes[i] == '0' || digits.bytes[i] == '.'); i++)
    zeros += digits.bytes[i] == '0';
  return zeros;
}

NumberStatus number_parse_integer(Text text, int64_t *integer) {
  if (text.length == 0)
    return NUMBER_MALFORMED;
  const char *at = text.bytes, *end = at + text.length;
  bool negative = take_minus(&at, end);
  uint64_t word = 0;
  if (at == end || take_digits(at, end, &word) != end)
    return NUMBER_MALFORMED;
  Text digits = {at, (size_t)(end - at)};
  if (digits.length > POWER_OF_TEN_MAX && digits.length - leading_zeros(digits) > POWER_OF_TEN_MAX)
    return NUMBER_OUT_OF_RANGE;
  if (word > (uint64_t)INT64_MAX + negative)
    return NUMBER_OUT_OF_RANGE;
  *integer = (int64_t)(negative ? 0 - word : word);
  return NUMBER_OK;
}

/* Adds what follows an `e` to the exponent. It saturates far beyond the length of any text. */
static bool read_exponent(const char *at, const char *end, int64_t *exponent) {
  bool negative = take_minus(&at, end);
  const char *first = at;
  int64_t size = 0;
  for (; at < end && is_digit(*at); at++) {
    if (size < INT64_MAX / 100)
      size = size * 10 + (*at - '0');
  }
  *exponent += negative ? -size : size;
  return at == end && at > first;
}

static bool read_decimal(const char *first, const char *end, Decimal *decimal) {
  const char *at = take_digits(first, end, &decimal->word);
  decimal->count = (size_t)(at - first);
  if (at < end && *at == '.') {
    const char *fraction = at + 1;
    at = take_digits(fraction, end, &decimal->word);
    decimal->exponent = fraction - at;
    decimal->count += (size_t)(at - fraction);
  }
  if (decimal->count == 0)
    return false;
  decimal->digits = (Text){first, (size_t)(at - first)};
  if (decimal->count > POWER_OF_TEN_MAX)
    decimal->count -= leading_zeros(decimal->digits);
  return at == end ||
         ((*at == 'e' || *at == 'E') && read_exponent(at + 1, end, &decimal->exponent));
}

static double power_of_two(int exponent) {
  uint64_t bits = (uint64_t)(exponent + 1023) << 52;
  double power = 0;
  memcpy(&power, &bits, sizeof power);
  return power;
}

/* The quotient keeps ten bits to spare, and its last says whether anything remained. */
static double divide_widely(uint64_t word, int exponent) {
  uint64_t divisor = power_of_five(exponent);
  int shift = __builtin_clzll(word) + 63 - __builtin_clzll(divisor);
  Uint128 dividend = (Uint128)word << shift;
  uint64_t quotient = (uint64_t)(dividend / divisor);
  quotient |= (Uint128)quotient * divisor != dividend;
  return (double)quotient * power_of_two(-shift - exponent);
}

static double scale_word(uint64_t word, int exponent) {
  static const double exact_powers[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                        1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                        1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
  if (word <= UINT64_C(1) << 53 && abs(exponent) <= 22) {
    double whole = (double)(int64_t)word;
    return exponent < 0 ? whole / exact_powers[-exponent] : whole * exact_powers[exponent];
  }
  if (word != 0 && exponent < 0)
    return divide_widely(word, -exponent);
  return (double)((Uint128)word * power_of_five(abs(exponent))) * power_of_two(exponent);
}

/* No midpoint of two floats has more than 768 digits, so one more can stand for all the rest. */
static double convert_with_library(const Decimal *decimal) {
  enum { KEPT = 800 };
  char text[KEPT + 1 + NUMBER_TEXT_SIZE + 1] = "0";
  size_t length = 1;
  int64_t exponent = decimal->exponent;
  for (size_t i = 0; i < decimal->digits.length; i++) {
    char digit = decimal->digits.bytes[i];
    if (digit == '.' || (digit == '0' && length == 1))
      continue;
    if (length < KEPT) {
      text[length++] = digit;
    } else {
      exponent++;
      if (digit != '0')
        text[KEPT - 1] = '1';
    }
  }
  text[length++] = 'e';
  text[length + number_format_integer(exponent, text + length)] = '\0';
  return strtod(text, NULL);
}

NumberStatus number_parse_float(Text text, double *real) {
  if (text.length == 0)
    return NUMBER_MALFORMED;
  const char *at = text.bytes, *end = at + text.length;
  bool negative = take_minus(&at, end);
  Decimal decimal = {0};
  if (!read_decimal(at, end, &decimal))
    return NUMBER_MALFORMED;
  bool everyday = decimal.count <= POWER_OF_TEN_MAX && llabs(decimal.exponent) <= POWER_OF_FIVE_MAX;
  double size =
      everyday ? scale_word(decimal.word, (int)decimal.exponent) : convert_with_library(&decimal);
  if (isinf(size))
    return NUMBER_OUT_OF_RANGE;
  *real = negative ? -size : size;
  return NUMBER_OK;
}
