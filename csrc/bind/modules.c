#include "bind/modules.h"

#include <lauxlib.h>

static int load_module(lua_State *L) {
  const Module *module = lua_touserdata(L, lua_upvalueindex(1));
  if (luaL_loadbufferx(L, module->bytecode, module->length, module->name, "b") != LUA_OK)
    return lua_error(L);
  lua_call(L, 0, 1);
  return 1;
}

void modules_preload(lua_State *L) {
  luaL_getsubtable(L, LUA_REGISTRYINDEX, LUA_PRELOAD_TABLE);
  for (const Module *module = compiled_modules; module->name != NULL; module++) {
    lua_pushlightuserdata(L, (void *)module);
    lua_pushcclosure(L, load_module, 1);
    lua_setfield(L, -2, module->name);
  }
  lua_pop(L, 1);
}
