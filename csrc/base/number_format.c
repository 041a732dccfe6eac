/*
 * The texts that read back as a float fill an interval around it. Scaled by the power of ten that
 * makes it between 1 and 10 wide, the interval holds an integer, and at most one multiple of ten:
 * that multiple is the shortest text, or else the nearest integer is (Giulietti's Schubfach).
 * From about 1e-11 to 1e43 the scaling is exact in 128 bits; beyond, the C library is asked.
 */
#include "base/number.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/compiler.h"
#include "base/powers.h"

typedef struct Digits {
  uint64_t word;
  int exponent; /* of the last digit */
} Digits;

/* `word` is not 0. 1233 / 4096 is just under the logarithm of 2. */
static int count_digits(uint64_t word) {
  int guess = (64 - __builtin_clzll(word)) * 1233 >> 12;
  return guess + (word >= power_of_ten(guess));
}

/* Writes the last `count` digits of a word, and returns what is left of it. */
static uint64_t write_digits(uint64_t word, int count, char *text) {
  static const char pairs[] = "00010203040506070809101112131415161718192021222324"
                              "25262728293031323334353637383940414243444546474849"
                              "50515253545556575859606162636465666768697071727374"
                              "75767778798081828384858687888990919293949596979899";
  for (; count >= 2; count -= 2, word /= 100)
    memcpy(text + count - 2, pairs + word % 100 * 2, 2);
  if (count == 0)
    return word;
  *text = (char)('0' + word % 10);
  return word / 10;
}

size_t number_format_integer(int64_t integer, char text[NUMBER_TEXT_SIZE]) {
  size_t sign = integer < 0;
  uint64_t word = sign ? 0 - (uint64_t)integer : (uint64_t)integer;
  int count = count_digits(word | 1);
  text[0] = '-';
  write_digits(word, count, text + sign);
  return sign + (size_t)count;
}

/* word * 2^twos / 10^tens, rounded to odd, which keeps its order among the even numbers. */
static inline uint64_t scale(uint64_t word, int twos, int tens) {
  if (twos < tens) {
    Uint128 product = (Uint128)word * power_of_five(-tens);
    int shift = tens - twos;
    return (uint64_t)(product >> shift) | ((uint64_t)product << (64 - shift) != 0);
  }
  Uint128 shifted = (Uint128)word << (twos - tens);
  if (tens <= 0)
    return (uint64_t)shifted * power_of_five(-tens);
  return (uint64_t)(shifted / power_of_five(tens)) | (shifted % power_of_five(tens) != 0);
}

/* All three are in quarters, and the ends are inside the interval. */
static uint64_t shortest_between(uint64_t low, uint64_t exact, uint64_t high) {
  uint64_t below = exact / 4, round = below / 10 * 10;
  if (4 * round >= low)
    return round;
  if (4 * (round + 10) <= high)
    return round + 10;
  if (4 * below < low)
    return below + 1;
  return below + (4 * (below + 1) <= high && exact % 4 + below % 2 > 2);
}

static bool shortest_by_scaling(double size, Digits *digits) {
  const uint64_t hidden_bit = UINT64_C(1) << 52;
  uint64_t bits = 0;
  memcpy(&bits, &size, sizeof bits);
  uint64_t mantissa = bits % hidden_bit + hidden_bit;
  int twos = (int)(bits >> 52) - 1075;
  /* Under a power of two the floats lie twice as close. */
  bool lopsided = mantissa == hidden_bit;
  /* The logarithm of the interval's width: those of 2 and of 3/4, with 20 bits of fraction. */
  int tens = (twos * 315653 - (lopsided ? 131008 : 0)) >> 20;
  if (abs(tens) > POWER_OF_FIVE_MAX)
    return false;
  /* A tie reads as the even float, so only that one owns the ends. */
  uint64_t open = mantissa % 2;
  uint64_t low = scale(4 * mantissa - 2 + lopsided, twos, tens) + open;
  uint64_t high = scale(4 * mantissa + 2, twos, tens) - open;
  *digits = (Digits){shortest_between(low, scale(4 * mantissa, twos, tens), high), tens};
  return true;
}

/* Whatever the locale writes as its point is passed over. */
static Digits round_with_library(double size, int count) {
  char text[2 * NUMBER_TEXT_SIZE];
  (void)snprintf(text, sizeof text, "%.*e", count - 1, size);
  const char *mark = strrchr(text, 'e');
  uint64_t word = (uint64_t)(text[0] - '0');
  for (const char *at = mark - (count - 1); at < mark; at++)
    word = word * 10 + (uint64_t)(*at - '0');
  return (Digits){word, (int)strtol(mark + 1, NULL, 10) - (count - 1)};
}

static bool reads_as(Digits digits, double size) {
  char text[2 * NUMBER_TEXT_SIZE];
  size_t length = number_format_integer((int64_t)digits.word, text);
  text[length++] = 'e';
  text[length + number_format_integer(digits.exponent, text + length)] = '\0';
  return strtod(text, NULL) == size;
}

/* A normal float rounded to 15 digits gives back any shorter text, padded with zeros. */
static Digits shortest_with_library(double size) {
  for (int count = isnormal(size) ? 15 : 1; count < 17; count++) {
    Digits nearest = round_with_library(size, count);
    if (reads_as(nearest, size))
      return nearest;
    Digits above = {nearest.word + 1, nearest.exponent}; /* for a lopsided interval */
    if (reads_as(above, size))
      return above;
  }
  return round_with_library(size, 17);
}

static inline bool drop_zeros(Digits *digits, int count) {
  if (digits->word % power_of_ten(count) != 0)
    return false;
  digits->word /= power_of_ten(count);
  digits->exponent += count;
  return true;
}

static Digits shortest(double size) {
  Digits digits = {0};
  if (!shortest_by_scaling(size, &digits))
    digits = shortest_with_library(size);
  if (drop_zeros(&digits, 1)) {
    drop_zeros(&digits, 8);
    drop_zeros(&digits, 4);
    drop_zeros(&digits, 2);
    drop_zeros(&digits, 1);
  }
  return digits;
}

static char *write_with_point(uint64_t word, int before, int after, char *text) {
  write_digits(write_digits(word, after, text + before + 1), before, text);
  text[before] = '.';
  return text + before + 1 + after;
}

static char *write_with_exponent(uint64_t word, int count, int exponent, char *text) {
  char *at = write_with_point(word, 1, count - 1, text) - (count == 1);
  *at++ = 'e';
  *at++ = exponent < 0 ? '-' : '+';
  int width = abs(exponent) < 100 ? 2 : 3;
  write_digits((uint64_t)abs(exponent), width, at);
  return at + width;
}

static char *write_size(double size, char *text) {
  if (size == 0)
    return write_with_point(0, 1, 1, text);
  Digits digits = shortest(size);
  int count = count_digits(digits.word), before = count + digits.exponent;
  if (before < -3 || before > 16)
    return write_with_exponent(digits.word, count, before - 1, text);
  if (digits.exponent >= 0)
    return write_with_point(digits.word * power_of_ten(digits.exponent + 1), before, 1, text);
  return write_with_point(digits.word, before > 0 ? before : 1, -digits.exponent, text);
}

size_t number_format_float(double real, char text[NUMBER_TEXT_SIZE]) {
  text[0] = '-';
  return (size_t)(write_size(fabs(real), text + (signbit(real) != 0)) - text);
}
