#include "value/account.h"

#include <lauxlib.h>

static const char KEY; /* in the registry */

static int close_account(lua_State *L) {
  Account **box = lua_touserdata(L, 1);
  account_close(*box);
  *box = NULL;
  return 0;
}

void account_open(lua_State *L) {
  if (account_enter_state(L) != NULL)
    return;
  Account **box = lua_newuserdatauv(L, sizeof *box, 0);
  *box = NULL;
  lua_createtable(L, 0, 1);
  lua_pushcfunction(L, close_account);
  lua_setfield(L, -2, "__gc");
  lua_setmetatable(L, -2);
  lua_rawsetp(L, LUA_REGISTRYINDEX, &KEY);
  *box = account_new();
  if (account_enter_state(L) == NULL)
    luaL_error(L, "not enough memory");
}

Account *account_enter_state(lua_State *L) {
  lua_rawgetp(L, LUA_REGISTRYINDEX, &KEY);
  Account **box = lua_touserdata(L, -1);
  lua_pop(L, 1);
  Account *account = box == NULL ? NULL : *box;
  account_enter(account);
  return account;
}
