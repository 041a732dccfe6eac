/*
 * The decoders' common case: a number of up to eight bytes with no sign or exponent, read in one
 * word. Eight bytes must be readable at the text's start, however short it is.
 */
#ifndef WEIR_FORMAT_CELL_SHORT_NUMBER_H
#define WEIR_FORMAT_CELL_SHORT_NUMBER_H

#include "base/text.h"
#include "base/word.h"

typedef struct ShortNumber {
  int64_t digits;
  unsigned decimals; /* how many of them follow the point */
  bool has_leading_zero;
} ShortNumber;

/* Reads the `count` lowest bytes of a word, 1 to 8. False unless all are digits. */
static inline bool short_digits(Word word, size_t count, int64_t *digits) {
  word = (word ^ WORD_OF('0')) << 8 * (WORD_BYTES - count);
  if (((word | (word + WORD_OF(0x76))) & WORD_OF(0x80)) != 0)
    return false;
  word = (word * 10 + (word >> 8)) & 0x00FF00FF00FF00FFU;
  word = (word * 100 + (word >> 16)) & 0x0000FFFF0000FFFFU;
  *digits = (uint32_t)(word * 10000 + (word >> 32));
  return true;
}

static inline bool short_integer_read(Text text, ShortNumber *number) {
  *number = (ShortNumber){.has_leading_zero = text.bytes[0] == '0' && text.length > 1};
  return text.length - 1 < WORD_BYTES &&
         short_digits(word_load(text.bytes), text.length, &number->digits);
}

/* The point, if there is one, has digits on both sides. */
static ALWAYS_INLINE bool short_decimal_read(Text text, char point, ShortNumber *number) {
  if (text.length - 1 >= WORD_BYTES)
    return false;
  Word word = word_load(text.bytes), points = word_find(word, point);
  size_t whole = points == 0 ? WORD_BYTES : word_first(points);
  if (whole >= WORD_BYTES || whole >= text.length)
    return short_integer_read(text, number);
  Word front = ((Word)1 << 8 * whole) - 1;
  number->decimals = (unsigned)(text.length - whole - 1);
  number->has_leading_zero = text.bytes[0] == '0' && whole > 1;
  return whole > 0 && number->decimals > 0 &&
         short_digits((word & front) | (word >> 8 & ~front), text.length - 1, &number->digits);
}

/* Both operands are exact, so the quotient is correctly rounded. */
static inline double short_number_as_float(ShortNumber number) {
  static const double scales[WORD_BYTES] = {1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7};
  return (double)number.digits / scales[number.decimals];
}

#endif
