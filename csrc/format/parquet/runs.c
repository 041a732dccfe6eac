#include "format/parquet/runs.h"

#include "base/word.h"
#include "format/parquet/thrift.h"

static ALWAYS_INLINE void store(void *numbers, size_t size, size_t at, uint32_t number) {
  if (size == 1)
    ((uint8_t *)numbers)[at] = (uint8_t)number;
  else if (size == 2)
    ((uint16_t *)numbers)[at] = (uint16_t)number;
  else
    ((uint32_t *)numbers)[at] = number;
}

size_t bytes_count(const uint8_t *numbers, size_t count, uint8_t wanted) {
  size_t found = 0, i = 0;
  for (; i + WORD_BYTES <= count; i += WORD_BYTES)
    found +=
        (word_find(word_load((const char *)numbers + i), (char)wanted) >> 7) * WORD_OF(1) >> 56;
  for (; i < count; i++)
    found += numbers[i] == wanted;
  return found;
}

/* In blocks of a fixed length, which compilers turn into vectors. */
static ALWAYS_INLINE uint32_t greatest_of(const void *numbers, size_t size, size_t count) {
  enum { BLOCK = 32 };
  union {
    uint8_t bytes[BLOCK];
    uint16_t pairs[BLOCK];
    uint32_t fours[BLOCK];
  } greatest;
  memset(&greatest, 0, sizeof greatest);
  uint32_t result = 0;
  size_t i = 0;
  for (; i + BLOCK <= count; i += BLOCK) {
    for (size_t k = 0; k < BLOCK; k++) {
      uint32_t number = numbers_at(numbers, size, i + k), held = numbers_at(&greatest, size, k);
      store(&greatest, size, k, number > held ? number : held);
    }
  }
  for (size_t k = 0; k < BLOCK; k++)
    result = numbers_at(&greatest, size, k) > result ? numbers_at(&greatest, size, k) : result;
  for (; i < count; i++)
    result = numbers_at(numbers, size, i) > result ? numbers_at(numbers, size, i) : result;
  return result;
}

uint32_t numbers_greatest(const void *numbers, size_t size, size_t count) {
  if (size == 1)
    return greatest_of(numbers, 1, count);
  return size == 2 ? greatest_of(numbers, 2, count) : greatest_of(numbers, 4, count);
}

/* Moves the numbers at the low end of a word apart, half of them at a time, to `size` bytes each.
 */
static ALWAYS_INLINE Word spread(Word word, size_t width, size_t size) {
#pragma GCC unroll 3
  for (size_t half = 32; half >= 8 * size; half /= 2) {
    size_t bits = half / (8 * size) * width;
    Word mask = (((Word)1 << bits) - 1) * (UINT64_MAX / (UINT64_MAX >> (64 - 2 * half)));
    word = (word & mask) | (word >> bits & mask) << half;
  }
  return word;
}

/* A word's worth of numbers is made at once. Their bits fit in one, wherever they start. */
static ALWAYS_INLINE void unpack(const char *bytes, size_t width, void *numbers, size_t size,
                                 size_t start, size_t count) {
  const size_t step = WORD_BYTES / size;
  size_t i = 0, bit = 0;
  for (; size < 4 && i + step <= count; i += step, bit += step * width) {
    Word word = spread(word_load(bytes + bit / 8) >> (size == 1 ? 0 : bit % 8), width, size);
#pragma GCC unroll 8
    for (size_t k = 0; k < step; k++)
      store(numbers, size, start + i + k, (uint32_t)(word >> 8 * size * k));
  }
  for (const Word mask = ((Word)1 << width) - 1; i < count; i++, bit += width)
    store(numbers, size, start + i, (uint32_t)(word_load(bytes + bit / 8) >> bit % 8 & mask));
}

void bits_decode(const char *bytes, uint8_t *numbers, size_t count) {
  unpack(bytes, 1, numbers, 1, 0, count);
}

/* The last run may be longer than is needed, or be cut off where nothing is needed. */
static ALWAYS_INLINE bool decode(Text bytes, size_t width, void *numbers, size_t size,
                                 size_t count) {
  for (size_t done = 0; done < count;) {
    uint64_t head = 0;
    if (!varint_take(&bytes, &head) || head >> 1 == 0 || head > UINT32_MAX)
      return false;
    bool is_packed = head % 2 == 1;
    size_t run = is_packed ? 8 * (head >> 1) : head >> 1;
    run = run < count - done ? run : count - done;
    size_t length = ((is_packed ? run : 1) * width + 7) / 8;
    if (length > bytes.length)
      return false;
    uint32_t repeated = (uint32_t)(word_load(bytes.bytes) & (((Word)1 << width) - 1));
    if (is_packed)
      unpack(bytes.bytes, width, numbers, size, done, run);
    for (size_t i = 0; !is_packed && i < run; i++)
      store(numbers, size, done + i, repeated);
    bytes = text_after(bytes, length);
    done += run;
  }
  return true;
}

