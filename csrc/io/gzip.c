#include "io/gzip.h"

#include <zlib.h>

#include "base/memory.h"

/* zlib's ways to ask for the gzip wrapper, and for none. */
enum { GZIP_BITS = MAX_WBITS + 16, BARE_BITS = -MAX_WBITS, MEMORY_LEVEL = 8 };

static void *allocate(void *unused, unsigned count, unsigned size) {
  (void)unused;
  return memory_zeroed(count, size);
}

static void release(void *unused, void *block) {
  (void)unused;
  memory_free(block);
}

/* With good arguments, zlib fails only for want of memory. */
static z_stream *open_stream(bool packs, int bits) {
  z_stream *zlib = memory_alloc(sizeof *zlib);
  if (zlib == NULL)
    return NULL;
  *zlib = (z_stream){.zalloc = allocate, .zfree = release};
  if ((packs ? deflateInit2(zlib, Z_DEFAULT_COMPRESSION, Z_DEFLATED, bits, MEMORY_LEVEL,
                            Z_DEFAULT_STRATEGY)
             : inflateInit2(zlib, bits)) == Z_OK)
    return zlib;
  memory_free(zlib);
  return NULL;
}

static int run(int (*work)(z_stream *, int), z_stream *zlib, CodecStep *step, int flush) {
  zlib->next_in = (Bytef *)step->from.bytes;
  zlib->avail_in = (uInt)step->from.length;
  zlib->next_out = (Bytef *)step->to;
  zlib->avail_out = (uInt)step->room;
  int verdict = work(zlib, flush);
  codec_advance(step, zlib->avail_in, zlib->avail_out);
  return verdict;
}

static void *open_packer(const CodecSetup *setup) {
  (void)setup;
  return open_stream(true, GZIP_BITS);
}

static void *open_bare_packer(const CodecSetup *setup) {
  (void)setup;
  return open_stream(true, BARE_BITS);
}

static CodecStatus pack(void *state, CodecStep *step, CodecGoal goal) {
  int flush = goal == CODEC_RUN ? Z_NO_FLUSH : goal == CODEC_FLUSH ? Z_SYNC_FLUSH : Z_FINISH;
  if (run(deflate, state, step, flush) == Z_STREAM_END)
    return CODEC_ENDED;
  return step->room == 0 ? CODEC_BUSY : CODEC_READY;
}

static void close_packer(void *state) {
  (void)deflateEnd(state);
  memory_free(state);
}

static void *open_unpacker(const CodecSetup *setup) {
  (void)setup;
  return open_stream(false, GZIP_BITS);
}

static CodecStatus unpack(void *state, CodecStep *step, CodecGoal goal) {
  (void)goal;
  z_stream *zlib = state;
  int verdict = run(inflate, zlib, step, Z_NO_FLUSH);
  step->fault = zlib->msg != NULL ? zlib->msg : "damaged";
  return verdict == Z_OK || verdict == Z_BUF_ERROR ? CODEC_BUSY
         : verdict == Z_STREAM_END                 ? CODEC_ENDED
         : verdict == Z_MEM_ERROR                  ? CODEC_NO_MEMORY
                                                   : CODEC_DAMAGED;
}

static void close_unpacker(void *state) {
  (void)inflateEnd(state);
  memory_free(state);
}

/* Tapes and block devices pad a file with zeros, which gzip itself passes over. */
const StreamCodec gzip_codec = {.name = "gzip",
                                .may_be_padded = true,
                                .packer = {open_packer, pack, close_packer},
                                .unpacker = {open_unpacker, unpack, close_unpacker}};

static void *open_zlib_unpacker(const CodecSetup *setup) {
  (void)setup;
  return open_stream(false, MAX_WBITS);
}

const StreamCodec deflate_codec = {.name = "deflate",
                                   .unpacker = {open_zlib_unpacker, unpack, close_unpacker}};

const Coder deflate_packer = {open_bare_packer, pack, close_packer};
