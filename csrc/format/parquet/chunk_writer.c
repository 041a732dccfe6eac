#include "format/parquet/chunk_writer.h"

#include <math.h>

#include "base/hash.h"
#include "format/parquet/runs.h"

enum {
  LEVELS_FOR_A_PAGE = 1 << 16,
  BYTES_FOR_A_PAGE = 1 << 20,
  LARGEST_DICTIONARY = 1 << 20,
  LONGEST_BOUND = 256,
};

static Values values_of(const ChunkWriter *writer) {
  const Gathered *gathered = &writer->gathered;
  return (Values){gathered->bytes.bytes, writer->leaf->width,
                  writer->leaf->width == 0 ? BUFFER_ITEMS(&gathered->ends, uint32_t) : NULL, 0};
}

/* The dictionary */

/* Short values, as most that repeat are, are told apart by two words. The bytes are padded. */
typedef struct Slot {
  Word head;
  uint32_t length, entry; /* from 1; or 0 if the slot is free */
} Slot;

static ALWAYS_INLINE bool index_values(ChunkWriter *writer, const Values values, size_t most,
                                       Slot *slots, size_t mask) {
  enum { SAMPLE = 1 << 12 };
  uint32_t *indices = BUFFER_ITEMS(&writer->indices, uint32_t),
           *firsts = BUFFER_ITEMS(&writer->firsts, uint32_t);
  uint64_t seed = hash_new_seed();
  size_t count = 0, bytes = 0;
  for (size_t i = 0; i < writer->value_count; i++) {
    Text value = values_at(&values, i);
    Word head = word_load(value.bytes);
    head &= value.length < WORD_BYTES ? ((Word)1 << 8 * value.length) - 1 : ~(Word)0;
    size_t at =
        value.length <= WORD_BYTES ? hash_word(head, seed + value.length) : hash_text(value, seed);
    Slot *slot = &slots[at & mask];
    while (slot->entry != 0 &&
           (slot->head != head || slot->length != value.length ||
            (value.length > WORD_BYTES &&
             !text_of_same_length_equal(value, values_at(&values, firsts[slot->entry - 1])))))
      slot = &slots[++at & mask];
    if (slot->entry == 0) {
      bytes += value.length + sizeof(uint32_t);
      if (count == most || bytes > LARGEST_DICTIONARY ||
          (count == SAMPLE && i < SAMPLE + SAMPLE / 16))
        return false;
      firsts[count++] = (uint32_t)i;
      *slot = (Slot){head, (uint32_t)value.length, (uint32_t)count};
    }
    indices[i] = slot->entry - 1;
  }
  writer->firsts.length = count * sizeof *firsts;
  return true;
}

/* It gives up once values turn out to repeat too little. Without memory there is none either. */
static bool make_dictionary(ChunkWriter *writer) {
  enum { MOST_ENTRIES = 1 << 15 };
  const Values values = values_of(writer);
  size_t most = writer->value_count / 4 < MOST_ENTRIES ? writer->value_count / 4 : MOST_ENTRIES;
  size_t slots = (size_t)2 << bits_for(most - (most > 0));
  buffer_clear(&writer->slots);
  if (writer->leaf->physical == PHYSICAL_BOOLEAN || most == 0 ||
      !buffer_extend(&writer->slots, slots * sizeof(Slot)) ||
      buffer_reserve(&writer->indices, writer->value_count * sizeof(uint32_t)) == NULL ||
      buffer_reserve(&writer->firsts, most * sizeof(uint32_t)) == NULL)
    return false;
  Slot *table = BUFFER_ITEMS(&writer->slots, Slot);
  return values.width == WORD_BYTES
             ? index_values(writer, (Values){values.bytes, .width = WORD_BYTES}, most, table,
                            slots - 1)
             : index_values(writer, values, most, table, slots - 1);
}

/* Bounds */

