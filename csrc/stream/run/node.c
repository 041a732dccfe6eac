#include "stream/run/node.h"

#include "value/read.h"

lua_Integer node_integer(lua_State *L, int node, const char *name) {
  lua_getfield(L, node, name);
  lua_Integer integer = lua_tointeger(L, -1);
  lua_pop(L, 1);
  return integer;
}

bool node_flag(lua_State *L, int node, const char *name) {
  lua_getfield(L, node, name);
  bool flag = lua_toboolean(L, -1);
  lua_pop(L, 1);
  return flag;
}

void node_set_integer(lua_State *L, int node, const char *name, lua_Integer integer) {
  lua_pushinteger(L, integer);
  lua_setfield(L, node, name);
}

void node_set_flag(lua_State *L, int node, const char *name, bool flag) {
  lua_pushboolean(L, flag);
  lua_setfield(L, node, name);
}

Text node_text(lua_State *L, int node, const char *name) {
  Text text = {0};
  lua_getfield(L, node, name);
  text.bytes = lua_tolstring(L, -1, &text.length);
  lua_pop(L, 1);
  return text;
}

char node_byte(lua_State *L, int node, const char *name) {
  Text text = node_text(L, node, name);
  return (char)(text.length > 0 ? text.bytes[0] : 0);
}

const void *node_pointer(lua_State *L, int node, const char *name) {
  lua_getfield(L, node, name);
  const void *pointer = lua_touserdata(L, -1);
  lua_pop(L, 1);
  return pointer;
}

Value node_list(lua_State *L, int node, const char *name) {
  if (lua_getfield(L, node, name) != LUA_TTABLE)
    return value_nil();
  size_t length = lua_rawlen(L, -1);
  Value *items = lua_newuserdatauv(L, length * sizeof *items, 0);
  for (size_t i = 0; i < length; i++) {
    lua_rawgeti(L, -2, (lua_Integer)i + 1);
    items[i] = value_read_scalar(L, -1);
    lua_pop(L, 1);
  }
  lua_remove(L, -2);
  return value_array(items, length, false);
}

Value node_kept_list(lua_State *L, int node, const char *name, const char *keeper) {
  Value list = node_list(L, node, name);
  lua_setfield(L, node, keeper);
  return list;
}
