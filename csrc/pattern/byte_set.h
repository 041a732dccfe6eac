/* A set of bytes, laid out so that a vector shuffle can look up 16 bytes at once. */
#ifndef WEIR_PATTERN_BYTE_SET_H
#define WEIR_PATTERN_BYTE_SET_H

#include <stdbool.h>
#include <stdint.h>

enum { BYTE_SET_WORDS = 4 };

/* A byte's low four bits and its top bit choose the row, and the other three the bit in it. */
typedef union ByteSet {
  uint8_t rows[32];
  uint64_t words[BYTE_SET_WORDS];
} ByteSet;

static inline unsigned byte_set_row(uint8_t byte) {
  return (byte & 15U) | (byte >> 3 & 16U);
}

static inline bool byte_set_has(const ByteSet *set, char member) {
  uint8_t byte = (uint8_t)member;
  return set->rows[byte_set_row(byte)] >> (byte >> 4 & 7) & 1;
}

static inline void byte_set_add(ByteSet *set, char member) {
  uint8_t byte = (uint8_t)member;
  set->rows[byte_set_row(byte)] |= (uint8_t)(1U << (byte >> 4 & 7));
}

static inline ByteSet byte_set_of(char member) {
  ByteSet set = {0};
  byte_set_add(&set, member);
  return set;
}

static inline ByteSet byte_set_complement(ByteSet set) {
  for (int i = 0; i < BYTE_SET_WORDS; i++)
    set.words[i] = ~set.words[i];
  return set;
}

static inline ByteSet byte_set_full(void) {
  return byte_set_complement((ByteSet){0});
}

static inline ByteSet byte_set_union(ByteSet a, ByteSet b) {
  for (int i = 0; i < BYTE_SET_WORDS; i++)
    a.words[i] |= b.words[i];
  return a;
}

static inline ByteSet byte_set_intersection(ByteSet a, ByteSet b) {
  for (int i = 0; i < BYTE_SET_WORDS; i++)
    a.words[i] &= b.words[i];
  return a;
}

static inline ByteSet byte_set_difference(ByteSet a, ByteSet b) {
  return byte_set_intersection(a, byte_set_complement(b));
}

static inline bool byte_set_is_empty(ByteSet set) {
  return (set.words[0] | set.words[1] | set.words[2] | set.words[3]) == 0;
}

static inline bool byte_set_is_full(ByteSet set) {
  return byte_set_is_empty(byte_set_complement(set));
}

/* Sets `set` to the class that `%letter` names, or returns false if it names none. */
bool byte_set_of_class(char letter, ByteSet *set);

#endif
