#include "base/buffer.h"

#include <stdint.h>

#include "base/memory.h"
#include "base/pages.h"

enum { LEAST_CAPACITY = 64 };

char *buffer_grow(Buffer *buffer, size_t extra) {
  size_t needed = buffer->length + extra + LEAST_CAPACITY;
  size_t capacity = needed > 2 * buffer->capacity ? needed : 2 * buffer->capacity;
  char *bytes = extra > SIZE_MAX / 4 ? NULL : memory_resize(buffer->bytes, capacity);
  if (bytes == NULL) {
    buffer->failed = true;
    return NULL;
  }
  pages_prefer_huge(bytes, capacity);
  buffer->bytes = bytes;
  buffer->capacity = capacity;
  return bytes + buffer->length;
}

void buffer_free(Buffer *buffer) {
  memory_free(buffer->bytes);
  *buffer = (Buffer){0};
}
