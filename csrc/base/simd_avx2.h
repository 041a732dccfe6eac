/* The part of base/simd_vector.h for x86-64. */
#ifndef WEIR_BASE_SIMD_AVX2_H
#define WEIR_BASE_SIMD_AVX2_H

#include "base/compiler.h"
#include "base/simd.h"
#include "base/word.h"

#include <immintrin.h>

typedef uint8_t SimdVector __attribute__((vector_size(16)));
typedef int8_t SimdWide __attribute__((vector_size(32)));

/* The mask of a test. */
SIMD static ALWAYS_INLINE uint32_t simd_mask(SimdVector test) {
  return (uint32_t)_mm_movemask_epi8((__m128i)test);
}

/* The table's byte for each index below 16, and 0 for an index from 128 on. */
SIMD static ALWAYS_INLINE SimdVector simd_look_up(SimdVector table, SimdVector indexes) {
  return (SimdVector)_mm_shuffle_epi8((__m128i)table, (__m128i)indexes);
}

/* The same for any bytes, of which bits 4 to 6 are ignored. */
SIMD static ALWAYS_INLINE SimdVector simd_look_up_low(SimdVector table, SimdVector bytes) {
  return simd_look_up(table, bytes);
}

/* The first place where a test holds, or the vector's size. */
SIMD static ALWAYS_INLINE unsigned simd_first_wide(SimdWide test) {
  return _tzcnt_u32((uint32_t)_mm256_movemask_epi8((__m256i)test));
}

SIMD static ALWAYS_INLINE uint64_t top_bits(__m256i low, __m256i high) {
  return (uint32_t)_mm256_movemask_epi8(low) | (uint64_t)(uint32_t)_mm256_movemask_epi8(high) << 32;
}

/* The mask of the block's bytes that equal `byte`. */
SIMD static ALWAYS_INLINE uint64_t simd_block_find(const char *block, char byte) {
  const __m256i *halves = (const void *)block;
  __m256i wanted = _mm256_set1_epi8(byte);
  return top_bits(_mm256_cmpeq_epi8(_mm256_loadu_si256(halves), wanted),
                  _mm256_cmpeq_epi8(_mm256_loadu_si256(halves + 1), wanted));
}

/* Not 0 if the block has a byte outside ASCII. */
SIMD static ALWAYS_INLINE uint64_t simd_block_non_ascii(const char *block) {
  const __m256i *halves = (const void *)block;
  return top_bits(_mm256_loadu_si256(halves), _mm256_loadu_si256(halves + 1));
}

/* All ones in each byte whose bit is set. */
SIMD static ALWAYS_INLINE Word simd_spread_mask(uint8_t mask) {
  return _pdep_u64(mask, WORD_OF(1)) * 0xFF;
}

/* The bytes whose bits are set, moved to the word's start. The rest is not defined. */
SIMD static ALWAYS_INLINE Word simd_compress(Word word, uint8_t mask) {
  return _pext_u64(word, simd_spread_mask(mask));
}

#endif
