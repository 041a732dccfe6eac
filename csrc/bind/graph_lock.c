/*
 * The lock on a flow's file. SQLite's own locks belong to the process, which loses them whenever it
 * closes any descriptor of the file. This one belongs to its descriptor, and keeps SQLite out too.
 */
#define _GNU_SOURCE /* NOLINT: the C library's switch for F_OFD_SETLK */

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "bind/graph.h"
#include "value/metatable.h"

#define LOCK_METATABLE "weir.lock"

static bool set_lock(int descriptor, short type) {
  return fcntl(descriptor, F_OFD_SETLK, &(struct flock){.l_type = type}) == 0;
}

/* lock:close(). A child that has yet to start its program shares the descriptor. */
static int close_lock(lua_State *L) {
  int *descriptor = luaL_checkudata(L, 1, LOCK_METATABLE);
  if (*descriptor >= 0) {
    set_lock(*descriptor, F_UNLCK);
    (void)close(*descriptor);
  }
  *descriptor = -1;
  return 0;
}

static bool take_lock(const char *path, int *descriptor, Problem *problem) {
  struct stat status;
  *descriptor = open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NONBLOCK | O_NOCTTY, 0666);
  if (*descriptor < 0 || fstat(*descriptor, &status) != 0)
    return problem_from_errno(problem, "open", path);
  if (!S_ISREG(status.st_mode))
    problem_set(problem, PROBLEM_IO, "a flow can be kept only in a regular file");
  else if (set_lock(*descriptor, F_WRLCK))
    return true;
  else if (errno == EAGAIN || errno == EACCES)
    problem_set(problem, PROBLEM_IO, "the file is in use by another flow or program");
  else
    problem_from_errno(problem, "lock", path);
  problem->file = path;
  return false;
}

/* core.lock_file(path, count): a lock, and the first bytes of the file, which is made if need be.
 */
static int lock_file(lua_State *L) {
  const char *path = luaL_checkstring(L, 1);
  size_t count = (size_t)luaL_checkinteger(L, 2);
  char *bytes = lua_newuserdatauv(L, count, 0);
  int *descriptor = lua_newuserdatauv(L, sizeof *descriptor, 0);
  *descriptor = -1;
  luaL_setmetatable(L, LOCK_METATABLE);
  Problem problem;
  bool is_locked = take_lock(path, descriptor, &problem);
  ssize_t length = is_locked ? pread(*descriptor, bytes, count, 0) : -1;
  if (length >= 0) {
    lua_pushlstring(L, bytes, (size_t)length);
    return 2;
  }
  if (is_locked)
    problem_from_errno(&problem, "read", path);
  lua_insert(L, 1);
  close_lock(L);
  return error_raise(L, &problem);
}

void graph_register_locks(lua_State *L) {
  static const luaL_Reg methods[] = {{"close", close_lock}, {"__gc", close_lock}, {NULL, NULL}};
  metatable_register(L, LOCK_METATABLE, methods);
  lua_pushcfunction(L, lock_file);
  lua_setfield(L, -2, "lock_file");
}
