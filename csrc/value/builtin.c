#include "value/builtin.h"

#include <lauxlib.h>
#include <lualib.h>

#include "lift/compiler/library.h"
#include "value/error.h"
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

static const char *const EVENTS[] = {"__add", "__sub", "__mul",  "__mod",
                                     "__pow", "__div", "__idiv", "__unm"};
enum { EVENT_COUNT = sizeof EVENTS / sizeof *EVENTS };
_Static_assert(EVENT_COUNT == ASSUMPTION_COUNT - ASSUME_TEXT_ADD, "an event for each assumption");

/* Any script may have changed this state's library, so the addresses come from a fresh state. */
typedef struct Originals {
  lua_CFunction builtins[MOST_BUILTINS], events[EVENT_COUNT];
} Originals;

/* (originals), in the fresh state */
static int find_originals(lua_State *L) {
  Originals *originals = lua_touserdata(L, 1);
  luaL_requiref(L, LUA_GNAME, luaopen_base, true);
  luaL_requiref(L, LUA_MATHLIBNAME, luaopen_math, true);
  luaL_requiref(L, LUA_STRLIBNAME, luaopen_string, true);
  luaL_requiref(L, LUA_TABLIBNAME, luaopen_table, true);
  luaL_requiref(L, LUA_UTF8LIBNAME, luaopen_utf8, true);
  lua_newtable(L);
  lua_pushcfunction(L, builtin_coalesce);
  lua_setfield(L, -2, "coalesce");
  lua_setglobal(L, "weir");
  for (int i = 0; library_name(i) != NULL; i++, lua_settop(L, 1)) {
    const char *name = library_name(i), *dot = strchr(name, '.');
    lua_getglobal(L, lua_pushlstring(L, name, dot == NULL ? strlen(name) : (size_t)(dot - name)));
    if (dot != NULL)
      lua_getfield(L, -1, dot + 1);
    originals->builtins[i] = lua_tocfunction(L, -1);
  }
  lua_pushliteral(L, "");
  for (int i = 0; i < EVENT_COUNT; i++, lua_settop(L, 2))
    originals->events[i] =
        luaL_getmetafield(L, 2, EVENTS[i]) == LUA_TNIL ? NULL : lua_tocfunction(L, -1);
  return 0;
}

static const Originals *originals_of(lua_State *L) {
  if (lua_rawgetp(L, LUA_REGISTRYINDEX, EVENTS) == LUA_TNIL) {
    lua_pop(L, 1);
    Originals *originals = lua_newuserdatauv(L, sizeof *originals, 0);
    *originals = (Originals){0};
    lua_State *fresh = luaL_newstate();
    int status = LUA_ERRMEM;
    if (fresh != NULL) {
      lua_pushcfunction(fresh, find_originals);
      lua_pushlightuserdata(fresh, originals);
      status = lua_pcall(fresh, 1, 0, 0);
      lua_close(fresh);
    }
    if (status != LUA_OK)
      error_raise_no_memory(L);
    lua_pushvalue(L, -1);
    lua_rawsetp(L, LUA_REGISTRYINDEX, EVENTS);
  }
  const Originals *originals = lua_touserdata(L, -1);
  lua_pop(L, 1);
  return originals;
}

#define DECLARED_BUILTINS "weir.builtins" /* in the registry: their numbers, by function */

int builtin_declare(lua_State *L) {
  luaL_getsubtable(L, LUA_REGISTRYINDEX, DECLARED_BUILTINS);
  for (int i = 0; library_name(i) != NULL; i++) {
    if (strcmp(library_name(i), luaL_checkstring(L, 1)) == 0) {
      lua_pushvalue(L, 2);
      lua_pushinteger(L, i);
      lua_rawset(L, -3);
    }
  }
  return 0;
}

static int declared_number(lua_State *L, int index) {
  luaL_getsubtable(L, LUA_REGISTRYINDEX, DECLARED_BUILTINS);
  lua_pushvalue(L, index);
  int number = lua_rawget(L, -2) == LUA_TNIL ? -1 : (int)lua_tointeger(L, -1);
  lua_pop(L, 2);
  return number;
}

int builtin_number(lua_State *L, int index) {
  lua_CFunction function = lua_tocfunction(L, index);
  if (function == NULL)
    return declared_number(L, index);
  const Originals *originals = originals_of(L);
  for (int i = 0; i < MOST_BUILTINS; i++) {
    if (originals->builtins[i] == function)
      return i;
  }
  return -1;
}

const char *builtin_event_name(Assumption arithmetic) {
  return EVENTS[arithmetic - ASSUME_TEXT_ADD];
}

bool builtin_is_text_arithmetic(lua_State *L, int index, Assumption arithmetic) {
  lua_CFunction function = lua_tocfunction(L, index);
  return function != NULL && function == originals_of(L)->events[arithmetic - ASSUME_TEXT_ADD];
}
