/* Two states on one thread, one run from callbacks of the other: their memory is counted apart. */
#include <lauxlib.h>
#include <lualib.h>
#include <stdlib.h>
#include <weir.h>

static const char script[] =
    "local weir = require 'weir'\n"
    "other [[weir = require 'weir'; weir.configure { total_memory = 1 << 20 }]]\n"
    "local function visit(n)\n"
    "  if n % 10000 == 0 then other 'assert(weir.range(9):count() == 9)' end\n"
    "  return n\n"
    "end\n"
    "local inlet = weir.flow():inlet()\n"
    "local view = inlet:map(visit):distinct():view()\n"
    "inlet:load(weir.range(200000):map(visit):distinct())\n"
    "assert(view:count() == 200000 and weir.memory() > 2 << 20)\n"
    "other 'assert(weir.memory() == 0)'\n"
    "other 'local s = weir.range(200000):distinct(); assert(not pcall(s.count, s))'\n";

static lua_State *new_state(void) {
  lua_State *L = luaL_newstate();
  luaL_openlibs(L);
  weir_preload(L);
  return L;
}

/* other(code), with the other state as its upvalue */
static int run_in_other(lua_State *L) {
  lua_State *other = lua_touserdata(L, lua_upvalueindex(1));
  if (luaL_dostring(other, luaL_checkstring(L, 1)))
    return luaL_error(L, "the other state: %s", luaL_tolstring(other, -1, NULL));
  return 0;
}

int main(void) {
  lua_State *L = new_state(), *other = new_state();
  lua_pushlightuserdata(L, other);
  lua_pushcclosure(L, run_in_other, 1);
  lua_setglobal(L, "other");
  int failed = luaL_dostring(L, script);
  if (failed)
    (void)fprintf(stderr, "%s\n", luaL_tolstring(L, -1, NULL));
  lua_close(other);
  lua_close(L);
  return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
