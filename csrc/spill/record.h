/* What is sorted or spilled: a head, a key that orders by its bytes, and an item. Not aligned. */
#ifndef WEIR_SPILL_RECORD_H
#define WEIR_SPILL_RECORD_H

#include <stdint.h>

#include "base/buffer.h"
#include "base/word.h"

typedef struct SortRecordHead {
  uint32_t key_length, item_length;
} SortRecordHead;

static inline SortRecordHead sort_record_head(const char *record) {
  SortRecordHead head;
  memcpy(&head, record, sizeof head);
  return head;
}

static inline Text sort_record_key(const char *record) {
  return (Text){record + sizeof(SortRecordHead), sort_record_head(record).key_length};
}

static inline Text sort_record_item(const char *record) {
  SortRecordHead head = sort_record_head(record);
  return (Text){record + sizeof head + head.key_length, head.item_length};
}

static inline size_t sort_record_size(const char *record) {
  SortRecordHead head = sort_record_head(record);
  return sizeof head + head.key_length + head.item_length;
}

/* Writes a number into a key, in up to eight bytes, so that keys order as the numbers do. */
static inline char *write_in_order(char *at, uint64_t number, int bytes) {
  Word word = __builtin_bswap64(number << 8 * (WORD_BYTES - bytes));
  word = word_load((const char *)&word);
  return (char *)memcpy(at, &word, (size_t)bytes) + bytes;
}

static inline uint64_t read_in_order(const char *at, int bytes) {
  char padded[WORD_BYTES] = {0};
  return __builtin_bswap64(word_load(memcpy(padded, at, (size_t)bytes))) >>
         8 * (WORD_BYTES - bytes);
}

/* The first bytes of a key as a number, which settles most comparisons. */
static inline uint64_t leading_word(Text key) {
  char padded[WORD_BYTES] = {0};
  return __builtin_bswap64(
      word_load(key.length >= WORD_BYTES ? key.bytes : memcpy(padded, key.bytes, key.length)));
}

/* Begins a record, whose item is what is appended until sort_record_end. Returns its offset. */
static inline size_t sort_record_begin(Buffer *records, Text key) {
  size_t start = records->length;
  SortRecordHead head = {(uint32_t)key.length, 0};
  records->failed |= key.length > UINT32_MAX;
  buffer_append(records, &head, sizeof head);
  buffer_append(records, key.bytes, key.length);
  return start;
}

/* False without memory, or if it is too long. */
static inline bool sort_record_end(Buffer *records, size_t start) {
  if (records->failed)
    return false;
  SortRecordHead head = sort_record_head(records->bytes + start);
  size_t length = records->length - start - sizeof head - head.key_length;
  head.item_length = (uint32_t)length;
  memcpy(records->bytes + start, &head, sizeof head);
  return length <= UINT32_MAX;
}

static inline bool sort_record_append(Buffer *records, Text key, Text item) {
  size_t start = sort_record_begin(records, key);
  buffer_append(records, item.bytes, item.length);
  return sort_record_end(records, start);
}

#endif
