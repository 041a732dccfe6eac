/* Eight bytes at a time in an ordinary register, the first byte lowest on every machine. */
#ifndef WEIR_BASE_WORD_H
#define WEIR_BASE_WORD_H

#include <stdint.h>
#include <string.h>

typedef uint64_t Word;

enum { WORD_BYTES = sizeof(Word) };

/* A word with this byte in every place. */
#define WORD_OF(byte) ((Word)0x0101010101010101U * (unsigned char)(byte))

static inline Word word_load(const char *bytes) {
  Word word = 0;
  memcpy(&word, bytes, sizeof word);
#if __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__
  word = __builtin_bswap64(word);
#endif
  return word;
}

static inline void word_store(char *bytes, Word word) {
  word = word_load((const char *)&word);
  memcpy(bytes, &word, sizeof word);
}

/* Marks, by its top bit, each byte that equals `byte`. */
static inline Word word_find(Word word, char byte) {
  Word differs = word ^ WORD_OF(byte);
  return ~(((differs & WORD_OF(0x7F)) + WORD_OF(0x7F)) | differs) & WORD_OF(0x80);
}

/* The place of the first mark, of which there must be one. */
static inline unsigned word_first(Word marks) {
  return (unsigned)__builtin_ctzll(marks) / 8;
}

/* The marks as eight bits. */
static inline unsigned word_bits(Word marks) {
  return (unsigned)((marks >> 7) * 0x0102040810204080U >> 56);
}

#endif
