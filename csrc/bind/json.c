#include <lauxlib.h>

#include "base/hash.h"
#include "bind/bind.h"
#include "format/json_decoders.h"
#include "stream/reader.h"
#include "value/error.h"
#include "value/push.h"
#include "value/read.h"

static Decoder *new_lines_decoder(lua_State *L, int node) {
  return json_lines_decoder_new((size_t)node_integer(L, node, "max_row"));
}

static Decoder *new_document_decoder(lua_State *L, int node) {
  return json_document_decoder_new((size_t)node_integer(L, node, "max_row"));
}

/* (value), a Value */
static int push_value(lua_State *L) {
  value_push(L, *(const Value *)lua_touserdata(L, 1), NO_ANCHORS);
  return 1;
}

/* core.from_json(text): the value, or nil and an error. Its upvalue is the seed for hashing. */
static int from_json(lua_State *L) {
  Text text = check_text(L, 1);
  uint64_t seed = (uint64_t)lua_tointeger(L, lua_upvalueindex(1));
  Arena arena = {0};
  Value value;
  Problem problem;
  bool decoded = json_decode(text, seed, &arena, &value, &problem);
  lua_pushcfunction(L, push_value);
  lua_pushlightuserdata(L, &value);
  bool pushed = decoded && lua_pcall(L, 1, 1, 0) == LUA_OK;
  arena_free(&arena);
  if (decoded)
    return pushed ? 1 : lua_error(L);
  lua_pushnil(L);
  error_push(L, &problem);
  return 2;
}

void bind_json(lua_State *L) {
  static const ReaderFormat formats[] = {
      {"jsonl", new_lines_decoder},
      {"json", new_document_decoder},
  };
  for (size_t i = 0; i < sizeof formats / sizeof *formats; i++)
    reader_register_format(L, &formats[i]);
  lua_pushinteger(L, (lua_Integer)hash_new_seed());
  lua_pushcclosure(L, from_json, 1);
  lua_setfield(L, -2, "from_json");
}
