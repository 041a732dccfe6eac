#include "value/scratch.h"

#include "value/account.h"

int scratch_call(lua_State *L, lua_CFunction function, int arguments) {
  Scratch scratch = {0};
  account_enter_state(L);
  lua_settop(L, arguments);
  lua_pushcfunction(L, function);
  lua_insert(L, 1);
  lua_pushlightuserdata(L, &scratch);
  int status = lua_pcall(L, arguments + 1, 1, 0);
  arena_free(&scratch.arena);
  buffer_free(&scratch.bytes);
  return status == LUA_OK ? 1 : lua_error(L);
}
