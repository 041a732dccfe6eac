#include "format/parquet/thrift.h"

enum { DEEPEST = 16, LONG_LIST = 15 };

static bool take_bytes(Text *bytes, uint64_t length, Text *taken) {
  if (length > bytes->length)
    return false;
  *taken = (Text){bytes->bytes, length};
  *bytes = text_after(*bytes, length);
  return true;
}

static bool take_byte(Text *bytes, unsigned *byte) {
  Text taken;
  if (!take_bytes(bytes, 1, &taken))
    return false;
  *byte = (unsigned char)*taken.bytes;
  return true;
}

bool varint_take(Text *bytes, uint64_t *number) {
  unsigned byte = 0x80;
  *number = 0;
  for (int shift = 0; byte >= 0x80; shift += 7) {
    if (shift > 63 || !take_byte(bytes, &byte))
      return false;
    *number |= (uint64_t)(byte & 0x7F) << shift;
  }
  return true;
}

static bool take_struct(Text *bytes, Thrift *taken, int depth);
static bool take_value(Text *bytes, unsigned type, int64_t *number, Text *part, int depth);

/* Each element takes a byte at least, so no count can make this slow. */
static bool take_elements(Text *bytes, uint64_t count, const unsigned types[2], int depth) {
  for (uint64_t i = 0; i < count; i++) {
    int64_t number = 0;
    Text part;
    unsigned type = types[i % 2];
    if (!take_value(bytes, type == THRIFT_TRUE || type == THRIFT_FALSE ? THRIFT_BYTE : type,
                    &number, &part, depth + 1))
      return false;
  }
  return true;
}

static bool take_list(Text *bytes, int64_t *number, Text *part, int depth) {
  unsigned head = 0;
  if (!take_byte(bytes, &head))
    return false;
  uint64_t count = head >> 4;
  if (count == LONG_LIST && !varint_take(bytes, &count))
    return false;
  *number = (int64_t)count;
  *part = *bytes;
  bool is_taken = take_elements(bytes, count, (unsigned[]){head & 0xF, head & 0xF}, depth);
  part->length -= bytes->length;
  return is_taken;
}

static bool take_value(Text *bytes, unsigned type, int64_t *number, Text *part, int depth) {
  uint64_t word = 0;
  unsigned byte = 0;
  bool is_taken = depth < DEEPEST;
  switch (is_taken ? type : 0) {
  case THRIFT_TRUE:
  case THRIFT_FALSE:
    *number = type == THRIFT_TRUE;
    return true;
  case THRIFT_BYTE:
    is_taken = take_byte(bytes, &byte);
    *number = byte;
    return is_taken;
  case THRIFT_I16:
  case THRIFT_I32:
  case THRIFT_I64:
    is_taken = varint_take(bytes, &word);
    *number = unzigzag(word);
    return is_taken;
  case THRIFT_DOUBLE:
  case THRIFT_UUID:
    return take_bytes(bytes, type == THRIFT_DOUBLE ? 8 : 16, part);
  case THRIFT_BINARY:
    return varint_take(bytes, &word) && take_bytes(bytes, word, part);
  case THRIFT_LIST:
  case THRIFT_SET:
    return take_list(bytes, number, part, depth);
  case THRIFT_MAP:
    return varint_take(bytes, &word) && word <= bytes->length &&
           (word == 0 ||
            (take_byte(bytes, &byte) &&
             take_elements(bytes, 2 * word, (unsigned[]){byte >> 4, byte & 0xF}, depth)));
  case THRIFT_STRUCT:
    *part = *bytes;
    is_taken = take_struct(bytes, NULL, depth + 1);
    part->length -= bytes->length;
    return is_taken;
  default:
    return false;
  }
}

/* With nowhere to put it, it only passes over it. */
static bool take_struct(Text *bytes, Thrift *taken, int depth) {
  for (uint64_t field = 0;;) {
    unsigned head = 0;
    int64_t number = 0;
    Text part = {0};
    if (!take_byte(bytes, &head))
      return false;
    if (head == 0)
      return true;
    if (head >> 4 == 0 && !varint_take(bytes, &field))
      return false;
    field = head >> 4 == 0 ? (uint64_t)unzigzag(field) : field + (head >> 4);
    if (!take_value(bytes, head & 0xF, &number, &part, depth))
      return false;
    if (taken != NULL && field < THRIFT_FIELDS) {
      taken->present |= 1U << field;
      taken->numbers[field] = number;
      taken->parts[field] = part;
    }
  }
}

bool thrift_take(Text *bytes, Thrift *taken) {
  *taken = (Thrift){0};
  return take_struct(bytes, taken, 0);
}

bool thrift_part(const Thrift *thrift, int field, Thrift *part) {
  Text bytes = thrift->parts[field];
  if (thrift_take(&bytes, part))
    return true;
  *part = (Thrift){0};
  return false;
}

/* Writing */

void varint_put(Buffer *bytes, uint64_t number) {
  for (; number >= 0x80; number >>= 7)
    buffer_append_byte(bytes, (char)(number | 0x80));
  buffer_append_byte(bytes, (char)number);
}

static void put_head(ThriftOut *out, int field, ThriftType type) {
  buffer_append_byte(out->bytes, (char)((unsigned)(field - out->last) << 4 | type));
  out->last = field;
}

void thrift_put(ThriftOut *out, int field, ThriftType type, int64_t number) {
  put_head(out, field, type == THRIFT_TRUE && number == 0 ? THRIFT_FALSE : type);
  if (type == THRIFT_BYTE)
    buffer_append_byte(out->bytes, (char)number);
  else if (type != THRIFT_TRUE)
    varint_put(out->bytes, zigzag(number));
}

void thrift_put_binary(ThriftOut *out, int field, Text bytes) {
  put_head(out, field, THRIFT_BINARY);
  varint_put(out->bytes, bytes.length);
  buffer_append(out->bytes, bytes.bytes, bytes.length);
}

void thrift_put_list(ThriftOut *out, int field, ThriftType type, size_t count) {
  put_head(out, field, THRIFT_LIST);
  buffer_append_byte(out->bytes, (char)((count < LONG_LIST ? count : LONG_LIST) << 4 | type));
  if (count >= LONG_LIST)
    varint_put(out->bytes, count);
}

ThriftOut thrift_begin(ThriftOut *out, int field) {
  put_head(out, field, THRIFT_STRUCT);
  return (ThriftOut){out->bytes, 0};
}
