/* Thrift's compact protocol, in which Parquet has its footer and the headers of its pages. */
#ifndef WEIR_FORMAT_PARQUET_THRIFT_H
#define WEIR_FORMAT_PARQUET_THRIFT_H

#include "base/buffer.h"

enum { THRIFT_FIELDS = 20 }; /* those with greater numbers are passed over */

/* A struct whose nested parts are still bytes. What is absent is zero. */
typedef struct Thrift {
  uint32_t present;               /* a bit for each field */
  int64_t numbers[THRIFT_FIELDS]; /* an integer, a boolean, or the length of a list */
  Text parts[THRIFT_FIELDS];      /* a binary, a struct, or the elements of a list */
} Thrift;

/* Takes a number of seven bits a byte off the front. False if there is none. */
bool varint_take(Text *bytes, uint64_t *number);

static inline int64_t unzigzag(uint64_t number) {
  return (int64_t)(number >> 1 ^ (0 - (number & 1)));
}

static inline uint64_t zigzag(int64_t number) {
  return (uint64_t)number << 1 ^ (uint64_t)(number >> 63);
}

/* Takes a struct off the front. False if it is damaged or cut off. */
bool thrift_take(Text *bytes, Thrift *taken);

static inline bool thrift_has(const Thrift *thrift, int field) {
  return (thrift->present >> field & 1) != 0;
}

/* False, with an empty part, unless that field is a struct. */
bool thrift_part(const Thrift *thrift, int field, Thrift *part);

/* The one field of a union; 0 if it has none that is known. */
static inline int thrift_choice(const Thrift *thrift) {
  return thrift->present != 0 ? __builtin_ctz(thrift->present) : 0;
}

/* Writing. Failure shows in the buffer. */

typedef enum ThriftType {
  THRIFT_TRUE = 1,
  THRIFT_FALSE,
  THRIFT_BYTE,
  THRIFT_I16,
  THRIFT_I32,
  THRIFT_I64,
  THRIFT_DOUBLE,
  THRIFT_BINARY,
  THRIFT_LIST,
  THRIFT_SET,
  THRIFT_MAP,
  THRIFT_STRUCT,
  THRIFT_UUID,
} ThriftType;

/* A struct that is being written. Its fields rise, by less than 16 each time. */
typedef struct ThriftOut {
  Buffer *bytes;
  int last;
} ThriftOut;

void varint_put(Buffer *bytes, uint64_t number);

/* For a boolean the type is THRIFT_TRUE. */
void thrift_put(ThriftOut *out, int field, ThriftType type, int64_t number);

void thrift_put_binary(ThriftOut *out, int field, Text bytes);

/* The elements follow: varints, binaries after their lengths, or structs. */
void thrift_put_list(ThriftOut *out, int field, ThriftType type, size_t count);

ThriftOut thrift_begin(ThriftOut *out, int field);

static inline void thrift_end(ThriftOut *out) {
  buffer_append_byte(out->bytes, 0);
}

#endif
