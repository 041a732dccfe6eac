#include <lauxlib.h>
#include <sys/ioctl.h>

#include "bind/bind.h"
#include "format/cell/typed_encoder.h"
#include "format/json/encoder.h"
#include "format/text/encoder.h"
#include "io/draft.h"
#include "io/output_path.h"
#include "stream/files/backlog.h"
#include "stream/files/typings.h"
#include "stream/files/writer.h"
#include "value/error.h"
#include "value/read.h"
#include "value/scratch.h"

static Encoder *new_json_encoder(lua_State *L, int settings) {
  JsonLayout layout = node_flag(L, settings, "is_lines") ? JSON_AS_LINES : JSON_AS_ARRAY;
  Typings typings = node_typings(L, settings);
  return typed_encoder_new(json_encoder_new(layout, node_flag(L, settings, "nan")), typings);
}

static Encoder *new_text_encoder(lua_State *L, int settings) {
  return node_flag(L, settings, "is_lines") ? lines_encoder_new() : bytes_encoder_new();
}

/* (value, nan, scratch) */
static int encode_value(lua_State *L) {
  Scratch *scratch = lua_touserdata(L, 3);
  Problem problem;
  Value value;
  if (!value_read(L, 1, &(Reading){.arena = &scratch->arena, .problem = &problem}, &value) ||
      !json_encode(value, lua_toboolean(L, 2), &scratch->bytes, &problem))
    return error_raise(L, &problem);
  lua_pushlstring(L, scratch->bytes.bytes, scratch->bytes.length);
  return 1;
}

/* core.to_json(value, nan) */
static int to_json(lua_State *L) {
  lua_settop(L, 2);
  return scratch_call(L, encode_value, 2);
}

/* core.sweep_drafts(real_path): see draft_sweep. */
static int sweep_drafts(lua_State *L) {
  lua_pushinteger(L, (lua_Integer)draft_sweep(luaL_checkstring(L, 1)));
  return 1;
}

/* core.make_folders(path): those on the way to a file. */
static int make_folders(lua_State *L) {
  Problem problem;
  const char *path = luaL_checkstring(L, 1);
  if (path_make_folders(path))
    return 0;
  problem_from_errno(&problem, "make its folder", path);
  return error_raise(L, &problem);
}

/* core.terminal_width(descriptor): nil unless it is a terminal. */
static int terminal_width(lua_State *L) {
  enum { USUAL_WIDTH = 80 };
  struct winsize size;
  if (ioctl((int)luaL_checkinteger(L, 1), TIOCGWINSZ, &size) != 0)
    return 0;
  lua_pushinteger(L, size.ws_col > 0 ? size.ws_col : USUAL_WIDTH);
  return 1;
}

/* core.has_stdout_failed(): `print` does not tell. */
static int has_stdout_failed(lua_State *L) {
  lua_pushboolean(L, ferror(stdout));
  return 1;
}

void bind_writers(lua_State *L) {
  static const WriterFormat formats[] = {
      {"json", new_json_encoder},
      {"text", new_text_encoder},
  };
  lua_pushcfunction(L, to_json);
  lua_setfield(L, -2, "to_json");
  lua_pushcfunction(L, sweep_drafts);
  lua_setfield(L, -2, "sweep_drafts");
  lua_pushcfunction(L, terminal_width);
  lua_setfield(L, -2, "terminal_width");
  lua_pushcfunction(L, has_stdout_failed);
  lua_setfield(L, -2, "has_stdout_failed");
  lua_pushcfunction(L, make_folders);
  lua_setfield(L, -2, "make_folders");
  stage_register(L, &backlog_stage);
  stage_register(L, &writer_stage);
  for (size_t i = 0; i < sizeof formats / sizeof *formats; i++)
    writer_register_format(L, &formats[i]);
}
