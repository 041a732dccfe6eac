#include "value/builtin.h"

#include "value/read.h"

int builtin_coalesce(lua_State *L) {
  lua_settop(L, 2);
  if (!lua_isnil(L, 1) && !is_null(L, 1))
    lua_pop(L, 1);
  return 1;
}

static bool holds_no_lua_code(lua_State *L, int metatable) {
  for (lua_pushnil(L); lua_next(L, metatable); lua_pop(L, 1)) {
    if (lua_istable(L, -1) ? lua_getmetatable(L, -1) : !lua_iscfunction(L, -1))
      return false;
  }
  return true;
}

bool basic_types_are_plain(lua_State *L) {
  int top = lua_gettop(L);
  lua_pushnil(L);
  lua_pushboolean(L, true);
  lua_pushinteger(L, 0);
  lua_pushlightuserdata(L, NULL);
  bool plain = true;
  for (int i = 1; plain && i <= 4; i++)
    plain = !lua_getmetatable(L, top + i);
  lua_settop(L, top);
  lua_pushliteral(L, "");
  plain = plain && (!lua_getmetatable(L, -1) || holds_no_lua_code(L, lua_gettop(L)));
  lua_settop(L, top);
  return plain;
}
