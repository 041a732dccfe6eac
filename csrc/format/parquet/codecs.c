#include "format/parquet/codecs.h"

#include "io/gzip.h"

const char *compression_part(Compression compression) {
  static const char *const parts[COMPRESSIONS] = {[COMPRESSION_SNAPPY] = "snappy",
                                                  [COMPRESSION_BROTLI] = "brotli",
                                                  [COMPRESSION_ZSTD] = "zstd",
                                                  [COMPRESSION_HADOOP_LZ4] = "lz4",
                                                  [COMPRESSION_LZ4] = "lz4"};
  return parts[compression];
}

static z_stream stream_of(Text from, char *to, size_t room) {
  z_stream stream = gzip_new_stream();
  stream.next_in = (Bytef *)from.bytes;
  stream.avail_in = (uInt)from.length;
  stream.next_out = (Bytef *)to;
  stream.avail_out = (uInt)room;
  return stream;
}

/* A page may have several members. */
static bool unpack_gzip(Text block, char *to, size_t *length) {
  enum { ANY_HEADER = 32 };
  z_stream stream = stream_of(block, to, *length);
  int status = inflateInit2(&stream, MAX_WBITS + ANY_HEADER);
  if (status != Z_OK)
    return false;
  do
    status = inflate(&stream, Z_FINISH);
  while (status == Z_STREAM_END && stream.avail_in > 0 && inflateReset(&stream) == Z_OK);
  *length -= stream.avail_out;
  (void)inflateEnd(&stream);
  return status == Z_STREAM_END;
}

static bool pack_gzip(Text bytes, char *to, size_t *length) {
  enum { MEMORY_LEVEL = 8 };
  z_stream stream = stream_of(bytes, to, *length);
  if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW_BITS, MEMORY_LEVEL,
                   Z_DEFAULT_STRATEGY) != Z_OK)
    return false;
  int status = deflate(&stream, Z_FINISH);
  *length -= stream.avail_out;
  (void)deflateEnd(&stream);
  return status == Z_STREAM_END;
}

const Codec gzip_codec = {unpack_gzip, pack_gzip};

static size_t load_big_endian(const char *bytes) {
  size_t number = 0;
  for (int i = 0; i < 4; i++)
    number = number << 8 | (unsigned char)bytes[i];
  return number;
}

static bool unpack_whole(const Codec *codec, Text block, char *to, size_t length) {
  size_t made = length;
  return codec->unpack(block, to, &made) && made == length;
}

/* Hadoop puts its two sizes before each block. */
static bool unpack_hadoop(const Codec *codec, Text blocks, char *to, size_t length) {
  enum { HEAD = 8 };
  while (blocks.length >= HEAD) {
    size_t size = load_big_endian(blocks.bytes), packed = load_big_endian(blocks.bytes + 4);
    if (size > length || packed > blocks.length - HEAD ||
        !unpack_whole(codec, (Text){blocks.bytes + HEAD, packed}, to, size))
      return false;
    blocks = text_after(blocks, HEAD + packed);
    to += size;
    length -= size;
  }
  return blocks.length == 0 && length == 0;
}

/* Some writers gave Hadoop's number to plain blocks of LZ4. */
bool compression_unpack(Compression compression, const Codec *codec, Text block, char *to,
                        size_t length) {
  return length == 0 ||
         (compression == COMPRESSION_HADOOP_LZ4 && unpack_hadoop(codec, block, to, length)) ||
         unpack_whole(codec, block, to, length);
}
