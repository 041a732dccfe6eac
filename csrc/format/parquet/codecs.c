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

/* Runs a coder over all the bytes, as one member after another. */
static bool run_gzip(const Coder *coder, Text from, char *to, size_t *length) {
  CodecStep step = {from, to, .room = *length};
  CodecStatus status = CODEC_ENDED;
  do {
    void *state = coder->open(NULL);
    if (state == NULL)
      return false;
    status = coder->step(state, &step, CODEC_END);
    coder->close(state);
  } while (status == CODEC_ENDED && step.from.length > 0);
  *length -= step.room;
  return status == CODEC_ENDED;
}

static bool unpack_gzip(Text block, char *to, size_t *length) {
  return run_gzip(&gzip_codec.unpacker, block, to, length);
}

static bool pack_gzip(Text bytes, char *to, size_t *length) {
  return run_gzip(&gzip_codec.packer, bytes, to, length);
}

const Codec gzip_block_codec = {unpack_gzip, pack_gzip};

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
