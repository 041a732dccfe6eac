#include "relation/sort_key.h"

#include <math.h>

enum { TAG_END, TAG_FALSE, TAG_TRUE, TAG_NUMBER, TAG_TEXT, TAG_ARRAY, TAG_RECORD, TAG_OPAQUE };
enum { TAG_NULL = 0xFF };

static void append_tagged(Buffer *bytes, char tag, uint64_t word) {
  char *at = buffer_reserve(bytes, 1 + sizeof word);
  if (at == NULL)
    return;
  *at++ = tag;
#pragma GCC unroll 8
  for (int shift = 56; shift >= 0; shift -= 8)
    *at++ = (char)(word >> shift);
  bytes->length += 1 + sizeof word;
}

/* The nearest float, and for the large ones how far the integer is from that. */
static void append_number(Buffer *bytes, Value number) {
  double real = number.type == VALUE_INTEGER ? (double)number.as.integer : number.as.real + 0.0;
  uint64_t bits = 0, sign = (uint64_t)1 << 63;
  memcpy(&bits, &real, sizeof bits);
  append_tagged(bytes, TAG_NUMBER, isnan(real) ? UINT64_MAX : bits & sign ? ~bits : bits | sign);
  if (fabs(real) >= 0x1p53) {
    uint64_t nearest = real >= 0x1p63 ? sign : real < -0x1p63 ? 0 : (uint64_t)(int64_t)real;
    uint64_t excess = number.type == VALUE_INTEGER ? (uint64_t)number.as.integer - nearest : 0;
    append_tagged(bytes, TAG_NUMBER, excess ^ sign);
  }
}

/* It ends in a 0, so the bytes 0 and 1 become 1 1 and 1 2. */
static void append_text(Buffer *bytes, Text text) {
  char *at = buffer_reserve(bytes, 2 * text.length + 2);
  if (at == NULL)
    return;
  *at++ = TAG_TEXT;
  for (size_t i = 0; i < text.length; i++) {
    char byte = text.bytes[i];
    if ((unsigned char)byte <= 1) {
      *at++ = 1;
      byte++;
    }
    *at++ = byte;
  }
  *at++ = TAG_END;
  bytes->length = (size_t)(at - bytes->bytes);
}

static void append_value(Buffer *bytes, Value value);

static void append_table(Buffer *bytes, Value table) {
  size_t start = bytes->length;
  buffer_append_byte(bytes, TAG_ARRAY);
  for (uint32_t i = 0; table.type == VALUE_ARRAY && i < table.length; i++)
    append_value(bytes, table.as.items[i]);
  for (uint32_t i = 0; table.type == VALUE_RECORD && i < table.as.record->shape->count; i++) {
    const Shape *shape = table.as.record->shape;
    Value cell = table.as.record->cells[shape->by_key[i]];
    if (cell.type == VALUE_NIL || bytes->failed)
      continue;
    bytes->bytes[start] = TAG_RECORD;
    append_value(bytes, shape->fields[shape->by_key[i]].key);
    append_value(bytes, cell);
  }
  buffer_append_byte(bytes, TAG_END);
}

static void append_value(Buffer *bytes, Value value) {
  if (value.type == VALUE_TEXT)
    append_text(bytes, value_as_text(value));
  else if (value_is_number(value))
    append_number(bytes, value);
  else if (value_is_table(value))
    append_table(bytes, value);
  else if (value.type == VALUE_OPAQUE)
    append_tagged(bytes, TAG_OPAQUE, (uintptr_t)value.as.address);
  else
    buffer_append_byte(bytes,
                       (char)(value_is_missing(value) ? TAG_NULL : TAG_FALSE + value.as.boolean));
}

void sort_key_append(Buffer *bytes, Value key, bool descending) {
  size_t start = bytes->length;
  append_value(bytes, key);
  for (size_t at = start; descending && !value_is_missing(key) && at < bytes->length; at++)
    bytes->bytes[at] = (char)~bytes->bytes[at];
}
