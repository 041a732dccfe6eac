/* The encoders' common case: short ASCII text that needs neither quotes nor escapes. */
#ifndef WEIR_FORMAT_CELL_PLAIN_H
#define WEIR_FORMAT_CELL_PLAIN_H

#include "base/text.h"
#include "base/word.h"

/* Has a top bit set if, and only if, some byte is not plain: the lowest such byte borrows. */
static inline Word plain_flaws(Word word, Word special) {
  return word | (word - WORD_OF(' ')) | ((word ^ WORD_OF('"')) - WORD_OF(1)) |
         ((word ^ special) - WORD_OF(1));
}

/* Copies 1 to 7 bytes, and returns a word that holds each of them and no other. */
static inline Word plain_copy_short(char *to, Text text) {
  if (text.length >= sizeof(uint32_t)) {
    uint32_t front = 0, back = 0;
    memcpy(&front, text.bytes, sizeof front);
    memcpy(&back, text.bytes + text.length - sizeof back, sizeof back);
    memcpy(to, &front, sizeof front);
    memcpy(to + text.length - sizeof back, &back, sizeof back);
    return (Word)front << 32 | back;
  }
  char first = text.bytes[0], middle = text.bytes[text.length / 2];
  char last = text.bytes[text.length - 1];
  to[0] = first;
  to[text.length / 2] = middle;
  to[text.length - 1] = last;
  return WORD_OF(first) << 16 | (Word)(unsigned char)middle << 8 | (unsigned char)last;
}

/*
 * Copies the text, and says whether it is plain: ASCII with no control byte, no double quote, and
 * not the ASCII byte that fills `special`. Touches nothing past the text's length on either side.
 */
static inline bool plain_copy(char *to, Text text, Word special) {
  if (text.length == 0)
    return true;
  if (text.length < WORD_BYTES)
    return (plain_flaws(plain_copy_short(to, text), special) & WORD_OF(0x80)) == 0;
  size_t last = text.length - WORD_BYTES;
  Word flaws = 0;
  for (size_t at = 0; at < last; at += WORD_BYTES) {
    flaws |= plain_flaws(word_load(text.bytes + at), special);
    memcpy(to + at, text.bytes + at, WORD_BYTES);
  }
  flaws |= plain_flaws(word_load(text.bytes + last), special);
  memcpy(to + last, text.bytes + last, WORD_BYTES);
  return (flaws & WORD_OF(0x80)) == 0;
}

#endif