bool runs_decode(Text bytes, int width, void *numbers, size_t count) {
  if (size_for(width) == 1)
    return decode(bytes, (size_t)width, numbers, 1, count);
  if (size_for(width) == 2)
    return decode(bytes, (size_t)width, numbers, 2, count);
  return width <= 32 && decode(bytes, (size_t)width, numbers, 4, count);
}

bool runs_repeat(Text bytes, uint8_t number, size_t count) {
  uint64_t head = 0;
  return varint_take(&bytes, &head) && head % 2 == 0 && head >> 1 >= count && bytes.length > 0 &&
         (uint8_t)*bytes.bytes == number;
}

/* Encoding */

static ALWAYS_INLINE void put_packed(const void *numbers, size_t size, size_t start, size_t end,
                                     size_t width, Buffer *bytes) {
  size_t groups = (end - start + 7) / 8, length = groups * width, used = 0;
  if (groups == 0)
    return;
  varint_put(bytes, groups << 1 | 1);
  char *room = buffer_reserve(bytes, length + WORD_BYTES), *at = room;
  Word pending = 0;
  for (size_t i = start; room != NULL && i < start + 8 * groups; i++) {
    pending |= (Word)(i < end ? numbers_at(numbers, size, i) : 0) << used;
    used += width;
    word_store(at, pending);
    at += used / 8;
    pending >>= used / 8 * 8;
    used %= 8;
  }
  bytes->length += room != NULL ? length : 0;
}

/* Packed runs are whole eights, so a repeat is looked for only where one could end. */
static ALWAYS_INLINE void encode(const void *numbers, size_t size, size_t count, size_t width,
                                 Buffer *bytes) {
  enum { SHORTEST_REPEAT = 24 };
  size_t start = 0;
  for (size_t at = 0; at < count;) {
    size_t end = at + 1;
    while (end < count && numbers_at(numbers, size, end) == numbers_at(numbers, size, at))
      end++;
    if (end - at < SHORTEST_REPEAT && end < count) {
      at += 8;
      continue;
    }
    char repeated[WORD_BYTES];
    put_packed(numbers, size, start, at, width, bytes);
    varint_put(bytes, (end - at) << 1);
    word_store(repeated, numbers_at(numbers, size, at));
    buffer_append(bytes, repeated, (width + 7) / 8);
    start = at = end;
  }
  put_packed(numbers, size, start, count, width, bytes);
}

void runs_encode_bytes(const uint8_t *numbers, size_t count, int width, Buffer *bytes) {
  encode(numbers, 1, count, (size_t)width, bytes);
}

void runs_encode(const uint32_t *numbers, size_t count, int width, Buffer *bytes) {
  encode(numbers, sizeof *numbers, count, (size_t)width, bytes);
}

/* Differences */

static uint64_t wide_bits(const char *bytes, size_t bit, size_t width) {
  Uint128 both =
      (Uint128)word_load(bytes + bit / 8 + WORD_BYTES) << 64 | word_load(bytes + bit / 8);
  return (uint64_t)(both >> bit % 8) & (uint64_t)(((Uint128)1 << width) - 1);
}

static void store_wide(char *numbers, size_t size, size_t at, uint64_t number) {
  char word[WORD_BYTES];
  word_store(word, number);
  if (size == WORD_BYTES)
    memcpy(numbers + at * WORD_BYTES, word, WORD_BYTES);
  else
    memcpy(numbers + at * sizeof(uint32_t), word, sizeof(uint32_t));
}

bool deltas_take(Text *bytes, char *numbers, size_t size, size_t count) {
  uint64_t block = 0, parts = 0, total = 0, first = 0, least = 0;
  if (!varint_take(bytes, &block) || !varint_take(bytes, &parts) || !varint_take(bytes, &total) ||
      !varint_take(bytes, &first) || total != count)
    return false;
  if (count > 1 &&
      (parts == 0 || block > UINT32_MAX || block / parts == 0 || block / parts % 8 != 0))
    return false;
  uint64_t number = (uint64_t)unzigzag(first);
  size_t done = 0;
  if (count > 0)
    store_wide(numbers, size, done++, number);
  while (done < count) {
    if (!varint_take(bytes, &least) || parts > bytes->length)
      return false;
    const unsigned char *widths = (const unsigned char *)bytes->bytes;
    *bytes = text_after(*bytes, parts);
    for (size_t part = 0; part < parts && done < count; part++) {
      size_t width = widths[part],
             run = block / parts < count - done ? block / parts : count - done;
      size_t length = block / parts / 8 * width;
      if (width > 64 || (run * width + 7) / 8 > bytes->length)
        return false;
      for (size_t i = 0; i < run; i++) {
        number += (uint64_t)unzigzag(least) + wide_bits(bytes->bytes, i * width, width);
        store_wide(numbers, size, done++, number);
      }
      *bytes = text_after(*bytes, length < bytes->length ? length : bytes->length);
    }
  }
  return true;
}
