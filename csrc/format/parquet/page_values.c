/* The encodings of values. Each is false for damage, unless it has given the page a problem. */
#include "format/parquet/page.h"
#include "format/parquet/runs.h"

static uint32_t *room_for_numbers(Page *page, int room) {
  return (uint32_t *)(void *)page_room(page, room,
                                       (page->value_count + UINT64_C(1)) * sizeof(uint32_t));
}

static bool decode_plain_bytes(Page *page, Text bytes) {
  enum { HEAD = sizeof(uint32_t) };
  uint32_t *starts =
      page->value_count <= bytes.length / HEAD ? room_for_numbers(page, ROOM_NUMBERS) : NULL;
  uint64_t at = HEAD;
  for (uint32_t i = 0; starts != NULL && i < page->value_count; i++) {
    if (at > bytes.length)
      return false;
    starts[i] = (uint32_t)at;
    at += load_32(bytes.bytes + at - HEAD) + (uint64_t)HEAD;
  }
  if (starts == NULL || at - HEAD > bytes.length)
    return false;
  starts[page->value_count] = (uint32_t)at;
  page->values = (Values){bytes.bytes, 0, starts, HEAD};
  return true;
}

static bool decode_booleans(Page *page, Text bytes) {
  uint8_t *flags = (uint8_t *)page_room(page, ROOM_VALUES, page->value_count);
  page->values = (Values){(const char *)flags, .width = 1};
  if (flags == NULL)
    return false;
  if (page->header.encoding == ENCODING_RLE)
    return bytes.length >= sizeof(uint32_t) &&
           runs_decode(text_after(bytes, sizeof(uint32_t)), 1, flags, page->value_count);
  if (bytes.length < (page->value_count + 7) / 8)
    return false;
  bits_decode(bytes.bytes, flags, page->value_count);
  return true;
}

static bool decode_plain(Page *page, Text bytes) {
  if (page->leaf->physical == PHYSICAL_BOOLEAN)
    return decode_booleans(page, bytes);
  if (page->leaf->physical == PHYSICAL_BYTES)
    return decode_plain_bytes(page, bytes);
  page->values = (Values){bytes.bytes, .width = page->leaf->width};
  return (uint64_t)page->value_count * page->leaf->width <= bytes.length;
}

static bool decode_indices(Page *page, Text bytes) {
  if (bytes.length == 0)
    return false;
  const int width = (unsigned char)*bytes.bytes;
  page->index_size = size_for(width);
  char *indices = page_room(page, ROOM_NUMBERS, page->value_count * (uint64_t)page->index_size);
  if (indices == NULL || !runs_decode(text_after(bytes, 1), width, indices, page->value_count))
    return false;
  page->indices = indices;
  page->greatest_index = numbers_greatest(indices, page->index_size, page->value_count);
  return true;
}

static char *room_for_values(Page *page) {
  char *room = page_room(page, ROOM_VALUES, (uint64_t)page->value_count * page->leaf->width);
  page->values = (Values){room, .width = page->leaf->width};
  return room;
}

static bool decode_split(Page *page, Text bytes) {
  size_t count = page->value_count, width = page->leaf->width;
  char *room = width > 0 && bytes.length == count * width ? room_for_values(page) : NULL;
  for (size_t byte = 0; room != NULL && byte < width; byte++) {
    for (size_t i = 0; i < count; i++)
      room[i * width + byte] = bytes.bytes[byte * count + i];
  }
  return room != NULL;
}

/* Takes lengths off the front, and makes them the starts of the bytes that follow. */
static uint32_t *take_starts(Page *page, Text *bytes) {
  uint32_t *starts = room_for_numbers(page, ROOM_NUMBERS);
  if (starts == NULL || !deltas_take(bytes, (char *)starts, sizeof *starts, page->value_count))
    return NULL;
  uint64_t at = 0;
  for (uint32_t i = 0; i < page->value_count; i++) {
    uint32_t length = load_32((const char *)&starts[i]);
    starts[i] = (uint32_t)at;
    at += length;
  }
  starts[page->value_count] = (uint32_t)at;
  page->values = (Values){bytes->bytes, .starts = starts};
  return at <= bytes->length ? starts : NULL;
}

