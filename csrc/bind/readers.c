#include <lauxlib.h>
#include <limits.h>
#include <stdlib.h>
#include <uv.h>

#include "bind/bind.h"
#include "format/text/lines.h"
#include "io/gzip.h"
#include "io/input.h"
#include "io/output_path.h"
#include "io/paths.h"
#include "io/zip_packer.h"
#include "stream/files/reader.h"
#include "value/error.h"
#include "value/scratch.h"

static Decoder *new_lines_decoder(lua_State *L, int node) {
  return lines_decoder_new((size_t)node_integer(L, node, "max_row"), node_flag(L, node, "follow"));
}

static Decoder *new_bytes_decoder(lua_State *L, int node) {
  (void)L;
  (void)node;
  return bytes_decoder_new();
}

/* (pattern, scratch) */
static int push_paths(lua_State *L) {
  Buffer *paths = &((Scratch *)lua_touserdata(L, 2))->bytes;
  Problem problem;
  if (!paths_match(luaL_checkstring(L, 1), paths, &problem))
    return error_raise(L, &problem);
  lua_newtable(L);
  lua_Integer count = 0;
  for (size_t at = 0; at < paths->length; at += strlen(paths->bytes + at) + 1) {
    lua_pushstring(L, paths->bytes + at);
    lua_rawseti(L, -2, ++count);
  }
  return 1;
}

/* core.glob(pattern): a list of paths, never an empty one. */
static int match_paths(lua_State *L) {
  return scratch_call(L, push_paths, 1);
}

/* core.file_size(path): -1 unless it is a regular file. */
static int file_size(lua_State *L) {
  lua_pushinteger(L, input_size(luaL_checkstring(L, 1)));
  return 1;
}

/* core.opens_as_regular(path): raises as a reader would, if it cannot be opened. */
static int opens_as_regular(lua_State *L) {
  Input input;
  Problem problem;
  const char *path = luaL_checkstring(L, 1);
  bool is_open = input_open(&input, path, (InputOptions){0}, &problem);
  lua_pushboolean(L, input.is_regular);
  input_close(&input);
  problem.file = path;
  return is_open ? 1 : error_raise(L, &problem);
}

/* core.real_path(path): one spelling for each file that exists, or that a writer could make. */
static int real_path(lua_State *L) {
  const char *name = luaL_checkstring(L, 1);
  char path[PATH_MAX];
  int descriptor = -1;
  bool is_resolved = realpath(name, path) != NULL || path_resolve(name, path, &descriptor);
  lua_pushstring(L, is_resolved ? path : name);
  return 1;
}

static int is_encoding(lua_State *L) {
  lua_pushboolean(L, input_knows_encoding(luaL_checkstring(L, 1)));
  return 1;
}

static int count_cores(lua_State *L) {
  lua_pushinteger(L, uv_available_parallelism());
  return 1;
}

/* core.packings: the StreamCodecs that need no module of their own. */
static void add_packings(lua_State *L) {
  static const StreamCodec *const codecs[] = {&gzip_codec, &deflate_codec, &zip_codec};
  lua_newtable(L);
  for (size_t i = 0; i < sizeof codecs / sizeof *codecs; i++) {
    lua_pushlightuserdata(L, (void *)codecs[i]);
    lua_setfield(L, -2, codecs[i]->name);
  }
  lua_setfield(L, -2, "packings");
}

void bind_readers(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"count_cores", count_cores},
      {"file_size", file_size},
      {"glob", match_paths},
      {"is_encoding", is_encoding},
      {"real_path", real_path},
      {"opens_as_regular", opens_as_regular},
      {NULL, NULL},
  };
  static const ReaderFormat formats[] = {
      {"lines", new_lines_decoder},
      {"bytes", new_bytes_decoder},
  };
  luaL_setfuncs(L, functions, 0);
  add_packings(L);
  stage_register(L, &reader_stage);
  stage_register(L, &follower_stage);
  for (size_t i = 0; i < sizeof formats / sizeof *formats; i++)
    reader_register_format(L, &formats[i]);
}
