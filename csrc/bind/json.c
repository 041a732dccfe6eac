#include <lauxlib.h>

#include "base/hash.h"
#include "bind/bind.h"
#include "format/json/decoders.h"
#include "stream/files/reader.h"
#include "value/error.h"
#include "value/push.h"
#include "value/read.h"
#include "value/scratch.h"

static Decoder *new_lines_decoder(lua_State *L, int node) {
  return json_lines_decoder_new((size_t)node_integer(L, node, "max_row"),
                                node_flag(L, node, "nan"));
}

static Decoder *new_document_decoder(lua_State *L, int node) {
  return json_document_decoder_new(node_text(L, node, "at"),
                                   (size_t)node_integer(L, node, "max_row"),
                                   node_flag(L, node, "nan"));
}

/* (text, nan, seed, scratch) */
static int decode_value(lua_State *L) {
  Scratch *scratch = lua_touserdata(L, 4);
  Value value;
  Problem problem;
  if (!json_decode(check_text(L, 1), lua_toboolean(L, 2), (uint64_t)lua_tointeger(L, 3),
                   &scratch->arena, &value, &problem))
    return error_raise(L, &problem);
  value_push(L, value, NO_ANCHORS);
  return 1;
}

/* core.from_json(text, nan). Its upvalue is the seed for hashing. */
static int from_json(lua_State *L) {
  lua_settop(L, 2);
  lua_pushvalue(L, lua_upvalueindex(1));
  return scratch_call(L, decode_value, 3);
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
