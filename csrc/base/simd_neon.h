/* The part of base/simd_vector.h for 64-bit ARM. base/simd_avx2.h has the contracts. */
#ifndef WEIR_BASE_SIMD_NEON_H
#define WEIR_BASE_SIMD_NEON_H

#include "base/compiler.h"
#include "base/word.h"

#include <arm_neon.h>

typedef uint8x16_t SimdVector;
typedef int8x16_t SimdWide;

#define EACH_BYTES_BIT 0x8040201008040201U

/* NEON has no instruction for a mask: each byte keeps its own bit, and neighbours are added. */
static ALWAYS_INLINE SimdVector own_bits(SimdVector test) {
  return vandq_u8(test, vreinterpretq_u8_u64(vdupq_n_u64(EACH_BYTES_BIT)));
}

static ALWAYS_INLINE uint32_t simd_mask(SimdVector test) {
  SimdVector bits = own_bits(test);
  return vaddvq_u16(vreinterpretq_u16_u8(vzip1q_u8(bits, vextq_u8(bits, bits, 8))));
}

static ALWAYS_INLINE SimdVector simd_look_up(SimdVector table, SimdVector indexes) {
  return vqtbl1q_u8(table, indexes);
}

static ALWAYS_INLINE SimdVector simd_look_up_low(SimdVector table, SimdVector bytes) {
  return simd_look_up(table, bytes & 0x8F);
}

static ALWAYS_INLINE unsigned simd_first_wide(SimdWide test) {
  uint8x8_t nibbles = vshrn_n_u16(vreinterpretq_u16_s8(test), 4);
  uint64_t marks = vget_lane_u64(vreinterpret_u64_u8(nibbles), 0);
  return marks != 0 ? (unsigned)__builtin_ctzll(marks) / 4 : sizeof test;
}

static ALWAYS_INLINE SimdVector quarter_of(const char *block, size_t index) {
  return vld1q_u8((const uint8_t *)block + index * sizeof(SimdVector));
}

static ALWAYS_INLINE SimdVector find_in_quarter(const char *block, size_t index, char byte) {
  return own_bits(vceqq_u8(quarter_of(block, index), vdupq_n_u8((uint8_t)byte)));
}

static ALWAYS_INLINE uint64_t simd_block_find(const char *block, char byte) {
  SimdVector low = vpaddq_u8(find_in_quarter(block, 0, byte), find_in_quarter(block, 1, byte));
  SimdVector high = vpaddq_u8(find_in_quarter(block, 2, byte), find_in_quarter(block, 3, byte));
  SimdVector nibbles = vpaddq_u8(low, high);
  return vgetq_lane_u64(vreinterpretq_u64_u8(vpaddq_u8(nibbles, nibbles)), 0);
}

static ALWAYS_INLINE uint64_t simd_block_non_ascii(const char *block) {
  SimdVector all =
      quarter_of(block, 0) | quarter_of(block, 1) | quarter_of(block, 2) | quarter_of(block, 3);
  return vmaxvq_u8(all) & 0x80;
}

static ALWAYS_INLINE Word simd_spread_mask(uint8_t mask) {
  uint8x8_t test = vtst_u8(vdup_n_u8(mask), vcreate_u8(EACH_BYTES_BIT));
  return vget_lane_u64(vreinterpret_u64_u8(test), 0);
}

static ALWAYS_INLINE Word simd_compress(Word word, uint8_t mask) {
  /* The places of the set bits of each four, a byte each. */
  static const uint32_t places[16] = {0,      0,        0x01,     0x0100,    0x02,   0x0200,
                                      0x0201, 0x020100, 0x03,     0x0300,    0x0301, 0x030100,
                                      0x0302, 0x030200, 0x030201, 0x03020100};
  Word later = (Word)(places[mask >> 4] + 0x04040404U) << 8 * __builtin_popcount(mask & 15U);
  uint8x8_t kept = vtbl1_u8(vcreate_u8(word), vcreate_u8(places[mask & 15] | later));
  return vget_lane_u64(vreinterpret_u64_u8(kept), 0);
}

#endif
