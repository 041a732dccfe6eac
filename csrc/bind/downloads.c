/* What lua/weir/http needs of the core: unpacking a body, and temporary copies of remote files. */
#include <errno.h>
#include <inttypes.h>
#include <lauxlib.h>
#include <unistd.h>

#include "base/quiet_write.h"
#include "bind/bind.h"
#include "io/input.h"
#include "spill/file.h"
#include "value/error.h"
#include "value/metatable.h"
#include "value/read.h"
#include "value/scratch.h"

#define COPY_METATABLE "weir.copy"

/* (codec, bytes, most, scratch). Nothing raises while the input is open. */
static int push_unpacked(lua_State *L) {
  const Text packed = check_text(L, 2);
  const size_t most = (size_t)luaL_checkinteger(L, 3);
  Buffer *bytes = &((Scratch *)lua_touserdata(L, 4))->bytes;
  Input input;
  Problem problem;
  bool is_open = input_open(&input, NULL, (InputOptions){.codec = lua_touserdata(L, 1)}, &problem);
  InputStatus status = is_open ? INPUT_READ : INPUT_FAILED;
  input.fed = packed;
  input.fed_all = true;
  while (status == INPUT_READ && input_text(&input).length <= most)
    status = input_fill(&input, &problem);
  *bytes = input.window.buffer;
  input.window = (Window){0};
  input_close(&input);
  if (status == INPUT_FAILED)
    return error_raise(L, &problem);
  if (bytes->length > most)
    lua_pushnil(L);
  else
    lua_pushlstring(L, bytes->bytes, bytes->length);
  return 1;
}

/* core.unpack(codec, bytes, most): nil if they would be more than `most`. */
static int unpack(lua_State *L) {
  return scratch_call(L, push_unpacked, 3);
}

/* A file with holes, which take no room. */
typedef struct Copy {
  Disk disk;
  SpillFile file;
  int64_t held;
} Copy;

static Copy *check_copy(lua_State *L) {
  Copy *copy = luaL_checkudata(L, 1, COPY_METATABLE);
  luaL_argcheck(L, spill_file_is_open(&copy->file), 1, "closed");
  return copy;
}

static int raise_errno(lua_State *L, const Copy *copy) {
  Problem problem;
  problem_from_errno(&problem, "write a temporary file", copy->file.folder);
  return error_raise(L, &problem);
}

/* core.new_copy(disk): an empty one that may hold so many bytes; see spill_file_open. */
static int new_copy(lua_State *L) {
  lua_Integer limit = luaL_checkinteger(L, 1);
  Problem problem;
  Copy *copy = lua_newuserdatauv(L, sizeof *copy, 0);
  memset(copy, 0, sizeof *copy);
  luaL_setmetatable(L, COPY_METATABLE);
  return spill_file_open(&copy->file, &copy->disk, limit, &problem) ? 1 : error_raise(L, &problem);
}

/* copy:path(): by which this process can open it. */
static int push_path(lua_State *L) {
  lua_pushfstring(L, "/proc/self/fd/%d", check_copy(L)->file.descriptor);
  return 1;
}

/* copy:write(offset, bytes) */
static int write_at(lua_State *L) {
  Copy *copy = check_copy(L);
  int64_t offset = luaL_checkinteger(L, 2);
  Text bytes = check_text(L, 3);
  copy->held += (int64_t)bytes.length;
  if (copy->held > copy->disk.limit) {
    Problem problem;
    problem_set(&problem, PROBLEM_LIMIT,
                "its copy outgrew the %" PRId64 " bytes that may be put in %s; raise `disk` with "
                "weir.configure, or set TMPDIR to a larger disk",
                copy->disk.limit, copy->file.folder);
    return error_raise(L, &problem);
  }
  for (size_t done = 0; done < bytes.length;) {
    ssize_t count = quiet_write_at(copy->file.descriptor, bytes.bytes + done, bytes.length - done,
                                   offset + (int64_t)done);
    if (count < 0 && errno != EINTR)
      return raise_errno(L, copy);
    done += count > 0 ? (size_t)count : 0;
  }
  return 0;
}

/* copy:clear(size): makes it one hole. Growing it by a write raises no signal at a size limit. */
static int clear(lua_State *L) {
  Copy *copy = check_copy(L);
  int64_t size = luaL_checkinteger(L, 2);
  copy->held = 0;
  if (ftruncate(copy->file.descriptor, 0) != 0 ||
      (size > 0 && quiet_write_at(copy->file.descriptor, "", 1, size - 1) != 1))
    return raise_errno(L, copy);
  return 0;
}

static int close_copy(lua_State *L) {
  spill_file_close(&((Copy *)luaL_checkudata(L, 1, COPY_METATABLE))->file);
  return 0;
}

void bind_downloads(lua_State *L) {
  static const luaL_Reg functions[] = {{"unpack", unpack}, {"new_copy", new_copy}, {NULL, NULL}};
  static const luaL_Reg methods[] = {
      {"path", push_path},   {"write", write_at},  {"clear", clear},
      {"close", close_copy}, {"__gc", close_copy}, {NULL, NULL},
  };
  metatable_register(L, COPY_METATABLE, methods);
  luaL_setfuncs(L, functions, 0);
}