static ALWAYS_INLINE bool precedes(const Branch *leaf, Text a, Text b) {
  const ColumnType *type = leaf->type;
  if (type->kind == COLUMN_FLOAT)
    return float_of(a) < float_of(b);
  if (leaf->physical <= PHYSICAL_INT64)
    return type->is_unsigned ? (uint64_t)integer_of(a, true) < (uint64_t)integer_of(b, true)
                             : integer_of(a, false) < integer_of(b, false);
  if (type->kind == COLUMN_DECIMAL && *a.bytes != *b.bytes)
    return (signed char)*a.bytes < (signed char)*b.bytes;
  return text_compare(a, b) < 0;
}

/* Readers differ on what a NaN means for bounds, so a chunk with one has none. */
static void find_bounds(ChunkWriter *writer, bool has_dictionary) {
  static const char zeros[2][WORD_BYTES] = {"", "\0\0\0\0\0\0\0\x80"};
  const Branch *leaf = writer->leaf;
  const Values values = values_of(writer);
  size_t count = has_dictionary ? BUFFER_COUNT(&writer->firsts, uint32_t) : writer->value_count;
  bool is_float = leaf->type->kind == COLUMN_FLOAT;
  Text least = {0}, greatest = {0};
  writer->has_bounds = false;
  for (size_t i = 0; i < count; i++) {
    Text value =
        values_at(&values, has_dictionary ? BUFFER_ITEMS(&writer->firsts, uint32_t)[i] : i);
    if (is_float && isnan(float_of(value)))
      return;
    least = i == 0 || precedes(leaf, value, least) ? value : least;
    greatest = i == 0 || precedes(leaf, greatest, value) ? value : greatest;
  }
  writer->has_bounds =
      count > 0 && least.length <= LONGEST_BOUND && greatest.length <= LONGEST_BOUND;
  if (writer->has_bounds && is_float && float_of(least) == 0)
    least.bytes = zeros[1] + WORD_BYTES - least.length;
  if (writer->has_bounds && is_float && float_of(greatest) == 0)
    greatest.bytes = zeros[0];
  writer->least = least;
  writer->greatest = greatest;
}

/* Pages */

static void put_32(Buffer *bytes, size_t at, size_t number) {
  char word[WORD_BYTES];
  word_store(word, number);
  if (buffer_extend(bytes, at + sizeof(uint32_t)))
    memcpy(bytes->bytes + at, word, sizeof(uint32_t));
}

static void put_value(Buffer *page, const Values *values, size_t number) {
  Text value = values_at(values, number);
  if (values->starts != NULL)
    put_32(page, page->length, value.length);
  buffer_append(page, value.bytes, value.length);
}

static void put_plain(ChunkWriter *writer, size_t first, size_t count) {
  const Values values = values_of(writer);
  Buffer *page = &writer->page;
  size_t start = page->length;
  if (writer->leaf->physical == PHYSICAL_BOOLEAN) {
    for (size_t i = 0; i < count && buffer_extend(page, start + (count + 7) / 8); i++)
      page->bytes[start + i / 8] =
          (char)(page->bytes[start + i / 8] | values.bytes[first + i] << i % 8);
  } else if (values.starts == NULL) {
    buffer_append(page, values.bytes + first * values.width, count * values.width);
  } else {
    for (size_t i = 0; i < count; i++)
      put_value(page, &values, first + i);
  }
}

static void put_levels(Buffer *page, const Buffer *levels, size_t first, size_t count,
                       int greatest) {
  size_t start = page->length;
  if (greatest == 0)
    return;
  put_32(page, start, 0);
  runs_encode_bytes((const uint8_t *)levels->bytes + first, count, bits_for((uint64_t)greatest),
                    page);
  put_32(page, start, page->length - start - sizeof(uint32_t));
}

