/* The entry points for Arrow. Each makes one protected call of lua/weir/files/arrow.lua. */
#include <errno.h>
#include <lauxlib.h>
#include <stdio.h>
#include <stdlib.h>

#include "embed/weir.h"

/* It outlives the Lua state if the host releases its stream late. */
typedef struct Reader {
  lua_State *L;          /* the main thread; NULL once it is closed */
  struct Reader **guard; /* a userdata, kept in the registry, whose value reads the stream */
  char error[512];
} Reader;

static void push_function(lua_State *L, const char *name) {
  lua_getglobal(L, "require");
  lua_pushliteral(L, "weir.files.arrow");
  lua_call(L, 1, 1);
  lua_getfield(L, -1, name);
  lua_remove(L, -2);
}

static int call_from(lua_State *L) {
  push_function(L, "from");
  lua_insert(L, 1);
  lua_call(L, 1, 1);
  return 1;
}

int weir_from_arrow(lua_State *L, struct ArrowArrayStream *stream) {
  lua_pushcfunction(L, call_from);
  lua_pushlightuserdata(L, stream->release != NULL ? stream : NULL);
  int status = lua_pcall(L, 1, 1, 0);
  if (stream->release != NULL)
    stream->release(stream);
  return status;
}

/* The other way */

/* (reader, the name of a method, its argument) */
static int call_method(lua_State *L) {
  lua_rawgetp(L, LUA_REGISTRYINDEX, lua_touserdata(L, 1));
  lua_getiuservalue(L, -1, 1);
  lua_getfield(L, -1, lua_touserdata(L, 2));
  lua_pushvalue(L, 3);
  if (lua_pcall(L, 1, 0, 0) == LUA_OK)
    return 0;
  luaL_tolstring(L, -1, NULL);
  return lua_error(L);
}

static int call_reader(struct ArrowArrayStream *stream, const char *method, void *argument) {
  Reader *reader = stream->private_data;
  lua_State *L = reader->L;
  if (L == NULL || !lua_checkstack(L, LUA_MINSTACK)) {
    (void)snprintf(reader->error, sizeof reader->error, "the Lua state is closed, or has no room");
    return EINVAL;
  }
  lua_pushcfunction(L, call_method);
  lua_pushlightuserdata(L, reader);
  lua_pushlightuserdata(L, (void *)method);
  lua_pushlightuserdata(L, argument);
  if (lua_pcall(L, 3, 0, 0) == LUA_OK)
    return 0;
  (void)snprintf(reader->error, sizeof reader->error, "%s",
                 lua_type(L, -1) == LUA_TSTRING ? lua_tostring(L, -1) : "the stream failed");
  lua_pop(L, 1);
  return EIO;
}

static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *schema) {
  return call_reader(stream, "write_schema", schema);
}

static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *array) {
  array->release = NULL;
  return call_reader(stream, "take_array", array);
}

static const char *get_last_error(struct ArrowArrayStream *stream) {
  const Reader *reader = stream->private_data;
  return *reader->error != '\0' ? reader->error : NULL;
}

static void release(struct ArrowArrayStream *stream) {
  Reader *reader = stream->private_data;
  (void)call_reader(stream, "close", NULL);
  if (reader->L != NULL) {
    *reader->guard = NULL;
    lua_pushnil(reader->L);
    lua_rawsetp(reader->L, LUA_REGISTRYINDEX, reader);
  }
  free(reader);
  stream->release = NULL;
}

static int forget_state(lua_State *L) {
  Reader *reader = *(Reader **)lua_touserdata(L, 1);
  if (reader != NULL)
    reader->L = NULL;
  return 0;
}

/* (stream, reader) */
static int call_to(lua_State *L) {
  Reader *reader = lua_touserdata(L, 2);
  if (reader == NULL)
    return luaL_error(L, "not enough memory");
  reader->guard = lua_newuserdatauv(L, sizeof(Reader *), 1);
  *reader->guard = NULL;
  lua_createtable(L, 0, 1);
  lua_pushcfunction(L, forget_state);
  lua_setfield(L, -2, "__gc");
  lua_setmetatable(L, -2);
  push_function(L, "to");
  lua_pushvalue(L, 1);
  lua_call(L, 1, 1);
  lua_setiuservalue(L, -2, 1);
  lua_rawsetp(L, LUA_REGISTRYINDEX, reader);
  lua_rawgeti(L, LUA_REGISTRYINDEX, LUA_RIDX_MAINTHREAD);
  reader->L = lua_tothread(L, -1);
  *reader->guard = reader;
  return 0;
}

int weir_to_arrow(lua_State *L, int index, struct ArrowArrayStream *stream) {
  Reader *reader = calloc(1, sizeof *reader);
  index = lua_absindex(L, index);
  lua_pushcfunction(L, call_to);
  lua_pushvalue(L, index);
  lua_pushlightuserdata(L, reader);
  int status = lua_pcall(L, 2, 0, 0);
  *stream = (struct ArrowArrayStream){get_schema, get_next, get_last_error, release, reader};
  if (status != LUA_OK) {
    free(reader);
    stream->release = NULL;
  }
  return status;
}
