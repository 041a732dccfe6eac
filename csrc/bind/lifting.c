#include <lauxlib.h>

#include "bind/bind.h"
#include "stream/step.h"
#include "value/resolver.h"

/* core.lift(function, role, lua_between_items): a KernelBox, or nil and the reason. */
static int lift(lua_State *L) {
  if (lua_gethook(L) != NULL)
    lua_pushliteral(L, "a debug hook is set");
  else if (resolver_lift(L, 1, role_from_name(L, 2), lua_toboolean(L, 3)))
    return 1;
  lua_pushnil(L);
  lua_insert(L, -2);
  return 2;
}

void bind_lifting(lua_State *L) {
  lua_pushcfunction(L, lift);
  lua_setfield(L, -2, "lift");
}
