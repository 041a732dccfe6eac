/* Small numbers as Parquet packs them: in bits, in runs of those, and as differences. */
#ifndef WEIR_FORMAT_PARQUET_RUNS_H
#define WEIR_FORMAT_PARQUET_RUNS_H

#include "base/buffer.h"

/* So many bytes past the end of what is decoded can be read. */
enum { RUNS_PADDING = 16 };

static inline int bits_for(uint64_t greatest) {
  return greatest == 0 ? 0 : 64 - __builtin_clzll(greatest);
}

/* How many are this number. */
size_t bytes_count(const uint8_t *numbers, size_t count, uint8_t wanted);

uint8_t bytes_greatest(const uint8_t *numbers, size_t count);
uint32_t numbers_greatest(const uint32_t *numbers, size_t count);

/* The hybrid of repeats and bits, for up to 8 and 32 bits. False if the bytes are too few. */
bool runs_decode_bytes(Text bytes, int width, uint8_t *numbers, size_t count);
bool runs_decode(Text bytes, int width, uint32_t *numbers, size_t count);

/* Whether they are all this one number, as far as the first run tells. */
bool runs_repeat(Text bytes, uint8_t number, size_t count);

/* Failure shows in the buffer. */
void runs_encode_bytes(const uint8_t *numbers, size_t count, int width, Buffer *bytes);
void runs_encode(const uint32_t *numbers, size_t count, int width, Buffer *bytes);

/* Takes `count` numbers of DELTA_BINARY_PACKED off the front, as `size` bytes each: 4 or 8. */
bool deltas_take(Text *bytes, char *numbers, size_t size, size_t count);

#endif
