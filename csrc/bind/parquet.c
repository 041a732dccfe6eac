#include <lauxlib.h>

#include "bind/bind.h"
#include "format/parquet/encoder.h"
#include "stream/files/parquet_reader.h"
#include "stream/files/typings.h"
#include "stream/files/writer.h"
#include "value/scratch.h"

/* (settings, options, scratch) */
static int make_encoder(lua_State *L) {
  ParquetOptions *options = lua_touserdata(L, 2);
  options->layout = node_layout(L, 1, &((Scratch *)lua_touserdata(L, 3))->arena);
  lua_pushlightuserdata(L, parquet_encoder_new(*options));
  return 1;
}

static int call_with_scratch(lua_State *L) {
  return scratch_call(L, make_encoder, 2);
}

static Encoder *new_encoder(lua_State *L, int settings) {
  static const char *const names[] = {"none", "snappy", "gzip", "zstd", NULL};
  static const Compression compressions[] = {COMPRESSION_NONE, COMPRESSION_SNAPPY, COMPRESSION_GZIP,
                                             COMPRESSION_ZSTD};
  lua_getfield(L, settings, "compression");
  lua_getfield(L, settings, "page_codec");
  Compression compression = compressions[luaL_checkoption(L, -2, NULL, names)];
  ParquetOptions options = {.compression = compression,
                            .codec = compression == COMPRESSION_GZIP ? &gzip_block_codec
                                                                     : lua_touserdata(L, -1),
                            .row_group = (size_t)node_integer(L, settings, "row_group"),
                            .threads = (size_t)node_integer(L, settings, "threads"),
                            .creator = node_text(L, settings, "creator")};
  lua_pushcfunction(L, call_with_scratch);
  lua_pushvalue(L, settings);
  lua_pushlightuserdata(L, &options);
  lua_call(L, 2, 1);
  return lua_touserdata(L, -1);
}

void bind_parquet(lua_State *L) {
  static const WriterFormat format = {"parquet", new_encoder};
  writer_register_format(L, &format);
  stage_register(L, &parquet_reader_stage);
}
