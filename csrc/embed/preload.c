#include <lauxlib.h>

#include "bind/bind.h"
#include "bind/modules.h"
#include "embed/weir.h"

void weir_preload(lua_State *L) {
  luaL_getsubtable(L, LUA_REGISTRYINDEX, LUA_PRELOAD_TABLE);
  lua_pushcfunction(L, luaopen_weir_core);
  lua_setfield(L, -2, "weir.core");
  lua_pop(L, 1);
  modules_preload(L);
}
