/*
 * `weir.packing_core`: a StreamCodec, as a light userdata, under the name of each of these parts
 * that was built.
 */
#include <lauxlib.h>

#include "base/stream_codec.h"
#include "parts.h"

#ifdef WEIR_HAS_zstd
#include <zstd.h>
#include <zstd_errors.h>

/* Its stable interface takes no allocator. */
static void *open_zstd_packer(const CodecSetup *setup) {
  (void)setup;
  ZSTD_CCtx *context = ZSTD_createCCtx();
  if (context != NULL)
    (void)ZSTD_CCtx_setParameter(context, ZSTD_c_checksumFlag, 1);
  return context;
}

static CodecStatus pack_zstd(void *state, CodecStep *step, CodecGoal goal) {
  ZSTD_inBuffer in = {step->from.bytes, step->from.length, 0};
  ZSTD_outBuffer out = {step->to, step->room, 0};
  size_t left = ZSTD_compressStream2(state, &out, &in,
                                     goal == CODEC_RUN     ? ZSTD_e_continue
                                     : goal == CODEC_FLUSH ? ZSTD_e_flush
                                                           : ZSTD_e_end);
  codec_advance(step, in.size - in.pos, out.size - out.pos);
  if (ZSTD_isError(left))
    return CODEC_NO_MEMORY;
  if (step->from.length > 0 || (goal != CODEC_RUN && left > 0))
    return CODEC_BUSY;
  return goal >= CODEC_REST ? CODEC_ENDED : CODEC_READY;
}

static void close_zstd_packer(void *state) {
  (void)ZSTD_freeCCtx(state);
}

static void *open_zstd_unpacker(const CodecSetup *setup) {
  (void)setup;
  ZSTD_DCtx *context = ZSTD_createDCtx();
  if (context != NULL)
    (void)ZSTD_DCtx_setParameter(context, ZSTD_d_windowLogMax, CODEC_MOST_WINDOW_BITS);
  return context;
}

static CodecStatus unpack_zstd(void *state, CodecStep *step, CodecGoal goal) {
  (void)goal;
  ZSTD_inBuffer in = {step->from.bytes, step->from.length, 0};
  ZSTD_outBuffer out = {step->to, step->room, 0};
  size_t verdict = ZSTD_decompressStream(state, &out, &in);
  codec_advance(step, in.size - in.pos, out.size - out.pos);
  step->fault = ZSTD_getErrorName(verdict);
  switch (ZSTD_getErrorCode(verdict)) {
  case ZSTD_error_no_error:
    return verdict == 0 ? CODEC_ENDED : CODEC_BUSY;
  case ZSTD_error_frameParameter_windowTooLarge:
    return CODEC_TOO_WIDE;
  case ZSTD_error_memory_allocation:
    return CODEC_NO_MEMORY;
  default:
    return CODEC_DAMAGED;
  }
}

static void close_zstd_unpacker(void *state) {
  (void)ZSTD_freeDCtx(state);
}
#endif

#ifdef WEIR_HAS_xz
#include <lzma.h>

typedef struct Xz {
  lzma_stream stream;
  lzma_allocator allocator;
} Xz;

static void *allocate_xz(void *setup, size_t count, size_t size) {
  return ((const CodecSetup *)setup)->alloc(count * size);
}

static void release_xz(void *setup, void *block) {
  ((const CodecSetup *)setup)->release(block);
}

static void close_xz(void *state) {
  Xz *xz = state;
  lzma_end(&xz->stream);
  release_xz(xz->allocator.opaque, xz);
}

/* The usual preset takes 94 MB for each open file and is several times slower; this one takes 9. */
static void *open_xz(const CodecSetup *setup, bool packs) {
  enum { PRESET = 1, BESIDE_WINDOW = 1 << 20 };
  Xz *xz = setup->alloc(sizeof *xz);
  if (xz == NULL)
    return NULL;
  *xz = (Xz){LZMA_STREAM_INIT, {allocate_xz, release_xz, (void *)setup}};
  xz->stream.allocator = &xz->allocator;
  uint64_t most = ((uint64_t)1 << CODEC_MOST_WINDOW_BITS) + BESIDE_WINDOW;
  if ((packs ? lzma_easy_encoder(&xz->stream, PRESET, LZMA_CHECK_CRC64)
             : lzma_stream_decoder(&xz->stream, most, 0)) == LZMA_OK)
    return xz;
  close_xz(xz);
  return NULL;
}

static void *open_xz_packer(const CodecSetup *setup) {
  return open_xz(setup, true);
}

static void *open_xz_unpacker(const CodecSetup *setup) {
  return open_xz(setup, false);
}

static lzma_ret run_xz(lzma_stream *stream, CodecStep *step, lzma_action action) {
  stream->next_in = (const uint8_t *)step->from.bytes;
  stream->avail_in = step->from.length;
  stream->next_out = (uint8_t *)step->to;
  stream->avail_out = step->room;
  lzma_ret verdict = lzma_code(stream, action);
  codec_advance(step, stream->avail_in, stream->avail_out);
  return verdict;
}

static CodecStatus pack_xz(void *state, CodecStep *step, CodecGoal goal) {
  lzma_ret verdict = run_xz(state, step,
                            goal == CODEC_RUN     ? LZMA_RUN
                            : goal == CODEC_FLUSH ? LZMA_SYNC_FLUSH
                                                  : LZMA_FINISH);
  if (verdict == LZMA_STREAM_END)
    return goal == CODEC_FLUSH ? CODEC_READY : CODEC_ENDED;
  if (verdict != LZMA_OK)
    return CODEC_NO_MEMORY;
  return goal == CODEC_RUN && step->from.length == 0 ? CODEC_READY : CODEC_BUSY;
}

