#include "bind/bind.h"

static int lift(lua_State *L) {
  lua_pushnil(L);
  lua_pushliteral(L, "no instruction is on the allow list");
  return 2;
}

void bind_lifting(lua_State *L) {
  lua_pushcfunction(L, lift);
  lua_setfield(L, -2, "lift");
}