/* Adds the page in hand, after its header. */
static void end_page(ChunkWriter *writer, int type, size_t count, int encoding) {
  Text bytes = writer->page.bytes != NULL ? buffer_text(&writer->page) : text_of("");
  size_t start = writer->pages.length;
  if (writer->codec != NULL) {
    size_t length = codec_room(bytes.length);
    char *room = buffer_reserve(&writer->packed, length);
    bool is_packed =
        room != NULL && !writer->page.failed && writer->codec->pack(bytes, room, &length);
    writer->pages.failed |= !is_packed;
    bytes = is_packed ? (Text){room, length} : text_of("");
  }
  ThriftOut header = {&writer->pages, 0};
  thrift_put(&header, HEADER_TYPE, THRIFT_I32, type);
  thrift_put(&header, HEADER_BYTES, THRIFT_I32, (int64_t)writer->page.length);
  thrift_put(&header, HEADER_PACKED_BYTES, THRIFT_I32, (int64_t)bytes.length);
  ThriftOut inner = thrift_begin(&header, type == PAGE_DATA ? HEADER_DATA : HEADER_DICTIONARY);
  thrift_put(&inner, DATA_VALUES, THRIFT_I32, (int64_t)count);
  thrift_put(&inner, DATA_ENCODING, THRIFT_I32, encoding);
  if (type == PAGE_DATA) {
    thrift_put(&inner, DATA_DEFINITION_ENCODING, THRIFT_I32, ENCODING_RLE);
    thrift_put(&inner, DATA_REPETITION_ENCODING, THRIFT_I32, ENCODING_RLE);
  }
  thrift_end(&inner);
  thrift_end(&header);
  writer->unpacked_bytes += writer->pages.length - start + writer->page.length;
  buffer_append(&writer->pages, bytes.bytes, bytes.length);
  writer->pages.failed |= writer->page.failed;
  buffer_clear(&writer->page);
}

/* A page ends with a row, and goes by the mean size of a value. */
static size_t count_for_page(const ChunkWriter *writer, size_t first, bool has_dictionary) {
  const Gathered *gathered = &writer->gathered;
  size_t levels = gathered->definitions.length, mean = gathered->bytes.length / levels + 1;
  size_t count = has_dictionary || BYTES_FOR_A_PAGE / mean > LEVELS_FOR_A_PAGE
                     ? LEVELS_FOR_A_PAGE
                     : BYTES_FOR_A_PAGE / mean + 1;
  size_t end = count < levels - first ? first + count : levels;
  while (writer->leaf->repetition > 0 && end < levels && gathered->repetitions.bytes[end] != 0)
    end++;
  return end - first;
}

static void write_data_pages(ChunkWriter *writer, bool has_dictionary) {
  const Gathered *gathered = &writer->gathered;
  const Branch *leaf = writer->leaf;
  int width = bits_for(BUFFER_COUNT(&writer->firsts, uint32_t) - 1);
  for (size_t level = 0, value = 0; level < gathered->definitions.length;) {
    size_t count = count_for_page(writer, level, has_dictionary);
    size_t present =
        bytes_count((const uint8_t *)gathered->definitions.bytes + level, count, leaf->definition);
    put_levels(&writer->page, &gathered->repetitions, level, count, leaf->repetition);
    put_levels(&writer->page, &gathered->definitions, level, count, leaf->definition);
    if (has_dictionary) {
      buffer_append_byte(&writer->page, (char)(width > 0 ? width : 1));
      runs_encode(BUFFER_ITEMS(&writer->indices, uint32_t) + value, present, width > 0 ? width : 1,
                  &writer->page);
    } else {
      put_plain(writer, value, present);
    }
    end_page(writer, PAGE_DATA, count, has_dictionary ? ENCODING_DICTIONARY : ENCODING_PLAIN);
    level += count;
    value += present;
  }
}

