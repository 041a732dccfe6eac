#include "pattern/byte_set.h"

#include <stddef.h>

#define WITHIN(byte, first, last) ((byte) >= (first) && (byte) <= (last))
#define IS_LOWER(byte) WITHIN(byte, 'a', 'z')
#define IS_UPPER(byte) WITHIN(byte, 'A', 'Z')
#define IS_DIGIT(byte) WITHIN(byte, '0', '9')
#define IS_GRAPHIC(byte) WITHIN(byte, '!', '~')
#define IS_LETTER(byte) (IS_LOWER(byte) || IS_UPPER(byte))
#define IS_ALPHANUMERIC(byte) (IS_LETTER(byte) || IS_DIGIT(byte))
#define IS_PUNCTUATION(byte) (IS_GRAPHIC(byte) && !IS_ALPHANUMERIC(byte))
#define IS_CONTROL(byte) ((byte) < ' ' || (byte) == 127)
#define IS_SPACE(byte) ((byte) == ' ' || WITHIN(byte, '\t', '\r'))
#define IS_HEX(byte) (IS_DIGIT(byte) || WITHIN(byte, 'a', 'f') || WITHIN(byte, 'A', 'F'))
#define IS_NUL(byte) ((byte) == 0)

/* The rows of the ASCII bytes that pass a test. */
#define BIT(is, row, bit) (is((row) + 16 * (bit)) ? 1 << (bit) : 0)
#define ROW(is, row)                                                                               \
  (BIT(is, row, 0) | BIT(is, row, 1) | BIT(is, row, 2) | BIT(is, row, 3) | BIT(is, row, 4) |       \
   BIT(is, row, 5) | BIT(is, row, 6) | BIT(is, row, 7))
#define FOUR_ROWS(is, row) ROW(is, row), ROW(is, (row) + 1), ROW(is, (row) + 2), ROW(is, (row) + 3)
#define ROWS(is) FOUR_ROWS(is, 0), FOUR_ROWS(is, 4), FOUR_ROWS(is, 8), FOUR_ROWS(is, 12)

static const struct {
  char letter;
  ByteSet set;
} classes[] = {
    {'d', {{ROWS(IS_DIGIT)}}},        {'s', {{ROWS(IS_SPACE)}}}, {'a', {{ROWS(IS_LETTER)}}},
    {'w', {{ROWS(IS_ALPHANUMERIC)}}}, {'l', {{ROWS(IS_LOWER)}}}, {'u', {{ROWS(IS_UPPER)}}},
    {'p', {{ROWS(IS_PUNCTUATION)}}},  {'x', {{ROWS(IS_HEX)}}},   {'c', {{ROWS(IS_CONTROL)}}},
    {'g', {{ROWS(IS_GRAPHIC)}}},      {'z', {{ROWS(IS_NUL)}}},
};

bool byte_set_of_class(char letter, ByteSet *set) {
  bool is_complement = IS_UPPER(letter);
  int lower = is_complement ? letter - 'A' + 'a' : letter;
  for (size_t i = 0; i < sizeof classes / sizeof *classes; i++) {
    if (classes[i].letter == lower) {
      *set = is_complement ? byte_set_complement(classes[i].set) : classes[i].set;
      return true;
    }
  }
  return false;
}
