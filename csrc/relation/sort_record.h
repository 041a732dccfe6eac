/* What is sorted: a head, then a key (see sort_key.h) and a packed item, at any alignment. */
#ifndef WEIR_RELATION_SORT_RECORD_H
#define WEIR_RELATION_SORT_RECORD_H

#include <stdint.h>

#include "base/buffer.h"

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

/* False without memory, or if it is too long. */
static inline bool sort_record_append(Buffer *records, Text key, Text item) {
  SortRecordHead head = {(uint32_t)key.length, (uint32_t)item.length};
  return key.length <= UINT32_MAX && item.length <= UINT32_MAX &&
         buffer_append(records, &head, sizeof head) &&
         buffer_append(records, key.bytes, key.length) &&
         buffer_append(records, item.bytes, item.length);
}

#endif
