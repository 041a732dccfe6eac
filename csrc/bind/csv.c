#include <lauxlib.h>

#include "base/date.h"
#include "bind/bind.h"
#include "format/csv/decoder.h"
#include "stream/files/reader.h"
#include "value/read.h"

/* core.fault_of_type(name): what is wrong with it, or nil. */
static int fault_of_type(lua_State *L) {
  CellType type;
  Problem problem;
  lua_pushstring(L, cell_type_parse(check_text(L, 1), &type, &problem) ? NULL : problem.message);
  return 1;
}

/* core.format_time(time, format): the text, or nil and the argument that is wrong. */
static int format_time(lua_State *L) {
  enum { WIDEST_DIRECTIVE = 16 }; /* for each byte of it */
  Moment moment;
  Text format = check_text(L, 2);
  bool is_time = moment_from_time(luaL_checkinteger(L, 1), &moment);
  if (!is_time || date_find_unknown_directive(format).length > 0) {
    lua_pushnil(L);
    lua_pushstring(L, is_time ? "format" : "time");
    return 2;
  }
  Buffer text = {.capacity = (format.length + 1) * WIDEST_DIRECTIVE}; /* it never has to grow */
  text.bytes = lua_newuserdatauv(L, text.capacity, 0);
  date_format(format, &moment, &text);
  lua_pushlstring(L, text.bytes, text.length);
  return 1;
}

/* The node's `typed` lists columns and the names of their types in turn. */
static void read_typings(lua_State *L, int node, CsvOptions *options) {
  Value typed = node_list(L, node, "typed");
  options->typing_count = typed.length / 2;
  CsvTyping *typings = lua_newuserdatauv(L, options->typing_count * sizeof *typings, 0);
  for (size_t i = 0; i < options->typing_count; i++) {
    Problem none;
    typings[i].column = typed.as.items[2 * i];
    cell_type_parse(value_as_text(typed.as.items[2 * i + 1]), &typings[i].type, &none);
  }
  options->typings = typings;
  lua_setfield(L, node, "typings");
}

static Decoder *new_csv_decoder(lua_State *L, int node) {
  Value names = node_list(L, node, "given_names");
  lua_setfield(L, node, "name_values");
  CsvOptions options = {
      .separator = node_byte(L, node, "separator"),
      .decimal = node_byte(L, node, "decimal"),
      .has_header = node_flag(L, node, "has_header"),
      .infers = node_flag(L, node, "infer"),
      .names = names.as.items,
      .name_count = names.length,
      .null = node_text(L, node, "null"),
      .skip = node_integer(L, node, "skip"),
      .max_row = (size_t)node_integer(L, node, "max_row"),
  };
  read_typings(L, node, &options);
  return csv_decoder_new(&options);
}

void bind_csv(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"fault_of_type", fault_of_type},
      {"format_time", format_time},
      {NULL, NULL},
  };
  static const ReaderFormat format = {"csv", new_csv_decoder};
  luaL_setfuncs(L, functions, 0);
  reader_register_format(L, &format);
}
