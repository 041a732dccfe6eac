/* A value that is no table, as a tag byte and its content. Numbers take seven bits a byte. */
#ifndef WEIR_RELATION_PACKED_SCALAR_H
#define WEIR_RELATION_PACKED_SCALAR_H

#include "base/buffer.h"
#include "batch/value.h"

typedef enum Tag {
  TAG_NIL,
  TAG_NULL,
  TAG_FALSE,
  TAG_TRUE,
  TAG_INTEGER,
  TAG_FLOAT,
  TAG_OPAQUE, /* only its place is kept */
  TAG_ARRAY,  /* this and the next two are for those who pack tables */
  TAG_MARKED_ARRAY,
  TAG_RECORD,
  TAG_TEXT,
  TAG_SHORT_TEXT, /* and every tag above it: the difference is the length */
} Tag;

enum {
  LONGEST_SHORT_TEXT = UINT8_MAX - TAG_SHORT_TEXT,
  LONGEST_HEAD = 11, /* a tag and a number */
};

static inline bool packed_is_table(const char *at) {
  return (unsigned char)*at >= TAG_ARRAY && (unsigned char)*at <= TAG_RECORD;
}

/* The most bytes that write_scalar takes. */
static inline size_t scalar_room(Value value) {
  return LONGEST_HEAD + (value.type == VALUE_TEXT ? (size_t)value.length : 0);
}

/* The writers return the place after what they wrote. */

static inline char *write_number(char *at, uint64_t number) {
  for (; number >= 0x80; number >>= 7)
    *at++ = (char)(number | 0x80);
  *at++ = (char)number;
  return at;
}

static ALWAYS_INLINE void write_ends(char *at, Text text, size_t width) {
  memcpy(at, text.bytes, width);
  memcpy(at + text.length - width, text.bytes + text.length - width, width);
}

/* Most cells are short, and take no call. */
static inline char *write_bytes(char *at, Text text) {
  if (text.length > 16)
    memcpy(at, text.bytes, text.length);
  else if (text.length >= 8)
    write_ends(at, text, 8);
  else if (text.length >= 4)
    write_ends(at, text, 4);
  else if (text.length >= 2)
    write_ends(at, text, 2);
  else if (text.length == 1)
    *at = *text.bytes;
  return at + text.length;
}

static ALWAYS_INLINE char *write_scalar(char *at, Value value) {
  if (value.type == VALUE_TEXT) {
    *at++ = (char)(value.length <= LONGEST_SHORT_TEXT ? TAG_SHORT_TEXT + value.length : TAG_TEXT);
    at = value.length <= LONGEST_SHORT_TEXT ? at : write_number(at, value.length);
    return write_bytes(at, value_as_text(value));
  }
  switch (value.type) {
  case VALUE_INTEGER: /* the sign goes last, so that small negative numbers are short too */
    *at++ = TAG_INTEGER;
    return write_number(at, (uint64_t)value.as.integer << 1 ^ -(uint64_t)(value.as.integer < 0));
  case VALUE_OPAQUE:
    *at++ = TAG_OPAQUE;
    return write_number(at, value.length);
  case VALUE_FLOAT:
    *at++ = TAG_FLOAT;
    memcpy(at, &value.as, sizeof value.as);
    return at + sizeof value.as;
  case VALUE_BOOLEAN:
    *at++ = value.as.boolean ? TAG_TRUE : TAG_FALSE;
    return at;
  default:
    *at++ = value.type == VALUE_NULL ? TAG_NULL : TAG_NIL;
    return at;
  }
}

/* Leaves failure to the buffer's flag. */
static inline void put_number(Buffer *bytes, uint64_t number) {
  char *at = buffer_reserve(bytes, LONGEST_HEAD);
  if (at != NULL)
    bytes->length += (size_t)(write_number(at, number) - at);
}

static inline uint64_t take_number(const char **at) {
  uint64_t number = 0;
  for (unsigned shift = 0;; shift += 7) {
    unsigned char byte = (unsigned char)*(*at)++;
    number |= (uint64_t)(byte & 0x7F) << shift;
    if (byte < 0x80)
      return number;
  }
}

/* Returns the place after it. Text stands on the bytes. */
static ALWAYS_INLINE const char *take_scalar(const char *at, Value *value) {
  unsigned tag = (unsigned char)*at++;
  if (tag >= TAG_TEXT) {
    size_t length = tag == TAG_TEXT ? take_number(&at) : tag - TAG_SHORT_TEXT;
    *value = value_text((Text){at, length});
    return at + length;
  }
  if (tag == TAG_INTEGER) {
    uint64_t folded = take_number(&at);
    *value = value_integer((int64_t)(folded >> 1 ^ -(folded & 1)));
    return at;
  }
  if (tag == TAG_FLOAT) {
    *value = (Value){.type = VALUE_FLOAT};
    memcpy(&value->as, at, sizeof value->as);
    return at + sizeof value->as;
  }
  if (tag == TAG_OPAQUE)
    *value = (Value){.type = VALUE_OPAQUE, .length = (uint32_t)take_number(&at)};
  else
    *value = tag >= TAG_FALSE ? value_boolean(tag == TAG_TRUE)
                              : (Value){.type = tag == TAG_NULL ? VALUE_NULL : VALUE_NIL};
  return at;
}

#endif