/* Each value begins with some of the one before. */
static bool decode_prefixed(Page *page, Text bytes) {
  const uint32_t count = page->value_count;
  uint32_t *shared = room_for_numbers(page, ROOM_MORE_NUMBERS);
  if (shared == NULL || !deltas_take(&bytes, (char *)shared, sizeof *shared, count) ||
      take_starts(page, &bytes) == NULL)
    return false;
  uint64_t total = 0, last = 0;
  for (uint32_t i = 0; i < count; i++) {
    shared[i] = load_32((const char *)&shared[i]);
    if (shared[i] > last)
      return false;
    last = shared[i] + values_at(&page->values, i).length;
    total += last;
    if (page->leaf->width > 0 && last != page->leaf->width)
      return false;
  }
  char *room = page_room(page, ROOM_VALUES, total);
  for (uint32_t i = 0, at = 0; room != NULL && i < count; i++) {
    Text suffix = values_at(&page->values, i);
    uint32_t length = shared[i];
    memcpy(room + at, room + (i > 0 ? shared[i - 1] : 0), length);
    memcpy(room + at + length, suffix.bytes, suffix.length);
    shared[i] = at;
    at += length + (uint32_t)suffix.length;
  }
  shared[count] = (uint32_t)total;
  page->values = (Values){room, page->leaf->width, .starts = page->leaf->width > 0 ? NULL : shared};
  return room != NULL;
}

static bool decode_dictionary(Page *page, Text bytes) {
  page->longest_entry = 0;
  if (!decode_plain(page, bytes))
    return false;
  for (uint32_t i = 0; page->leaf->physical >= PHYSICAL_BYTES && i < page->value_count; i++) {
    size_t length = values_at(&page->values, i).length;
    page->longest_entry = length > page->longest_entry ? length : page->longest_entry;
  }
  return true;
}

static bool decode(Page *page, Text bytes) {
  Physical physical = page->leaf->physical;
  int encoding = page->header.encoding;
  if (page->header.type == PAGE_DICTIONARY)
    return (encoding == ENCODING_PLAIN || encoding == ENCODING_PLAIN_DICTIONARY) &&
           decode_dictionary(page, bytes);
  switch (encoding) {
  case ENCODING_PLAIN:
    return decode_plain(page, bytes);
  case ENCODING_PLAIN_DICTIONARY:
  case ENCODING_DICTIONARY:
    return decode_indices(page, bytes);
  case ENCODING_RLE:
    return physical == PHYSICAL_BOOLEAN && decode_booleans(page, bytes);
  case ENCODING_DELTA:
    return (physical == PHYSICAL_INT32 || physical == PHYSICAL_INT64) &&
           room_for_values(page) != NULL &&
           deltas_take(&bytes, (char *)page->values.bytes, page->leaf->width, page->value_count);
  case ENCODING_DELTA_LENGTHS:
    return physical == PHYSICAL_BYTES && take_starts(page, &bytes) != NULL;
  case ENCODING_DELTA_BYTES:
    return physical >= PHYSICAL_BYTES && decode_prefixed(page, bytes);
  case ENCODING_SPLIT:
    return decode_split(page, bytes);
  default:
    return parquet_unsupported(&page->problem, encoding == ENCODING_ALP ? "the encoding ALP"
                                                                        : "an unknown encoding");
  }
}

bool page_decode_values(Page *page, Text bytes) {
  if (!decode(page, bytes))
    return page->problem.code == PROBLEM_NONE &&
           parquet_damaged(&page->problem, "the values of a page cannot be read");
  if (page->indices == NULL)
    page->usual = values_classify(page->leaf, &page->values, page->value_count);
  return true;
}
