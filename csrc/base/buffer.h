/*
 * Bytes that grow at the end; also the growing array of any type. A zeroed Buffer is empty.
 * Running out of memory sets `failed` until the next clear, so a writer may append many times
 * and check once.
 */
#ifndef WEIR_BASE_BUFFER_H
#define WEIR_BASE_BUFFER_H

#include "base/text.h"

typedef struct Buffer {
  char *bytes;
  size_t length;
  size_t capacity;
  bool failed;
} Buffer;

char *buffer_grow(Buffer *buffer, size_t extra);

/* Room for `extra` bytes past the end, or NULL. The caller adds what it uses to `length`. */
static inline char *buffer_reserve(Buffer *buffer, size_t extra) {
  if (extra >= buffer->capacity - buffer->length)
    return buffer_grow(buffer, extra);
  return buffer->bytes + buffer->length;
}

static inline bool buffer_append(Buffer *buffer, const void *bytes, size_t length) {
  char *end = buffer_reserve(buffer, length);
  if (end != NULL && length > 0) {
    memcpy(end, bytes, length);
    buffer->length += length;
  }
  return end != NULL;
}

static inline bool buffer_append_byte(Buffer *buffer, char byte) {
  return buffer_append(buffer, &byte, 1);
}

/* Adds zeros until it is at least so long. False without memory. */
static inline bool buffer_extend(Buffer *buffer, size_t length) {
  if (length <= buffer->length)
    return true;
  char *end = buffer_reserve(buffer, length - buffer->length);
  if (end != NULL) {
    memset(end, 0, length - buffer->length);
    buffer->length = length;
  }
  return end != NULL;
}

static inline Text buffer_text(const Buffer *buffer) {
  return (Text){buffer->bytes, buffer->length};
}

static inline void buffer_clear(Buffer *buffer) {
  buffer->length = 0;
  buffer->failed = false;
}

#define BUFFER_ITEMS(buffer, Type) ((Type *)(void *)(buffer)->bytes)
#define BUFFER_COUNT(buffer, Type) ((buffer)->length / sizeof(Type))

/* Leaves the buffer empty and fit for use. */
void buffer_free(Buffer *buffer);

#endif
