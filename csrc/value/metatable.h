/* All inline, so that the optional modules can use it without the core. */
#ifndef WEIR_VALUE_METATABLE_H
#define WEIR_VALUE_METATABLE_H

#include <lauxlib.h>

/* Registers a metatable that has these methods and metamethods, and is its own __index. */
static inline void metatable_register(lua_State *L, const char *name, const luaL_Reg *methods) {
  luaL_newmetatable(L, name);
  luaL_setfuncs(L, methods, 0);
  lua_pushvalue(L, -1);
  lua_setfield(L, -2, "__index");
  lua_pop(L, 1);
}

#endif
