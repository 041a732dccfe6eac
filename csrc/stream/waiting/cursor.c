#include "stream/waiting/cursor.h"

#include <lauxlib.h>

#include "value/error.h"

enum { CURSOR = 1 };
enum { VALUE_SOURCE = 1, VALUE_NEXT, VALUE_LEFTOVERS, VALUE_OUTCOME };

typedef struct Cursor {
  lua_Integer leftovers;
  bool has_ended, has_failed;
} Cursor;

static int give_outcome(lua_State *L, const Cursor *cursor) {
  lua_pushnil(L);
  lua_getiuservalue(L, CURSOR, VALUE_OUTCOME);
  return cursor->has_failed ? lua_error(L) : 2;
}

static int after_next(lua_State *L, int status, lua_KContext unused) {
  (void)unused;
  Cursor *cursor = lua_touserdata(L, CURSOR);
  bool has_failed = status != LUA_OK && status != LUA_YIELD;
  if (!has_failed && !lua_isnil(L, -2)) {
    lua_pop(L, 1);
    return 1;
  }
  if (has_failed && error_has_code(L, -1, "usage")) /* perhaps only this call's */
    return lua_error(L);
  cursor->has_ended = true;
  cursor->has_failed = has_failed;
  lua_setiuservalue(L, CURSOR, VALUE_OUTCOME);
  return give_outcome(L, cursor);
}

static int await(lua_State *L) {
  Cursor *cursor = lua_touserdata(L, CURSOR);
  if (cursor->leftovers > 0) {
    lua_getiuservalue(L, CURSOR, VALUE_LEFTOVERS);
    lua_rawgeti(L, -1, cursor->leftovers);
    lua_pushnil(L);
    lua_rawseti(L, -3, cursor->leftovers--);
    return 1;
  }
  if (cursor->has_ended)
    return give_outcome(L, cursor);
  lua_getiuservalue(L, CURSOR, VALUE_NEXT);
  lua_getiuservalue(L, CURSOR, VALUE_SOURCE);
  return after_next(L, lua_pcallk(L, 1, 2, 0, 0, after_next), 0);
}

static int leftover(lua_State *L) {
  Cursor *cursor = lua_touserdata(L, CURSOR);
  lua_getiuservalue(L, CURSOR, VALUE_LEFTOVERS);
  lua_pushvalue(L, 2);
  lua_rawseti(L, -2, cursor->leftovers + 1);
  cursor->leftovers++;
  return 0;
}

/* Its upvalue is the metatable. */
static int new_cursor(lua_State *L) {
  lua_settop(L, VALUE_NEXT);
  lua_newtable(L);
  *(Cursor *)lua_newuserdatauv(L, sizeof(Cursor), VALUE_OUTCOME) = (Cursor){0};
  for (int value = VALUE_SOURCE; value <= VALUE_LEFTOVERS; value++) {
    lua_pushvalue(L, value);
    lua_setiuservalue(L, -2, value);
  }
  lua_pushvalue(L, lua_upvalueindex(1));
  lua_setmetatable(L, -2);
  return 1;
}

void cursor_register(lua_State *L) {
  static const luaL_Reg methods[] = {{"await", await}, {"leftover", leftover}, {NULL, NULL}};
  luaL_newlib(L, methods);
  lua_pushvalue(L, -1);
  lua_setfield(L, -2, "__index");
  lua_pushcclosure(L, new_cursor, 1);
  lua_setfield(L, -2, "new_cursor");
}