static CodecStatus unpack_xz(void *state, CodecStep *step, CodecGoal goal) {
  (void)goal;
  lzma_ret verdict = run_xz(state, step, LZMA_RUN);
  step->fault = verdict == LZMA_FORMAT_ERROR    ? "it does not start as xz does"
                : verdict == LZMA_OPTIONS_ERROR ? "it has options that liblzma does not know"
                                                : "damaged";
  return verdict == LZMA_OK || verdict == LZMA_BUF_ERROR ? CODEC_BUSY
         : verdict == LZMA_STREAM_END                    ? CODEC_ENDED
         : verdict == LZMA_MEMLIMIT_ERROR                ? CODEC_TOO_WIDE
         : verdict == LZMA_MEM_ERROR                     ? CODEC_NO_MEMORY
                                                         : CODEC_DAMAGED;
}
#endif

#ifdef WEIR_HAS_bzip2
#include <bzlib.h>

static void *allocate_bzip2(void *setup, int count, int size) {
  return ((const CodecSetup *)setup)->alloc((size_t)count * (size_t)size);
}

static void release_bzip2(void *setup, void *block) {
  ((const CodecSetup *)setup)->release(block);
}

static void *open_bzip2(const CodecSetup *setup, bool packs) {
  enum { LARGEST_BLOCKS = 9 };
  bz_stream *stream = setup->alloc(sizeof *stream);
  if (stream == NULL)
    return NULL;
  *stream =
      (bz_stream){.bzalloc = allocate_bzip2, .bzfree = release_bzip2, .opaque = (void *)setup};
  if ((packs ? BZ2_bzCompressInit(stream, LARGEST_BLOCKS, 0, 0)
             : BZ2_bzDecompressInit(stream, 0, 0)) == BZ_OK)
    return stream;
  setup->release(stream);
  return NULL;
}

static void *open_bzip2_packer(const CodecSetup *setup) {
  return open_bzip2(setup, true);
}

static void *open_bzip2_unpacker(const CodecSetup *setup) {
  return open_bzip2(setup, false);
}

static bz_stream *aim_bzip2(bz_stream *stream, const CodecStep *step) {
  stream->next_in = (char *)step->from.bytes;
  stream->avail_in = (unsigned)step->from.length;
  stream->next_out = step->to;
  stream->avail_out = (unsigned)step->room;
  return stream;
}

/* It never flushes: a block ends within a byte, and a small one is larger than its text. */
static CodecStatus pack_bzip2(void *state, CodecStep *step, CodecGoal goal) {
  bz_stream *stream = aim_bzip2(state, step);
  int verdict = BZ2_bzCompress(stream, goal >= CODEC_REST ? BZ_FINISH : BZ_RUN);
  codec_advance(step, stream->avail_in, stream->avail_out);
  if (verdict == BZ_STREAM_END)
    return CODEC_ENDED;
  return verdict == BZ_FINISH_OK || step->from.length > 0 ? CODEC_BUSY : CODEC_READY;
}

static void close_bzip2_packer(void *state) {
  (void)BZ2_bzCompressEnd(state);
  release_bzip2(((bz_stream *)state)->opaque, state);
}

static CodecStatus unpack_bzip2(void *state, CodecStep *step, CodecGoal goal) {
  (void)goal;
  bz_stream *stream = aim_bzip2(state, step);
  int verdict = BZ2_bzDecompress(stream);
  codec_advance(step, stream->avail_in, stream->avail_out);
  step->fault = verdict == BZ_DATA_ERROR_MAGIC ? "it does not start as bzip2 does" : "damaged";
  return verdict == BZ_OK           ? CODEC_BUSY
         : verdict == BZ_STREAM_END ? CODEC_ENDED
         : verdict == BZ_MEM_ERROR  ? CODEC_NO_MEMORY
                                    : CODEC_DAMAGED;
}

static void close_bzip2_unpacker(void *state) {
  (void)BZ2_bzDecompressEnd(state);
  release_bzip2(((bz_stream *)state)->opaque, state);
}
#endif

static const StreamCodec codecs[] = {
#ifdef WEIR_HAS_zstd
    {.name = "zstd",
     .packer = {open_zstd_packer, pack_zstd, close_zstd_packer},
     .unpacker = {open_zstd_unpacker, unpack_zstd, close_zstd_unpacker}},
#endif
#ifdef WEIR_HAS_xz
    {.name = "xz",
     .may_be_padded = true,
     .packer = {open_xz_packer, pack_xz, close_xz},
     .unpacker = {open_xz_unpacker, unpack_xz, close_xz}},
#endif
#ifdef WEIR_HAS_bzip2
    {.name = "bzip2",
     .packer = {open_bzip2_packer, pack_bzip2, close_bzip2_packer},
     .unpacker = {open_bzip2_unpacker, unpack_bzip2, close_bzip2_unpacker}},
#endif
    {.name = NULL},
};

__attribute__((visibility("default"))) int luaopen_weir_packing_core(lua_State *L);

int luaopen_weir_packing_core(lua_State *L) {
  lua_newtable(L);
  for (int i = 0; codecs[i].name != NULL; i++) {
    lua_pushlightuserdata(L, (void *)&codecs[i]);
    lua_setfield(L, -2, codecs[i].name);
  }
  return 1;
}
