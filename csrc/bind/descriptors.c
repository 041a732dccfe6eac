/*
 * Pipes and sockets that never block. lua/weir/system/duct.lua waits for them. They are not luv's
 * handles, because a write through luv can raise SIGPIPE in the host.
 */
#include <errno.h>
#include <fcntl.h>
#include <lauxlib.h>
#include <limits.h>
#include <linux/sockios.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/quiet_write.h"
#include "bind/bind.h"
#include "value/error.h"
#include "value/metatable.h"
#include "value/read.h"

#define DESCRIPTOR_METATABLE "weir.descriptor"

enum { READ_SIZE = 64 * 1024, CLOSED = -1 };

static int *check_own(lua_State *L) {
  return luaL_checkudata(L, 1, DESCRIPTOR_METATABLE);
}

static int raise_errno(lua_State *L, const char *action) {
  Problem problem;
  problem_from_errno(&problem, action, NULL);
  return error_raise(L, &problem);
}

static bool must_wait(void) {
  return errno == EAGAIN || errno == EINTR;
}

/* core.new_descriptor(number): owns a copy of that descriptor. */
static int new_descriptor(lua_State *L) {
  int *own = lua_newuserdatauv(L, sizeof *own, 0);
  *own = CLOSED;
  luaL_setmetatable(L, DESCRIPTOR_METATABLE);
  *own = fcntl((int)luaL_checkinteger(L, 1), F_DUPFD_CLOEXEC, 3);
  if (*own < 0 || fcntl(*own, F_SETFL, fcntl(*own, F_GETFL) | O_NONBLOCK) < 0)
    return raise_errno(L, "open a pipe or a socket");
  return 1;
}

/* descriptor:number(): nil once it is closed. */
static int number(lua_State *L) {
  lua_pushinteger(L, *check_own(L));
  return *check_own(L) != CLOSED;
}

/* descriptor:read(): some bytes; "" if none have come yet; nil at the end. */
static int read_some(lua_State *L) {
  int descriptor = *check_own(L);
  luaL_Buffer buffer;
  ssize_t length = read(descriptor, luaL_buffinitsize(L, &buffer, READ_SIZE), READ_SIZE);
  if (length < 0 && !must_wait())
    return raise_errno(L, "read");
  luaL_pushresultsize(&buffer, length < 0 ? 0 : (size_t)length);
  return length != 0;
}

/* descriptor:write(bytes, sent): goes on after `sent` of them, and returns how many are sent. */
static int write_some(lua_State *L) {
  Text text = check_text(L, 2);
  size_t sent = (size_t)luaL_checkinteger(L, 3);
  ssize_t length = quiet_write(*check_own(L), text.bytes + sent, text.length - sent);
  if (length < 0 && !must_wait())
    return raise_errno(L, "write");
  lua_pushinteger(L, (lua_Integer)sent + (length < 0 ? 0 : length));
  return 1;
}

/* descriptor:end_output(): the other end of a socket gets what was sent, and then the end. */
static int end_output(lua_State *L) {
  (void)shutdown(*check_own(L), SHUT_WR);
  return 0;
}

/* Drops what has come on a socket, and returns as `recv` does. */
static ssize_t drop_input(int descriptor) {
  return recv(descriptor, NULL, INT_MAX, MSG_TRUNC | MSG_DONTWAIT);
}

/*
 * descriptor:discard_input(): the bytes that the other end of a socket has yet to confirm, and
 * whether any came from it; nil if no more can come.
 */
static int discard_input(lua_State *L) {
  int descriptor = *check_own(L), unconfirmed = 0;
  ssize_t dropped = drop_input(descriptor);
  if (dropped == 0 || (dropped < 0 && !must_wait()) ||
      ioctl(descriptor, SIOCOUTQ, &unconfirmed) != 0)
    return 0;
  lua_pushinteger(L, unconfirmed);
  lua_pushboolean(L, dropped > 0);
  return 2;
}

/* descriptor:close(): with input unread, the system would reset a connection and drop its output.
 */
static int close_descriptor(lua_State *L) {
  int *own = check_own(L);
  if (*own != CLOSED) {
    (void)drop_input(*own);
    (void)shutdown(*own, SHUT_WR);
    (void)close(*own);
  }
  *own = CLOSED;
  return 0;
}

void bind_descriptors(lua_State *L) {
  static const luaL_Reg methods[] = {
      {"number", number},
      {"read", read_some},
      {"write", write_some},
      {"end_output", end_output},
      {"discard_input", discard_input},
      {"close", close_descriptor},
      {"__gc", close_descriptor},
      {"__close", close_descriptor},
      {NULL, NULL},
  };
  metatable_register(L, DESCRIPTOR_METATABLE, methods);
  lua_pushcfunction(L, new_descriptor);
  lua_setfield(L, -2, "new_descriptor");
}
