#include <lauxlib.h>

#include "bind/bind.h"
#include "format/columnar/read.h"
#include "format/parquet/encoder.h"
#include "format/parquet/file.h"
#include "stream/files/parquet_reader.h"
#include "stream/files/typings.h"
#include "stream/files/writer.h"
#include "value/error.h"
#include "value/push.h"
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

/* (file, scratch). Nothing raises while the file is open. */
static int push_row_type(lua_State *L) {
  Arena *arena = &((Scratch *)lua_touserdata(L, 2))->arena;
  const Zone zone = node_zone(L, 1);
  const Typings typings = node_typings(L, 1);
  const char *path = node_text(L, 1, "name").bytes;
  ParquetFile file = {.descriptor = -1};
  Problem problem = {0};
  Value type = value_nil();
  if (parquet_open(&file, path, &problem)) {
    column_type_apply(file.root.type, typings, zone, false, arena, &problem);
    if (!column_type_to_value(file.root.type, &type, arena) || !value_copy(&type, arena))
      problem_no_memory(&problem);
  }
  parquet_close(&file);
  if (problem.code == PROBLEM_MEMORY)
    error_raise(L, &problem);
  value_push(L, type, NO_ANCHORS);
  return 1;
}

/*
 * core.parquet_row_type(file): the type of its rows, under those of its `typed` that fit a column.
 * Nil if its footer cannot be read.
 */
static int row_type(lua_State *L) {
  return scratch_call(L, push_row_type, 1);
}

/* Those that lua/weir/files/columnar.lua tells apart. */
static void push_column_kinds(lua_State *L) {
  static const struct {
    const char *name;
    ColumnKind kind;
  } kinds[] = {{"null", COLUMN_NULL},     {"integer", COLUMN_INTEGER}, {"float", COLUMN_FLOAT},
               {"binary", COLUMN_BINARY}, {"decimal", COLUMN_DECIMAL}, {"list", COLUMN_LIST},
               {"struct", COLUMN_STRUCT}};
  lua_newtable(L);
  for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++) {
    lua_pushinteger(L, kinds[i].kind);
    lua_setfield(L, -2, kinds[i].name);
  }
}

void bind_parquet(lua_State *L) {
  push_column_kinds(L);
  lua_setfield(L, -2, "column_kinds");
  lua_pushcfunction(L, row_type);
  lua_setfield(L, -2, "parquet_row_type");
  static const WriterFormat format = {"parquet", new_encoder};
  writer_register_format(L, &format);
  stage_register(L, &parquet_reader_stage);
}
