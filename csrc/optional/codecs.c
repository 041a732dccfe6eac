/*
 * `weir.codecs_core`: a Codec, as a light userdata, under the name of each of these parts that was
 * built. It is a module of its own, so that nothing else loads their libraries.
 */
#include <lauxlib.h>

#include "base/codec.h"
#include "parts.h"

#ifdef WEIR_HAS_zstd
#include <zstd.h>

static bool unpack_zstd(Text block, char *to, size_t *length) {
  *length = ZSTD_decompress(to, *length, block.bytes, block.length);
  return !ZSTD_isError(*length);
}

static bool pack_zstd(Text bytes, char *to, size_t *length) {
  enum { LEVEL = 1 };
  *length = ZSTD_compress(to, *length, bytes.bytes, bytes.length, LEVEL);
  return !ZSTD_isError(*length);
}
#endif

#ifdef WEIR_HAS_snappy
#include <snappy-c.h>

static bool unpack_snappy(Text block, char *to, size_t *length) {
  return snappy_uncompress(block.bytes, block.length, to, length) == SNAPPY_OK;
}

static bool pack_snappy(Text bytes, char *to, size_t *length) {
  return snappy_compress(bytes.bytes, bytes.length, to, length) == SNAPPY_OK;
}
#endif

#ifdef WEIR_HAS_lz4
#include <lz4.h>

static bool unpack_lz4(Text block, char *to, size_t *length) {
  int made = block.length > INT_MAX || *length > INT_MAX
                 ? -1
                 : LZ4_decompress_safe(block.bytes, to, (int)block.length, (int)*length);
  *length = (size_t)made;
  return made >= 0;
}
#endif

#ifdef WEIR_HAS_brotli
#include <brotli/decode.h>

static bool unpack_brotli(Text block, char *to, size_t *length) {
  return BrotliDecoderDecompress(block.length, (const uint8_t *)block.bytes, length,
                                 (uint8_t *)to) == BROTLI_DECODER_RESULT_SUCCESS;
}
#endif

static const struct {
  const char *name;
  Codec codec;
} codecs[] = {
#ifdef WEIR_HAS_zstd
    {"zstd", {unpack_zstd, pack_zstd}},
#endif
#ifdef WEIR_HAS_snappy
    {"snappy", {unpack_snappy, pack_snappy}},
#endif
#ifdef WEIR_HAS_lz4
    {"lz4", {unpack_lz4, NULL}},
#endif
#ifdef WEIR_HAS_brotli
    {"brotli", {unpack_brotli, NULL}},
#endif
    {NULL, {NULL, NULL}},
};

__attribute__((visibility("default"))) int luaopen_weir_codecs_core(lua_State *L);

int luaopen_weir_codecs_core(lua_State *L) {
  lua_newtable(L);
  for (int i = 0; codecs[i].name != NULL; i++) {
    lua_pushlightuserdata(L, (void *)&codecs[i].codec);
    lua_setfield(L, -2, codecs[i].name);
  }
  return 1;
}
