/* What reading and writing gzip agree on. */
#ifndef WEIR_IO_GZIP_H
#define WEIR_IO_GZIP_H

#include <zlib.h>

#include "base/text.h"

enum { GZIP_WINDOW_BITS = MAX_WBITS + 16 }; /* zlib's way to ask for the gzip wrapper */

/* Whether a file of this name holds gzip. */
static inline bool gzip_is_named(const char *path) {
  Text name = text_of(path), ending = text_of(".gz");
  return name.length > ending.length &&
         text_equal_in_any_case(text_after(name, name.length - ending.length), ending);
}

#endif
