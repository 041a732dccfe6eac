/* Small numbers as Parquet packs them: in bits, in runs of those, and as differences. */
#ifndef WEIR_FORMAT_PARQUET_RUNS_H
#define WEIR_FORMAT_PARQUET_RUNS_H

#include "base/buffer.h"
#include "base/compiler.h"

/* So many bytes past the end of what is decoded can be read. */
enum { RUNS_PADDING = 16 };

static inline int bits_for(uint64_t greatest) {
  return greatest == 0 ? 0 : 64 - __builtin_clzll(greatest);
}

/* How many are this number. */
size_t bytes_count(const uint8_t *numbers, size_t count, uint8_t wanted);

/* Decoded numbers of `width` bits take so many bytes each: 1, 2 or 4. */
static inline size_t size_for(int width) {
  return width <= 8 ? 1 : width <= 16 ? 2 : 4;
}

static ALWAYS_INLINE uint32_t numbers_at(const void *numbers, size_t size, size_t at) {
  if (size == 1)
    return ((const uint8_t *)numbers)[at];
  return size == 2 ? ((const uint16_t *)numbers)[at] : ((const uint32_t *)numbers)[at];
}

uint32_t numbers_greatest(const void *numbers, size_t size, size_t count);

/* Gives each bit a byte. */
void bits_decode(const char *bytes, uint8_t *numbers, size_t count);

/* The hybrid of repeats and bits. False if the bytes are too few, or the width is above 32. */
bool runs_decode(Text bytes, int width, void *numbers, size_t count);

/* Whether they are all this one number, as far as the first run tells. */
bool runs_repeat(Text bytes, uint8_t number, size_t count);

/* Failure shows in the buffer. */
void runs_encode_bytes(const uint8_t *numbers, size_t count, int width, Buffer *bytes);
void runs_encode(const uint32_t *numbers, size_t count, int width, Buffer *bytes);

/* Takes `count` numbers of DELTA_BINARY_PACKED off the front, as `size` bytes each: 4 or 8. */
bool deltas_take(Text *bytes, char *numbers, size_t size, size_t count);

#endif
