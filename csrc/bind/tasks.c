/* What lua/weir/task needs of the system. */
#include <errno.h>
#include <fcntl.h>
#include <lauxlib.h>
#include <poll.h>
#include <sys/epoll.h>
#include <unistd.h>
#include <uv.h>

#include "bind/bind.h"
#include "stream/waiting/cursor.h"
#include "stream/waiting/loan.h"
#include "task/queue.h"
#include "value/error.h"

static int check_descriptor(lua_State *L) {
  return (int)luaL_checkinteger(L, 1);
}

/* core.now(): milliseconds, by a monotonic clock. */
static int now(lua_State *L) {
  lua_pushnumber(L, (double)uv_hrtime() / 1e6);
  return 1;
}

/* Whether the events at index 2, which are "r", "w" or "rw" for either, have this one. */
static bool wishes(lua_State *L, char event) {
  return is_one_of(event, luaL_checkstring(L, 2));
}

/* core.block_on(descriptor, events): returns once it is ready, or on a signal. */
static int block_on(lua_State *L) {
  struct pollfd wish = {.fd = check_descriptor(L),
                        .events = (short)(wishes(L, 'r') * POLLIN | wishes(L, 'w') * POLLOUT)};
  (void)poll(&wish, 1, -1);
  return 0;
}

static int raise_errno(lua_State *L, const char *action) {
  Problem problem;
  problem_from_errno(&problem, action, NULL);
  return error_raise(L, &problem);
}

/*
 * core.watch(descriptor, events): a new descriptor that can be read once that one is ready, or has
 * failed; nil for a file that is always ready.
 */
static int watch(lua_State *L) {
  struct epoll_event wish = {.events = wishes(L, 'r') * EPOLLIN | wishes(L, 'w') * EPOLLOUT};
  int descriptor = check_descriptor(L), watcher = epoll_create1(EPOLL_CLOEXEC);
  if (watcher < 0)
    return raise_errno(L, "wait for a file");
  lua_pushinteger(L, watcher);
  if (epoll_ctl(watcher, EPOLL_CTL_ADD, descriptor, &wish) == 0)
    return 1;
  int cause = errno;
  (void)close(watcher);
  errno = cause;
  return cause == EPERM ? 0 : raise_errno(L, "wait for a file");
}

/*
 * A closed standard descriptor would go to the next file that is opened, and libuv aborts rather
 * than close one. It gets a stand-in that is open the wrong way, so using it still fails.
 */
static void hold_standard_descriptors(void) {
  for (int number = STDIN_FILENO; number <= STDERR_FILENO; number++) {
    if (fcntl(number, F_GETFD) < 0)
      (void)open("/dev/null", number == STDIN_FILENO ? O_WRONLY : O_RDONLY);
  }
}

/* core.prepare_descriptors(count): raises unless so many can be opened, none of them a standard
 * one. */
static int prepare_descriptors(lua_State *L) {
  enum { MOST = 16 };
  int wanted = check_descriptor(L), opened[MOST], count = 0;
  luaL_argcheck(L, wanted <= MOST, 1, "too many");
  hold_standard_descriptors();
  while (count < wanted && (opened[count] = epoll_create1(EPOLL_CLOEXEC)) >= 0)
    count++;
  int cause = errno;
  for (int i = 0; i < count; i++)
    (void)close(opened[i]);
  errno = cause;
  return count < wanted ? raise_errno(L, "start waiting") : 0;
}

void bind_tasks(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"now", now},     {"block_on", block_on},
      {"watch", watch}, {"prepare_descriptors", prepare_descriptors},
      {NULL, NULL},
  };
  hold_standard_descriptors();
  luaL_setfuncs(L, functions, 0);
  queue_register(L);
  cursor_register(L);
  loan_register(L);
  stage_register(L, &lender_stage);
  stage_register(L, &outlet_stage);
  stage_register(L, &feeder_stage);
}
