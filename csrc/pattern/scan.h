/*
 * Scans over a subject for the bytes of a set. With SIMD they look at a window of 16 bytes at once,
 * so a short run costs no mispredicted branch. The last window is moved back to end with the
 * subject, and a subject shorter than a window is copied.
 */
#ifndef WEIR_PATTERN_SCAN_H
#define WEIR_PATTERN_SCAN_H

#include "base/compiler.h"
#include "base/simd_vector.h"
#include "base/text.h"
#include "base/word.h"
#include "pattern/byte_set.h"

enum { WINDOW = SIMD_BYTES };

typedef struct Scanner {
  const char *bytes;
  size_t length;
  size_t last_window; /* where it starts */
  int64_t fuel;       /* may go below 0: whoever scans checks it */
  bool uses_simd;     /* a constant wherever the scans are inlined */
} Scanner;

#if SIMD_IS_BUILT

static inline Word load_four(const char *bytes) {
  uint32_t four = 0;
  memcpy(&four, bytes, sizeof four);
  return four;
}

/* Text shorter than a window, with zeros after it. */
SIMD static inline SimdVector window_of_short(Text text) {
  const char *bytes = text.bytes;
  size_t length = text.length;
  Word low = 0;
  Word high = 0;
  if (length >= WORD_BYTES) {
    low = word_load(bytes);
    high = word_load(bytes + length - WORD_BYTES) >> 8 >> 8 * (WINDOW - 1 - length);
  } else if (length >= 4) {
    low = load_four(bytes) | load_four(bytes + length - 4) << 8 * (length - 4);
  } else if (length > 0) {
    low = (Word)(uint8_t)bytes[0] | (Word)(uint8_t)bytes[length / 2] << 8 * (length / 2) |
          (Word)(uint8_t)bytes[length - 1] << 8 * (length - 1);
  }
  return simd_of_words(low, high);
}

/* A bit for each byte of the window that is not in the set. */
SIMD static inline uint32_t window_outsiders(const char *bytes, const ByteSet *set) {
  const Word each_bit = 0x8040201008040201U;
  SimdVector window = simd_load(bytes);
  SimdVector rows = simd_look_up_low(simd_load(set->rows), window) |
                    simd_look_up_low(simd_load(set->rows + WINDOW), window ^ 0x80);
  SimdVector bits = simd_look_up(simd_of_words(each_bit, each_bit), window >> 4);
  return simd_mask((SimdVector)((rows & bits) == 0));
}

/* `spare` must last as long as the scanner. */
SIMD static inline Scanner scanner_for_simd(Text subject, SimdVector *spare, int64_t fuel) {
  if (subject.length >= WINDOW)
    return (Scanner){subject.bytes, subject.length, subject.length - WINDOW, fuel, true};
  *spare = window_of_short(subject);
  return (Scanner){(const char *)spare, subject.length, 0, fuel, true};
}

SIMD static inline size_t scan_forward_simd(Scanner *scanner, const ByteSet *set, size_t at) {
  for (; at < scanner->last_window; at += WINDOW, scanner->fuel--) {
    uint32_t stops = window_outsiders(scanner->bytes + at, set);
    if (stops != 0)
      return at + (size_t)__builtin_ctz(stops);
  }
  size_t start = scanner->last_window;
  uint32_t stops = window_outsiders(scanner->bytes + start, set);
  return at + (size_t)__builtin_ctz((stops | 1U << (scanner->length - start)) >> (at - start));
}

SIMD static inline size_t scan_back_simd(Scanner *scanner, const ByteSet *set, size_t at,
                                         size_t floor) {
  for (;; scanner->fuel--) {
    size_t start = at > WINDOW ? at - WINDOW : 0;
    uint32_t stops = window_outsiders(scanner->bytes + start, set);
    stops &= (1U << (at - start)) - 1;
    at = start + 31 - (size_t)__builtin_clz(stops << 1 | 1);
    if (stops != 0 || start <= floor)
      return at > floor ? at : floor;
  }
}

/* Passes whole windows of places at which the literal's first or last byte is wrong. */
SIMD static inline size_t scan_for_literal_simd(Scanner *scanner, Text literal, size_t at) {
  size_t last = literal.length - 1;
  uint8_t first_byte = (uint8_t)literal.bytes[0];
  uint8_t last_byte = (uint8_t)literal.bytes[last];
  for (; at + last < scanner->last_window; at += WINDOW, scanner->fuel--) {
    const char *window = scanner->bytes + at;
    uint32_t places = simd_mask(
        (SimdVector)((simd_load(window) == first_byte) & (simd_load(window + last) == last_byte)));
    if (places != 0)
      return at + (size_t)__builtin_ctz(places);
  }
  return at;
}

#endif

static inline Scanner scanner_portable(Text subject, int64_t fuel) {
  return (Scanner){subject.length > 0 ? subject.bytes : "", subject.length, 0, fuel, false};
}

static ALWAYS_INLINE bool scan_has(const Scanner *scanner, const ByteSet *set, size_t at) {
  return at < scanner->length && byte_set_has(set, scanner->bytes[at]);
}

/* The end of the run of the set's bytes that starts at `at`. */
static ALWAYS_INLINE size_t scan_forward(Scanner *scanner, const ByteSet *set, size_t at) {
#if SIMD_IS_BUILT
  if (scanner->uses_simd)
    return scan_forward_simd(scanner, set, at);
#endif
  size_t end = at;
  while (scan_has(scanner, set, end))
    end++;
  scanner->fuel -= (int64_t)((end - at) / WINDOW);
  return end;
}

/* The start of the run of the set's bytes that ends at `at`, or `floor` if that is later. */
static ALWAYS_INLINE size_t scan_back(Scanner *scanner, const ByteSet *set, size_t at,
                                      size_t floor) {
#if SIMD_IS_BUILT
  if (scanner->uses_simd)
    return scan_back_simd(scanner, set, at, floor);
#endif
  size_t start = at;
  while (start > floor && byte_set_has(set, scanner->bytes[start - 1]))
    start--;
  scanner->fuel -= (int64_t)((at - start) / WINDOW);
  return start;
}

/* A place from `at` on, before which the literal does not occur. The literal is not empty. */
static ALWAYS_INLINE size_t scan_for_literal(Scanner *scanner, Text literal, size_t at) {
#if SIMD_IS_BUILT
  if (scanner->uses_simd)
    return scan_for_literal_simd(scanner, literal, at);
#endif
  const char *found = memchr(scanner->bytes + at, literal.bytes[0], scanner->length - at);
  size_t place = found != NULL ? (size_t)(found - scanner->bytes) : scanner->length;
  scanner->fuel -= (int64_t)((place - at) / WINDOW);
  return place;
}

#endif
