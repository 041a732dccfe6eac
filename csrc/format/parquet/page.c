#include "format/parquet/page.h"

#include <zlib.h>

#include "format/parquet/runs.h"

enum { LARGEST_PAGE = 256 << 20, USUAL_HEADER = 256, LARGEST_HEADER = 16 << 20 };

static bool refuse_size(Problem *problem) {
  return problem_set(problem, PROBLEM_LIMIT,
                     "a page would take more than %d MiB once it is unpacked", LARGEST_PAGE >> 20);
}

/* A header does not say how long it is. */
static bool read_thrift(ParquetFile *file, int64_t *offset, Thrift *header, Buffer *room,
                        Problem *problem) {
  size_t left = *offset >= 0 && *offset < file->size ? (size_t)(file->size - *offset) : 0;
  for (size_t wanted = USUAL_HEADER; wanted <= LARGEST_HEADER; wanted *= 16) {
    size_t count = wanted < left ? wanted : left;
    Text bytes = {buffer_reserve(room, count), count};
    if (bytes.bytes == NULL)
      return problem_no_memory(problem);
    if (!parquet_read(file, *offset, room->bytes, count, problem))
      return false;
    if (thrift_take(&bytes, header)) {
      *offset += (int64_t)(count - bytes.length);
      return true;
    }
  }
  return parquet_damaged(problem, "the header of a page cannot be read");
}

static bool is_size(int64_t number) {
  return number >= 0 && number <= INT32_MAX;
}

bool page_header_read(ParquetFile *file, Chunk *chunk, PageHeader *header, Buffer *room,
                      Problem *problem) {
  Thrift outer, inner;
  int64_t *offset = &chunk->offset, start = *offset;
  if (!read_thrift(file, offset, &outer, room, problem))
    return false;
  int64_t type = outer.numbers[HEADER_TYPE], packed = outer.numbers[HEADER_PACKED_BYTES];
  bool is_v2 = type == PAGE_DATA_V2,
       has_values = is_v2 || type == PAGE_DATA || type == PAGE_DICTIONARY;
  bool has_inner = thrift_part(&outer,
                               is_v2                     ? HEADER_DATA_V2
                               : type == PAGE_DICTIONARY ? HEADER_DICTIONARY
                                                         : HEADER_DATA,
                               &inner);
  if (!is_size(packed) || !is_size(outer.numbers[HEADER_BYTES]) ||
      !is_size(inner.numbers[DATA_VALUES]) || (has_values && !has_inner) ||
      packed > chunk->end - *offset)
    return parquet_damaged(problem, "a page has no valid size");
  *header =
      (PageHeader){has_values ? (int)type : PAGE_INDEX,
                   (int)inner.numbers[is_v2 ? V2_ENCODING : DATA_ENCODING],
                   *offset,
                   (uint32_t)outer.numbers[HEADER_BYTES],
                   (uint32_t)packed,
                   (uint32_t)inner.numbers[DATA_VALUES],
                   thrift_has(&outer, HEADER_CRC),
                   !is_v2 || !thrift_has(&inner, V2_IS_PACKED) || inner.numbers[V2_IS_PACKED] != 0,
                   (uint32_t)outer.numbers[HEADER_CRC],
                   {inner.numbers[is_v2 ? V2_REPETITION_BYTES : DATA_REPETITION_ENCODING],
                    inner.numbers[is_v2 ? V2_DEFINITION_BYTES : DATA_DEFINITION_ENCODING]}};
  *offset += packed;
  file->bytes_read += *offset - start;
  if (file->bytes_read > file->size)
    return parquet_damaged(problem, "its pages overlap");
  return (header->size <= LARGEST_PAGE && header->count <= LARGEST_PAGE / sizeof(uint32_t)) ||
         refuse_size(problem);
}

char *page_room(Page *page, int room, uint64_t size) {
  Buffer *buffer = &page->rooms[room];
  ParquetFile *file = page->file;
  if (size > LARGEST_PAGE) {
    refuse_size(&page->problem);
    return NULL;
  }
  if (size + RUNS_PADDING >= buffer->capacity) {
    file->held -= buffer->capacity;
    buffer_free(buffer);
    if (file->held + size > file->memory) {
      problem_set(&page->problem, PROBLEM_LIMIT,
                  "the pages that are needed together would take more than %zu bytes; read fewer "
                  "columns, or raise `memory` with weir.configure",
                  file->memory);
      return NULL;
    }
    if (buffer_reserve(buffer, size + size / 8 + RUNS_PADDING) == NULL) {
      problem_no_memory(&page->problem);
      return NULL;
    }
    file->held += buffer->capacity;
  }
  memset(buffer->bytes + size, 0, RUNS_PADDING);
  return buffer->bytes;
}

/* Levels */

/* The oldest way: bits from the highest down, with no runs. */
static bool take_packed_levels(Text *bytes, int width, uint8_t *levels, size_t count) {
  size_t length = (count * (size_t)width + 7) / 8;
  if (length > bytes->length)
    return false;
  for (size_t i = 0, bit = 0; i < count; i++, bit += (size_t)width) {
    Word word = __builtin_bswap64(word_load(bytes->bytes + bit / 8));
    levels[i] = (uint8_t)(word << bit % 8 >> (64 - width));
  }
  *bytes = text_after(*bytes, length);
  return true;
}

