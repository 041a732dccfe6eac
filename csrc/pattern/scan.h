/*
 * Scans over a subject for the bytes of a set. With AVX2 they look at a window of 16 bytes at once,
 * so a short run costs no mispredicted branch. The last window is moved back to end with the
 * subject, and a subject shorter than a window is copied.
 */
#ifndef WEIR_PATTERN_SCAN_H
#define WEIR_PATTERN_SCAN_H

#include "base/compiler.h"
#include "base/simd.h"
#include "base/text.h"
#include "base/word.h"
#include "pattern/byte_set.h"

enum { WINDOW = 16 };

typedef struct Scanner {
  const char *bytes;
  size_t length;
  size_t last_window; /* where it starts */
  int64_t fuel;       /* may go below 0: whoever scans checks it */
  bool uses_avx2;     /* a constant wherever the scans are inlined */
} Scanner;

#if SIMD_HAS_AVX2

static inline Word load_four(const char *bytes) {
  uint32_t four = 0;
  memcpy(&four, bytes, sizeof four);
  return four;
}

/* Text shorter than a window, with zeros after it. */
SIMD_AVX2 static inline __m128i window_of_short(Text text) {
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
  return _mm_set_epi64x((int64_t)high, (int64_t)low);
}

SIMD_AVX2 static inline __m128i window_load(const void *bytes) {
  return _mm_loadu_si128(bytes);
}

/* A bit for each byte of the window that is not in the set. */
SIMD_AVX2 static inline uint32_t window_outsiders(__m128i window, const ByteSet *set) {
  __m128i flipped = _mm_xor_si128(window, _mm_set1_epi8(-128));
  __m128i rows = _mm_or_si128(_mm_shuffle_epi8(window_load(set->rows), window),
                              _mm_shuffle_epi8(window_load(set->rows + WINDOW), flipped));
  __m128i bit_numbers = _mm_and_si128(_mm_srli_epi16(window, 4), _mm_set1_epi8(7));
  __m128i bits = _mm_shuffle_epi8(_mm_set1_epi64x((int64_t)0x8040201008040201U), bit_numbers);
  return (uint32_t)_mm_movemask_epi8(
      _mm_cmpeq_epi8(_mm_and_si128(rows, bits), _mm_setzero_si128()));
}

/* `spare` must last as long as the scanner. */
SIMD_AVX2 static inline Scanner scanner_for_avx2(Text subject, __m128i *spare, int64_t fuel) {
  if (subject.length >= WINDOW)
    return (Scanner){subject.bytes, subject.length, subject.length - WINDOW, fuel, true};
  *spare = window_of_short(subject);
  return (Scanner){(const char *)spare, subject.length, 0, fuel, true};
}

SIMD_AVX2 static inline size_t scan_forward_avx2(Scanner *scanner, const ByteSet *set, size_t at) {
  for (; at < scanner->last_window; at += WINDOW, scanner->fuel--) {
    uint32_t stops = window_outsiders(window_load(scanner->bytes + at), set);
    if (stops != 0)
      return at + _tzcnt_u32(stops);
  }
  size_t start = scanner->last_window;
  uint32_t stops = window_outsiders(window_load(scanner->bytes + start), set);
  return at + _tzcnt_u32((stops | 1U << (scanner->length - start)) >> (at - start));
}

SIMD_AVX2 static inline size_t scan_back_avx2(Scanner *scanner, const ByteSet *set, size_t at,
                                              size_t floor) {
  for (;; scanner->fuel--) {
    size_t start = at > WINDOW ? at - WINDOW : 0;
    uint32_t stops = window_outsiders(window_load(scanner->bytes + start), set);
    stops = _bzhi_u32(stops, (uint32_t)(at - start));
    at = start + 31 - (size_t)__builtin_clz(stops << 1 | 1);
    if (stops != 0 || start <= floor)
      return at > floor ? at : floor;
  }
}

/* Passes whole windows of places at which the literal's first or last byte is wrong. */
SIMD_AVX2 static inline size_t scan_for_literal_avx2(Scanner *scanner, Text literal, size_t at) {
  size_t last = literal.length - 1;
  __m128i first_byte = _mm_set1_epi8(literal.bytes[0]);
  __m128i last_byte = _mm_set1_epi8(literal.bytes[last]);
  for (; at + last < scanner->last_window; at += WINDOW, scanner->fuel--) {
    __m128i starts = _mm_cmpeq_epi8(window_load(scanner->bytes + at), first_byte);
    __m128i ends = _mm_cmpeq_epi8(window_load(scanner->bytes + at + last), last_byte);
    uint32_t places = (uint32_t)_mm_movemask_epi8(_mm_and_si128(starts, ends));
    if (places != 0)
      return at + _tzcnt_u32(places);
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
#if SIMD_HAS_AVX2
  if (scanner->uses_avx2)
    return scan_forward_avx2(scanner, set, at);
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
#if SIMD_HAS_AVX2
  if (scanner->uses_avx2)
    return scan_back_avx2(scanner, set, at, floor);
#endif
  size_t start = at;
  while (start > floor && byte_set_has(set, scanner->bytes[start - 1]))
    start--;
  scanner->fuel -= (int64_t)((at - start) / WINDOW);
  return start;
}

/* A place from `at` on, before which the literal does not occur. The literal is not empty. */
static ALWAYS_INLINE size_t scan_for_literal(Scanner *scanner, Text literal, size_t at) {
#if SIMD_HAS_AVX2
  if (scanner->uses_avx2)
    return scan_for_literal_avx2(scanner, literal, at);
#endif
  const char *found = memchr(scanner->bytes + at, literal.bytes[0], scanner->length - at);
  size_t place = found != NULL ? (size_t)(found - scanner->bytes) : scanner->length;
  scanner->fuel -= (int64_t)((place - at) / WINDOW);
  return place;
}

#endif
