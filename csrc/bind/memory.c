/* The memory that weir holds outside Lua's heap. */
#include <lauxlib.h>

#include "bind/bind.h"
#include "value/account.h"

/* core.memory(): the bytes held. */
static int count_bytes(lua_State *L) {
  const Account *account = account_enter_state(L);
  lua_pushinteger(L, account == NULL ? 0 : (lua_Integer)account_bytes(account));
  return 1;
}

/* core.cap_memory(bytes) */
static int set_cap(lua_State *L) {
  Account *account = account_enter_state(L);
  if (account != NULL)
    account_set_cap(account, (size_t)luaL_checkinteger(L, 1));
  return 0;
}

void bind_memory(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"memory", count_bytes}, {"cap_memory", set_cap}, {NULL, NULL}};
  account_open(L);
  luaL_setfuncs(L, functions, 0);
}
