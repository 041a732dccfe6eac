/* Bytes that are added at the end and used up at the front. A zeroed Window is empty. */
#ifndef WEIR_IO_WINDOW_H
#define WEIR_IO_WINDOW_H

#include "base/buffer.h"
#include "format/decoder.h"

/* What one step of reading adds at most: large against a system call, small against the cache. */
enum { WINDOW_BLOCK = 1 << 17 };

typedef struct Window {
  Buffer buffer;
  size_t used; /* bytes at the front */
} Window;

/* The bytes not yet used, with a decoder's padding after them. */
static inline Text window_text(const Window *window) {
  static const char nothing[DECODER_PADDING];
  if (window->buffer.bytes == NULL)
    return (Text){nothing, 0};
  return text_after(buffer_text(&window->buffer), window->used);
}

/* Room for a block at the end, or NULL. The bytes not yet used may move. */
static inline char *window_reserve(Window *window) {
  Text rest = window_text(window);
  if (window->used > 0)
    memmove(window->buffer.bytes, rest.bytes, rest.length);
  window->buffer.length = rest.length;
  window->used = 0;
  return buffer_reserve(&window->buffer, WINDOW_BLOCK + DECODER_PADDING);
}

/* Adds `length` bytes of those reserved. */
static inline void window_add(Window *window, size_t length) {
  window->buffer.length += length;
  memset(window->buffer.bytes + window->buffer.length, 0, DECODER_PADDING);
}

#endif