void chunk_writer_run(Job *job) {
  ChunkWriter *writer = (ChunkWriter *)job;
  Gathered *gathered = &writer->gathered;
  char *padding = buffer_reserve(&gathered->bytes, WORD_BYTES);
  writer->pages.failed = padding == NULL;
  if (padding == NULL)
    return;
  memset(padding, 0, WORD_BYTES);
  const Values values = values_of(writer);
  writer->value_count = values.width > 0 ? gathered->bytes.length / values.width
                                         : BUFFER_COUNT(&gathered->ends, uint32_t) - 1;
  bool has_dictionary = make_dictionary(writer);
  find_bounds(writer, has_dictionary);
  for (size_t i = 0; has_dictionary && i < BUFFER_COUNT(&writer->firsts, uint32_t); i++)
    put_value(&writer->page, &values, BUFFER_ITEMS(&writer->firsts, uint32_t)[i]);
  if (has_dictionary)
    end_page(writer, PAGE_DICTIONARY, BUFFER_COUNT(&writer->firsts, uint32_t), ENCODING_PLAIN);
  writer->dictionary_bytes = writer->pages.length;
  write_data_pages(writer, has_dictionary);
}

void chunk_writer_describe(const ChunkWriter *writer, Compression compression, int64_t offset,
                           Text path, size_t depth, Buffer *bytes) {
  static const int encodings[] = {ENCODING_PLAIN, ENCODING_RLE, ENCODING_DICTIONARY};
  size_t levels = writer->gathered.definitions.length, used = writer->dictionary_bytes > 0 ? 3 : 2;
  ThriftOut chunk = {bytes, 0};
  thrift_put(&chunk, CHUNK_OFFSET, THRIFT_I64, 0);
  ThriftOut meta = thrift_begin(&chunk, CHUNK_META);
  thrift_put(&meta, META_TYPE, THRIFT_I32, writer->leaf->physical);
  thrift_put_list(&meta, META_ENCODINGS, THRIFT_I32, used);
  for (size_t i = 0; i < used; i++)
    varint_put(bytes, zigzag(encodings[i]));
  thrift_put_list(&meta, META_PATH, THRIFT_BINARY, depth);
  buffer_append(bytes, path.bytes, path.length);
  thrift_put(&meta, META_COMPRESSION, THRIFT_I32, compression);
  thrift_put(&meta, META_VALUES, THRIFT_I64, (int64_t)levels);
  thrift_put(&meta, META_BYTES, THRIFT_I64, (int64_t)writer->unpacked_bytes);
  thrift_put(&meta, META_PACKED_BYTES, THRIFT_I64, (int64_t)writer->pages.length);
  thrift_put(&meta, META_DATA_OFFSET, THRIFT_I64, offset + (int64_t)writer->dictionary_bytes);
  if (writer->dictionary_bytes > 0)
    thrift_put(&meta, META_DICTIONARY_OFFSET, THRIFT_I64, offset);
  ThriftOut statistics = thrift_begin(&meta, META_STATISTICS);
  thrift_put(&statistics, STATISTIC_NULLS, THRIFT_I64, (int64_t)(levels - writer->value_count));
  if (writer->has_bounds) {
    thrift_put_binary(&statistics, STATISTIC_MAX, writer->greatest);
    thrift_put_binary(&statistics, STATISTIC_MIN, writer->least);
  }
  thrift_end(&statistics);
  thrift_end(&meta);
  thrift_end(&chunk);
}

bool chunk_writer_clear(ChunkWriter *writer) {
  Gathered *gathered = &writer->gathered;
  Buffer *buffers[] = {&gathered->definitions, &gathered->repetitions, &gathered->bytes,
                       &gathered->ends,        &writer->pages,         &writer->firsts};
  for (size_t i = 0; i < sizeof buffers / sizeof(Buffer *); i++)
    buffer_clear(buffers[i]);
  writer->unpacked_bytes = 0;
  return writer->leaf->width > 0 || buffer_extend(&gathered->ends, sizeof(uint32_t));
}

void chunk_writer_free(ChunkWriter *writer) {
  Gathered *gathered = &writer->gathered;
  Buffer *buffers[] = {&gathered->definitions, &gathered->repetitions, &gathered->bytes,
                       &gathered->ends,        &writer->pages,         &writer->indices,
                       &writer->firsts,        &writer->slots,         &writer->page,
                       &writer->packed};
  for (size_t i = 0; i < sizeof buffers / sizeof(Buffer *); i++)
    buffer_free(buffers[i]);
}
