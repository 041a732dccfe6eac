/* The compression of pages. */
#ifndef WEIR_FORMAT_PARQUET_CODECS_H
#define WEIR_FORMAT_PARQUET_CODECS_H

#include "base/codec.h"
#include "base/problem.h"
#include "format/parquet/format.h"

/* The optional part that has a compression's codec; NULL for those that take none, and for LZO. */
const char *compression_part(Compression compression);

/* The codec of gzip, which is always there. */
extern const Codec gzip_block_codec;

/* Fills all the room, or else the block is damaged. */
bool compression_unpack(Compression compression, const Codec *codec, Text block, char *to,
                        size_t length);

#endif
