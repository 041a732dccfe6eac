#include <lauxlib.h>
#include <poll.h>
#include <uv.h>

#include "bind/bind.h"
#include "format/input.h"
#include "format/lines.h"
#include "format/paths.h"
#include "stream/reader.h"
#include "value/error.h"

static Decoder *new_lines_decoder(lua_State *L, int node) {
  return lines_decoder_new((size_t)node_integer(L, node, "max_row"));
}

static Decoder *new_bytes_decoder(lua_State *L, int node) {
  (void)L;
  (void)node;
  return bytes_decoder_new();
}

/* (paths), a Buffer of them */
static int push_paths(lua_State *L) {
  const Buffer *paths = lua_touserdata(L, 1);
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
  Buffer paths = {0};
  Problem problem;
  bool matched = paths_match(luaL_checkstring(L, 1), &paths, &problem);
  lua_pushcfunction(L, push_paths);
  lua_pushlightuserdata(L, &paths);
  bool pushed = matched && lua_pcall(L, 1, 1, 0) == LUA_OK;
  buffer_free(&paths);
  if (!matched)
    return error_raise(L, &problem);
  return pushed ? 1 : lua_error(L);
}

/* core.file_size(path): -1 unless it is a regular file. */
static int file_size(lua_State *L) {
  lua_pushinteger(L, input_size(luaL_checkstring(L, 1)));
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

/* core.block_on(descriptor, events): returns once it is ready for "r" or "w", or on a signal. */
static int block_on(lua_State *L) {
  struct pollfd wish = {.fd = (int)luaL_checkinteger(L, 1),
                        .events = *luaL_checkstring(L, 2) == 'r' ? POLLIN : POLLOUT};
  (void)poll(&wish, 1, -1);
  return 0;
}

void bind_readers(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"block_on", block_on}, {"count_cores", count_cores}, {"file_size", file_size},
      {"glob", match_paths},  {"is_encoding", is_encoding}, {NULL, NULL},
  };
  static const ReaderFormat formats[] = {
      {"lines", new_lines_decoder},
      {"bytes", new_bytes_decoder},
  };
  luaL_setfuncs(L, functions, 0);
  stage_register(L, &reader_stage);
  for (size_t i = 0; i < sizeof formats / sizeof *formats; i++)
    reader_register_format(L, &formats[i]);
}
