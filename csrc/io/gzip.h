/* What reading and writing gzip agree on. */
#ifndef WEIR_IO_GZIP_H
#define WEIR_IO_GZIP_H

#include <zlib.h>

#include "base/memory.h"
#include "base/text.h"

enum { GZIP_WINDOW_BITS = MAX_WBITS + 16 }; /* zlib's way to ask for the gzip wrapper */

static inline void *gzip_allocate(void *unused, unsigned count, unsigned size) {
  (void)unused;
  return memory_zeroed(count, size);
}

static inline void gzip_free(void *unused, void *block) {
  (void)unused;
  memory_free(block);
}

/* A stream that is yet to be initialised, and whose memory is counted. */
static inline z_stream gzip_new_stream(void) {
  return (z_stream){.zalloc = gzip_allocate, .zfree = gzip_free};
}

/* Whether a file of this name holds gzip. */
static inline bool gzip_is_named(const char *path) {
  Text name = text_of(path), ending = text_of(".gz");
  return name.length > ending.length &&
         text_equal_in_any_case(text_after(name, name.length - ending.length), ending);
}

#endif
