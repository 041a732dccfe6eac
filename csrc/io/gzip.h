/* gzip, and the deflate within it. */
#ifndef WEIR_IO_GZIP_H
#define WEIR_IO_GZIP_H

#include "base/stream_codec.h"

extern const StreamCodec gzip_codec;

/* Unpacks what HTTP calls deflate, which has zlib's wrapper. It has no packer. */
extern const StreamCodec deflate_codec;

/* Packs with no header or checksum. After CODEC_FLUSH, a new state can go on where it stopped. */
extern const Coder deflate_packer;

#endif