static bool take_runs(const PageHeader *header, int which, Text *bytes, Text *runs) {
  uint64_t length = (uint64_t)header->levels[which];
  if (header->type != PAGE_DATA_V2) {
    if (header->levels[which] != ENCODING_RLE || bytes->length < sizeof(uint32_t))
      return false;
    length = load_32(bytes->bytes);
    *bytes = text_after(*bytes, sizeof(uint32_t));
  }
  if (length > bytes->length)
    return false;
  *runs = (Text){bytes->bytes, length};
  *bytes = text_after(*bytes, length);
  return true;
}

/* Takes the repetition levels (0) or the definition levels (1) off the front. */
static bool take_levels(Page *page, int which, Text *bytes) {
  const PageHeader *header = &page->header;
  const uint8_t greatest = which == 0 ? page->leaf->repetition : page->leaf->definition;
  bool is_bare = header->type == PAGE_DATA && header->levels[which] == ENCODING_BIT_PACKED;
  Text runs = {0};
  if ((greatest == 0 ? header->type == PAGE_DATA_V2 : !is_bare) &&
      !take_runs(header, which, bytes, &runs))
    return parquet_damaged(&page->problem, "the levels of a page cannot be read");
  if (greatest == 0 || (which == 1 && runs_repeat(runs, greatest, header->count)))
    return true;
  uint8_t *levels = (uint8_t *)page_room(page, ROOM_LEVELS, 2 * (uint64_t)header->count);
  if (levels == NULL)
    return false;
  levels += (size_t)which * header->count;
  bool is_read = is_bare ? take_packed_levels(bytes, bits_for(greatest), levels, header->count)
                         : runs_decode(runs, bits_for(greatest), levels, header->count);
  if (!is_read || (bits_for(greatest) > 1 && numbers_greatest(levels, 1, header->count) > greatest))
    return parquet_damaged(&page->problem, "the levels of a page cannot be read");
  if (which == 0) {
    page->repetitions = levels;
  } else {
    page->value_count = (uint32_t)bytes_count(levels, header->count, greatest);
    page->definitions = page->value_count < header->count ? levels : NULL;
  }
  return true;
}

/* The whole */

/* Replaces the bytes by what they unpack to. */
static bool unpack(Page *page, Text *bytes, size_t size) {
  if (page->compression == COMPRESSION_NONE || !page->header.is_packed)
    return true;
  char *room = page_room(page, ROOM_UNPACKED, size);
  if (room == NULL)
    return false;
  bool is_unpacked = compression_unpack(page->compression, page->file->codecs[page->compression],
                                        *bytes, room, size);
  *bytes = (Text){room, size};
  return is_unpacked || parquet_damaged(&page->problem, "a page cannot be unpacked");
}

static bool read_entries(Page *page) {
  Value *entries =
      (Value *)(void *)page_room(page, ROOM_MORE_NUMBERS, page->value_count * sizeof(Value));
  page->entries = entries;
  if (entries == NULL)
    return false;
  for (uint32_t i = 0; page->usual != USUAL_NOT && i < page->value_count; i += BATCH_LANES) {
    uint32_t left = page->value_count - i;
    Selection all = selection_all(left < BATCH_LANES ? left : BATCH_LANES);
    values_pick(page->leaf, page->values, page->usual, (Picks){i, all.lanes, all.lanes, all.count},
                entries + i);
  }
  for (uint32_t i = 0; page->usual == USUAL_NOT && i < page->value_count; i++) {
    Problem problem;
    if (!leaf_read(page->leaf, values_at(&page->values, i), &entries[i], &page->arena, &problem)) {
      entries[i] = value_nil();
      page->has_bad_entry = true;
    }
  }
  return true;
}

static bool load(Page *page) {
  const PageHeader *header = &page->header;
  char *room = page_room(page, ROOM_PACKED, header->packed_size);
  Text bytes = {room, header->packed_size};
  if (room == NULL || !parquet_read(page->file, header->offset, room, bytes.length, &page->problem))
    return false;
  if (header->has_crc && crc32(0, (const Bytef *)room, header->packed_size) != header->crc)
    return parquet_damaged(&page->problem, "a page does not match its checksum");
  if (header->type != PAGE_DATA_V2 && !unpack(page, &bytes, header->size))
    return false;
  if (header->type == PAGE_DICTIONARY)
    return page_decode_values(page, bytes) && read_entries(page);
  if (!take_levels(page, 0, &bytes) || !take_levels(page, 1, &bytes))
    return false;
  size_t taken = header->packed_size - bytes.length;
  if (header->type == PAGE_DATA_V2 &&
      !unpack(page, &bytes, header->size > taken ? header->size - taken : 0))
    return false;
  return page->value_count == 0 || page_decode_values(page, bytes);
}

void page_load(Job *job) {
  Page *page = (Page *)job;
  page->problem.code = PROBLEM_NONE;
  page->repetitions = page->definitions = NULL;
  page->indices = NULL;
  page->usual = USUAL_NOT;
  page->values = (Values){.bytes = ""};
  page->has_bad_entry = false;
  page->value_count = page->header.count;
  arena_reset(&page->arena);
  load(page);
}

void page_free(Page *page) {
  for (int i = 0; i < PAGE_ROOMS; i++) {
    page->file->held -= page->rooms[i].capacity;
    buffer_free(&page->rooms[i]);
  }
  arena_free(&page->arena);
}
