/*
 * A radix sort from the most significant bits down. The entries of a range agree in the first
 * `depth` bytes of their keys and carry the next eight, so the records are read only when a range
 * agrees in those too.
 */
#include "spill/sorter.h"

#include "base/word.h"

enum { FEW = 24, WIDEST_DIGIT = 12, ENTRIES_FOR_A_STEP = 1 << 15, READ_AHEAD = 16 };

typedef struct Range {
  size_t start, end, depth;
} Range;

/* A word of room follows the records. No key starts another, so any bytes may follow one. */
static uint64_t key_word(const char *record, size_t depth) {
  Text key = sort_record_key(record);
  uint64_t word = __builtin_bswap64(word_load(key.bytes + depth));
  size_t left = key.length - depth;
  return left >= WORD_BYTES ? word : word & ~(UINT64_MAX >> 8 * left);
}

bool sorter_add(Sorter *sorter, Text key, Text item) {
  SortEntry entry = {.offset = sorter->records.length};
  if (!sort_record_append(&sorter->records, key, item) ||
      buffer_reserve(&sorter->records, WORD_BYTES) == NULL)
    return false;
  entry.word = key_word(sorter->records.bytes + entry.offset, 0);
  return buffer_append(&sorter->entries, &entry, sizeof entry);
}

bool sorter_adopt(Sorter *sorter, Buffer *records) {
  buffer_free(&sorter->records);
  sorter->records = *records;
  *records = (Buffer){0};
  if (buffer_reserve(&sorter->records, WORD_BYTES) == NULL)
    return false;
  const char *bytes = sorter->records.bytes;
  for (size_t at = 0; at < sorter->records.length; at += sort_record_size(bytes + at))
    buffer_append(&sorter->entries, &(SortEntry){key_word(bytes + at, 0), at}, sizeof(SortEntry));
  return !sorter->entries.failed;
}

void sorter_remove(Sorter *sorter, const char *is_out) {
  SortEntry *entries = BUFFER_ITEMS(&sorter->entries, SortEntry);
  size_t count = 0, length = 0;
  for (size_t i = 0; i < sorter_count(sorter); i++) {
    if (is_out[i])
      continue;
    size_t size = sort_record_size(sorter_record(sorter, i));
    memmove(sorter->records.bytes + length, sorter_record(sorter, i), size);
    entries[count++] = (SortEntry){entries[i].word, length};
    length += size;
  }
  sorter->records.length = length;
  sorter->entries.length = count * sizeof *entries;
}

static bool add_range(Sorter *sorter, Range range) {
  return range.end - range.start < 2 || buffer_append(&sorter->ranges, &range, sizeof range);
}

bool sorter_start(Sorter *sorter) {
  return buffer_reserve(&sorter->spare, sorter->entries.length) != NULL &&
         add_range(sorter, (Range){0, sorter_count(sorter), 0});
}

static bool comes_before(const char *records, SortEntry a, SortEntry b) {
  if (a.word != b.word)
    return a.word < b.word;
  return text_compare(sort_record_key(records + a.offset), sort_record_key(records + b.offset)) < 0;
}

static void sort_few(const char *records, SortEntry *entries, size_t count) {
  for (size_t i = 1; i < count; i++) {
    SortEntry moving = entries[i];
    size_t at = i;
    for (; at > 0 && comes_before(records, moving, entries[at - 1]); at--)
      entries[at] = entries[at - 1];
    entries[at] = moving;
  }
}

static bool go_deeper(Sorter *sorter, SortEntry *entries, Range range) {
  const char *records = sorter->records.bytes;
  size_t count = range.end - range.start;
  range.depth += WORD_BYTES;
  if (sort_record_key(records + entries[0].offset).length <= range.depth)
    return true;
  for (size_t i = 0; i < count; i++) {
    if (i + READ_AHEAD < count)
      __builtin_prefetch(records + entries[i + READ_AHEAD].offset + range.depth);
    entries[i].word = key_word(records + entries[i].offset, range.depth);
  }
  return add_range(sorter, range);
}

/* Deals the entries out by the highest bits in which some differ. */
static bool deal(Sorter *sorter, SortEntry *entries, Range range, uint64_t differences) {
  size_t count = range.end - range.start, places[1 << WIDEST_DIGIT];
  int top = 64 - __builtin_clzll(differences), width = 63 - __builtin_clzll(count);
  width = width < WIDEST_DIGIT ? width : WIDEST_DIGIT;
  width = width < top ? width : top;
  size_t digits = (size_t)1 << width;
  int shift = top - width;
  memset(places, 0, digits * sizeof *places);
  for (size_t i = 0; i < count; i++)
    places[entries[i].word >> shift & (digits - 1)]++;
  size_t end = count;
  for (size_t digit = digits; digit-- > 0; end = places[digit]) {
    places[digit] = end - places[digit];
    if (!add_range(sorter, (Range){range.start + places[digit], range.start + end, range.depth}))
      return false;
  }
  SortEntry *spare = BUFFER_ITEMS(&sorter->spare, SortEntry);
  for (size_t i = 0; i < count; i++)
    spare[places[entries[i].word >> shift & (digits - 1)]++] = entries[i];
  memcpy(entries, spare, count * sizeof *entries);
  return true;
}

static bool sort_range(Sorter *sorter, Range range) {
  SortEntry *entries = BUFFER_ITEMS(&sorter->entries, SortEntry) + range.start;
  size_t count = range.end - range.start;
  if (count <= FEW) {
    sort_few(sorter->records.bytes, entries, count);
    return true;
  }
  uint64_t differences = 0;
  for (size_t i = 1; i < count; i++)
    differences |= entries[i].word ^ entries[0].word;
  return differences == 0 ? go_deeper(sorter, entries, range)
                          : deal(sorter, entries, range, differences);
}

static const Range *first_range(const Sorter *sorter) {
  return BUFFER_ITEMS(&sorter->ranges, const Range) + BUFFER_COUNT(&sorter->ranges, Range) - 1;
}

bool sorter_step(Sorter *sorter) {
  for (size_t work = 0; work < ENTRIES_FOR_A_STEP && sorter->ranges.length > 0;) {
    Range range = *first_range(sorter);
    sorter->ranges.length -= sizeof range;
    work += range.end - range.start;
    if (!sort_range(sorter, range))
      return false;
  }
  return true;
}

size_t sorter_ready(const Sorter *sorter) {
  return sorter->ranges.length == 0 ? sorter_count(sorter) : first_range(sorter)->start;
}

void sorter_clear(Sorter *sorter) {
  buffer_clear(&sorter->records);
  buffer_clear(&sorter->entries);
  buffer_clear(&sorter->ranges);
}

void sorter_free(Sorter *sorter) {
  buffer_free(&sorter->records);
  buffer_free(&sorter->entries);
  buffer_free(&sorter->spare);
  buffer_free(&sorter->ranges);
}
