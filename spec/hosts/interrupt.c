/* Another thread interrupts tasks that would never end, after which the state still works. */
#include <lauxlib.h>
#include <lualib.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <time.h>
#include <weir.h>

#include "jump.h"

static const char RUNAWAYS[] =
    "local function spin() while true do end end\n"
    "for _, runaway in ipairs {\n"
    "  spin,\n"
    "  function() while true do pcall(spin) end end,\n"
    "  function() weir.range(math.huge):map(function(n) return n + 1 end):drain() end,\n"
    "  function() weir.range(9):map_concurrent(spin):buffer(1):drain() end,\n"
    "} do\n"
    "  local _, err = pcall(weir.run, runaway)\n"
    "  assert(err.code == 'cancelled' and err.message:find('interrupted'), tostring(err))\n"
    "end";

static atomic_bool is_over;

static void *keep_interrupting(void *interrupter) {
  while (!atomic_load(&is_over)) {
    nanosleep(&(struct timespec){.tv_nsec = 3000000}, NULL);
    weir_interrupt(interrupter);
  }
  return NULL;
}

static int run(lua_State *L, const char *code) {
  int failed = luaL_dostring(L, code);
  if (failed)
    (void)fprintf(stderr, "%s\n", luaL_tolstring(L, -1, NULL));
  return failed;
}

int main(void) {
  lua_State *L = luaL_newstate();
  luaL_openlibs(L);
  weir_preload(L);
  int failures = weir_poll(L, 1) != WEIR_FAILED || weir_allow_interrupts(L) != NULL;
  failures += run(L, "weir = require 'weir'");
  pthread_t thread;
  if (pthread_create(&thread, NULL, keep_interrupting, weir_allow_interrupts(L)) != 0)
    return EXIT_FAILURE;
  failures += run(L, RUNAWAYS);
  atomic_store(&is_over, true);
  pthread_join(thread, NULL);
  failures += run(
      L, "assert(weir.run(function() return weir.range(1e5):map(tostring):count() end) == 1e5)");
  failures += weir_poll(L, 1) != -1 || lua_gettop(L) != 0;
  lua_close(L);
  return failures;
}
