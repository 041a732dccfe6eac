#include <lauxlib.h>
#include <sys/ioctl.h>

#include "bind/bind.h"
#include "format/csv/encoder.h"
#include "format/json/encoder.h"
#include "format/text/encoder.h"
#include "stream/files/writer.h"
#include "value/error.h"
#include "value/read.h"
#include "value/scratch.h"

static Encoder *new_csv_encoder(lua_State *L, int settings) {
  Value names = node_list(L, settings, "columns");
  CsvEncoding encoding = {
      .names = names.as.items,
      .width = names.length,
      .style = {.separator = node_byte(L, settings, "separator"),
                .decimal = node_byte(L, settings, "decimal"),
                .null = node_text(L, settings, "null"),
                .spreadsheet = node_flag(L, settings, "spreadsheet")},
      .drops_others = node_flag(L, settings, "drops_others"),
      .has_header = node_flag(L, settings, "header"),
      .continues = node_flag(L, settings, "continues"),
  };
  return csv_encoder_new(&encoding);
}

static Encoder *new_json_encoder(lua_State *L, int settings) {
  return json_encoder_new(node_flag(L, settings, "is_lines") ? JSON_AS_LINES : JSON_AS_ARRAY);
}

static Encoder *new_text_encoder(lua_State *L, int settings) {
  return node_flag(L, settings, "is_lines") ? lines_encoder_new() : bytes_encoder_new();
}

/* (value, scratch) */
static int encode_value(lua_State *L) {
  Scratch *scratch = lua_touserdata(L, 2);
  Problem problem;
  Value value;
  if (!value_read(L, 1, &(Reading){.arena = &scratch->arena, .problem = &problem}, &value) ||
      !json_encode(value, &scratch->bytes, &problem))
    return error_raise(L, &problem);
  lua_pushlstring(L, scratch->bytes.bytes, scratch->bytes.length);
  return 1;
}

/* core.to_json(value) */
static int to_json(lua_State *L) {
  return scratch_call(L, encode_value, 1);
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
      {"csv", new_csv_encoder},
      {"json", new_json_encoder},
      {"text", new_text_encoder},
  };
  lua_pushcfunction(L, to_json);
  lua_setfield(L, -2, "to_json");
  lua_pushcfunction(L, terminal_width);
  lua_setfield(L, -2, "terminal_width");
  lua_pushcfunction(L, has_stdout_failed);
  lua_setfield(L, -2, "has_stdout_failed");
  stage_register(L, &writer_stage);
  for (size_t i = 0; i < sizeof formats / sizeof *formats; i++)
    writer_register_format(L, &formats[i]);
}
