/*
 * The vector operations of the scanners: a few for each kind of processor, and the rest in terms of
 * those. A vector is 16 bytes, a wide vector as many as the processor takes at once, and a block
 * 64. A test gives a byte of ones where it holds, and a mask has a bit for each byte, the first
 * lowest.
 */
#ifndef WEIR_BASE_SIMD_VECTOR_H
#define WEIR_BASE_SIMD_VECTOR_H

#include "base/compiler.h"
#include "base/simd.h"
#include "base/word.h"

enum { SIMD_BYTES = 16 };

#if SIMD_IS_BUILT

#ifdef __x86_64__
#include "base/simd_avx2.h"
#else
#include "base/simd_neon.h"
#endif

SIMD static ALWAYS_INLINE SimdVector simd_load(const void *bytes) {
  SimdVector vector;
  memcpy(&vector, bytes, sizeof vector);
  return vector;
}

SIMD static ALWAYS_INLINE SimdWide simd_load_wide(const void *bytes) {
  SimdWide vector;
  memcpy(&vector, bytes, sizeof vector);
  return vector;
}

SIMD static ALWAYS_INLINE SimdVector simd_of_words(Word low, Word high) {
  typedef Word Words __attribute__((vector_size(SIMD_BYTES)));
  return (SimdVector)(Words){low, high};
}

#endif

#endif
