/* Compression of whole blocks. Most come from `weir.codecs_core`, which loads on first use. */
#ifndef WEIR_BASE_CODEC_H
#define WEIR_BASE_CODEC_H

#include "base/text.h"

/* Any thread may call these. `*length` is the room at `to`, and becomes what was made. */
typedef struct Codec {
  /* False if the block is damaged, or has more than there is room for. */
  bool (*unpack)(Text block, char *to, size_t *length);
  /* False without memory. NULL for a codec that is only read. */
  bool (*pack)(Text bytes, char *to, size_t *length);
} Codec;

/* The room that is enough for any codec to pack so many bytes. */
static inline size_t codec_room(size_t length) {
  return length + length / 6 + 256;
}

#endif
