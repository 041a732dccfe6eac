/* What lua/weir/task needs of the system. */
#include <fcntl.h>
#include <lauxlib.h>
#include <poll.h>
#include <uv.h>

#include "bind/bind.h"
#include "stream/waiting/cursor.h"
#include "stream/waiting/queue.h"
#include "value/error.h"

static int check_descriptor(lua_State *L) {
  return (int)luaL_checkinteger(L, 1);
}

/* core.now(): milliseconds, by a monotonic clock. */
static int now(lua_State *L) {
  lua_pushnumber(L, (double)uv_hrtime() / 1e6);
  return 1;
}

/* core.block_on(descriptor, events): returns once it is ready for "r" or "w", or on a signal. */
static int block_on(lua_State *L) {
  struct pollfd wish = {.fd = check_descriptor(L),
                        .events = *luaL_checkstring(L, 2) == 'r' ? POLLIN : POLLOUT};
  (void)poll(&wish, 1, -1);
  return 0;
}

/* core.duplicate(descriptor): a copy, and its status flags. */
static int duplicate(lua_State *L) {
  Problem problem;
  int copy = fcntl(check_descriptor(L), F_DUPFD_CLOEXEC, 3);
  if (copy < 0 && !problem_from_errno(&problem, "wait for a file", NULL))
    return error_raise(L, &problem);
  lua_pushinteger(L, copy);
  lua_pushinteger(L, fcntl(copy, F_GETFL));
  return 2;
}

/* core.set_flags(descriptor, flags) */
static int set_flags(lua_State *L) {
  (void)fcntl(check_descriptor(L), F_SETFL, (int)luaL_checkinteger(L, 2));
  return 0;
}

void bind_tasks(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"now", now}, {"block_on", block_on}, {"duplicate", duplicate}, {"set_flags", set_flags},
      {NULL, NULL},
  };
  luaL_setfuncs(L, functions, 0);
  queue_register(L);
  cursor_register(L);
}
