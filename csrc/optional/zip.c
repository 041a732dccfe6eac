/*
 * `weir.zip_core`: reading zip archives, for lua/weir/files/archive.lua. A failure returns nil, the
 * code of an error and its message.
 */
#include <lauxlib.h>

#include "parts.h"
#include "value/metatable.h"

#ifdef WEIR_HAS_zip
#include <fnmatch.h>
#include <string.h>
#include <zip.h>

#define ARCHIVE "weir.archive"

enum { BLOCK = 1 << 17 };

/* One member is read at a time. */
typedef struct Archive {
  zip_t *zip;
  zip_file_t *member;
  zip_uint64_t left; /* of the bytes that the member claims */
  zip_error_t error;
  char block[BLOCK];
} Archive;

static int refuse(lua_State *L, const char *code, const char *format, const char *detail) {
  lua_pushnil(L);
  lua_pushstring(L, code);
  lua_pushfstring(L, format, detail);
  return 3;
}

static int fail(lua_State *L, zip_error_t *error) {
  switch (zip_error_code_zip(error)) {
  case ZIP_ER_MEMORY:
    return refuse(L, "limit", "%s", "not enough memory");
  case ZIP_ER_OPEN:
  case ZIP_ER_READ:
    return refuse(L, "io", "%s", zip_error_strerror(error));
  case ZIP_ER_NOZIP:
    return refuse(L, "data", "%s", "this is not a zip archive, or it is cut off");
  case ZIP_ER_NOPASSWD:
  case ZIP_ER_ENCRNOTSUPP:
    return refuse(L, "usage", "%s", "it is locked with a password");
  default:
    return refuse(L, "data", "not valid zip data: %s", zip_error_strerror(error));
  }
}

static Archive *check_archive(lua_State *L) {
  Archive *archive = luaL_checkudata(L, 1, ARCHIVE);
  luaL_argcheck(L, archive->zip != NULL, 1, "closed");
  return archive;
}

static void close_member(Archive *archive) {
  if (archive->member != NULL)
    (void)zip_fclose(archive->member);
  archive->member = NULL;
}

static int close_archive(lua_State *L) {
  Archive *archive = luaL_checkudata(L, 1, ARCHIVE);
  close_member(archive);
  if (archive->zip != NULL)
    zip_discard(archive->zip);
  archive->zip = NULL;
  zip_error_fini(&archive->error);
  return 0;
}

/* open(path) */
static int open_archive(lua_State *L) {
  const char *path = luaL_checkstring(L, 1);
  Archive *archive = lua_newuserdatauv(L, sizeof *archive, 0);
  archive->zip = NULL;
  archive->member = NULL;
  zip_error_init(&archive->error);
  luaL_setmetatable(L, ARCHIVE);
  zip_source_t *source = zip_source_file_create(path, 0, -1, &archive->error);
  if (source != NULL)
    archive->zip = zip_open_from_source(source, ZIP_RDONLY, &archive->error);
  if (archive->zip != NULL)
    return 1;
  zip_source_free(source);
  return fail(L, &archive->error);
}

static void set_count(lua_State *L, const char *name, zip_uint64_t count) {
  lua_pushinteger(L, count < LUA_MAXINTEGER ? (lua_Integer)count : LUA_MAXINTEGER);
  lua_setfield(L, -2, name);
}

/* archive:list(): its members, each with `name`, `index`, `size` and `packed_size`. */
static int list_members(lua_State *L) {
  zip_t *zip = check_archive(L)->zip;
  lua_newtable(L);
  for (zip_int64_t i = 0; i < zip_get_num_entries(zip, 0); i++) {
    zip_stat_t facts;
    if (zip_stat_index(zip, (zip_uint64_t)i, 0, &facts) != 0)
      return fail(L, zip_get_error(zip));
    lua_createtable(L, 0, 4);
    lua_pushstring(L, facts.name != NULL ? facts.name : "");
    lua_setfield(L, -2, "name");
    set_count(L, "index", facts.index);
    set_count(L, "size", facts.size);
    set_count(L, "packed_size", facts.comp_size);
    lua_rawseti(L, -2, i + 1);
  }
  return 1;
}

/* archive:start(index). The methods that are left out may ask for a window of any size. */
static int start_member(lua_State *L) {
  Archive *archive = check_archive(L);
  zip_uint64_t index = (zip_uint64_t)luaL_checkinteger(L, 2);
  zip_stat_t facts;
  close_member(archive);
  if (zip_stat_index(archive->zip, index, 0, &facts) != 0)
    return fail(L, zip_get_error(archive->zip));
  if (facts.comp_method != ZIP_CM_STORE && facts.comp_method != ZIP_CM_DEFLATE &&
      facts.comp_method != ZIP_CM_BZIP2)
    return refuse(L, "usage",
                  "it is packed with %s, and not with deflate or bzip2; unpack it first",
                  facts.comp_method == ZIP_CM_DEFLATE64 ? "Deflate64" : "a rare method");
  archive->member = zip_fopen_index(archive->zip, index, 0);
  archive->left = facts.size;
  return archive->member != NULL ? 1 : fail(L, zip_get_error(archive->zip));
}

/* archive:read(): the member's next bytes, or false after the last. */
static int read_member(lua_State *L) {
  Archive *archive = check_archive(L);
  luaL_argcheck(L, archive->member != NULL, 1, "no member is open");
  zip_int64_t length = zip_fread(archive->member, archive->block, BLOCK);
  if (length < 0)
    return fail(L, zip_file_get_error(archive->member));
  if ((zip_uint64_t)length > archive->left || (length == 0 && archive->left > 0))
    return refuse(L, "data", "not valid zip data: %s", "the size is not the one that it claims");
  archive->left -= (zip_uint64_t)length;
  if (length > 0)
    lua_pushlstring(L, archive->block, (size_t)length);
  else
    lua_pushboolean(L, 0);
  return 1;
}

/* matches(glob, name), where a wildcard matches a slash too. */
static int matches(lua_State *L) {
  lua_pushboolean(L, fnmatch(luaL_checkstring(L, 1), luaL_checkstring(L, 2), 0) == 0);
  return 1;
}

/* precedes(name, other), in every locale. */
static int precedes(lua_State *L) {
  lua_pushboolean(L, strcmp(luaL_checkstring(L, 1), luaL_checkstring(L, 2)) < 0);
  return 1;
}
#endif

__attribute__((visibility("default"))) int luaopen_weir_zip_core(lua_State *L);

int luaopen_weir_zip_core(lua_State *L) {
  lua_newtable(L);
#ifdef WEIR_HAS_zip
  static const luaL_Reg functions[] = {
      {"open", open_archive}, {"matches", matches}, {"precedes", precedes}, {NULL, NULL}};
  static const luaL_Reg methods[] = {
      {"list", list_members},
      {"start", start_member},
      {"read", read_member},
      {"close", close_archive},
      {"__gc", close_archive},
      {"__close", close_archive},
      {NULL, NULL},
  };
  luaL_setfuncs(L, functions, 0);
  metatable_register(L, ARCHIVE, methods);
#endif
  return 1;
}
