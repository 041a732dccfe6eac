#include "value/guard.h"

#include <lauxlib.h>
#include <locale.h>

#include "value/builtin.h"
#include "value/read.h"
#include "value/row.h"

/* The places of one guard in the list. */
enum { GUARD_KIND = 1, GUARD_HOLDER, GUARD_KEY, GUARD_FACT, GUARD_SIZE = GUARD_FACT };

static bool is_c_locale(int category) {
  const char *name = setlocale(category, NULL);
  return name != NULL && (strcmp(name, "C") == 0 || strcmp(name, "POSIX") == 0);
}

/* Pushes a field of the metatable of the value at the top, in its place. */
static int replace_with_metafield(lua_State *L, const char *name) {
  int type = luaL_getmetafield(L, -1, name);
  if (type == LUA_TNIL)
    lua_pushnil(L);
  lua_replace(L, -2);
  return type;
}

static bool has_plain_tostring(lua_State *L) {
  bool is_plain = basic_types_are_plain(L);
  lua_pushliteral(L, "");
  is_plain = replace_with_metafield(L, "__tostring") == LUA_TNIL && is_plain;
  lua_pop(L, 1);
  return is_plain;
}

static bool is_assumption_true(lua_State *L, Assumption assumption) {
  if (assumption == ASSUME_C_LOCALE)
    return is_c_locale(LC_COLLATE) && is_c_locale(LC_CTYPE) && is_c_locale(LC_NUMERIC);
  return assumption == ASSUME_TEXT_ARITHMETIC ? builtin_text_arithmetic_is_own(L)
                                              : has_plain_tostring(L);
}

/* A table's content as bytes, written to `room` as far as that goes. */
typedef struct Content {
  char *room;
  size_t size, length;
  lua_Integer entries_left;
} Content;

static void add_bytes(Content *content, const void *bytes, size_t length) {
  if (length > 0 && content->length + length <= content->size)
    memcpy(content->room + content->length, bytes, length);
  content->length += length;
}

static bool add_content(lua_State *L, int index, Content *content, int depth) {
  enum { DEEPEST = 8 };
  Value value = value_read_scalar(L, index);
  uint64_t head[] = {value.type | (uint64_t)value.length << 32,
                     value.type == VALUE_BOOLEAN ? value.as.boolean
                     : value.type == VALUE_TEXT  ? 0
                                                 : (uint64_t)value.as.integer};
  add_bytes(content, head, sizeof head);
  if (value.type == VALUE_TEXT)
    add_bytes(content, value.as.bytes, value.length);
  if (!lua_istable(L, index))
    return true;
  if (depth == DEEPEST || !lua_checkstack(L, LUA_MINSTACK))
    return false;
  int top = lua_gettop(L);
  const void *metatable = lua_getmetatable(L, index) ? lua_topointer(L, -1) : NULL;
  lua_settop(L, top);
  add_bytes(content, &metatable, sizeof metatable);
  bool is_whole = true;
  if (!table_is_object(L, index)) {
    for (lua_pushnil(L); is_whole && lua_next(L, index); lua_pop(L, 1))
      is_whole = content->entries_left-- > 0 && add_content(L, top + 1, content, DEEPEST) &&
                 add_content(L, top + 2, content, depth + 1);
  }
  lua_settop(L, top);
  add_bytes(content, "\xFF", 1);
  return is_whole;
}

/* `size` is what it is expected to be. */
static bool push_content(lua_State *L, int table, lua_Integer most, size_t size) {
  Content content = {lua_newuserdatauv(L, size, 0), size, 0, most};
  if (!add_content(L, table, &content, 0))
    return false;
  return content.length == size || (size == 0 && push_content(L, table, most, content.length));
}

/* Follows an __index that is a table, as in a sandbox that inherits the globals. */
static bool push_field(lua_State *L, int table, int key) {
  enum { LONGEST_CHAIN = 4 };
  for (int link = 0; link < LONGEST_CHAIN; link++) {
    lua_pushvalue(L, key);
    if (lua_rawget(L, table) != LUA_TNIL || luaL_getmetafield(L, table, "__index") == LUA_TNIL)
      return true;
    if (!lua_istable(L, -1))
      break;
    table = lua_gettop(L);
  }
  return false;
}

/* Pushes the fact, given the holder and the key at the top. It may leave more below it. */
static bool push_fact(lua_State *L, GuardKind kind, size_t size) {
  int holder = lua_gettop(L) - 1, key = holder + 1;
  switch (kind) {
  case GUARD_UPVALUE:
    return lua_getupvalue(L, holder, (int)lua_tointeger(L, key) + 1) != NULL;
  case GUARD_FIELD:
    return push_field(L, holder, key);
  case GUARD_TEXT_INDEX:
    lua_pushliteral(L, "");
    return replace_with_metafield(L, "__index") == LUA_TTABLE;
  case GUARD_CONTENT:
    return !table_is_object(L, holder) && row_shape(L, holder) == NULL &&
           push_content(L, holder, lua_tointeger(L, key), size);
  default:
    lua_pushboolean(L, true);
    return is_assumption_true(L, (Assumption)lua_tointeger(L, key));
  }
}

/* By type and bits: 1 is not 1.0, nor 0.0 -0.0. */
static bool is_same(lua_State *L, int a, int b) {
  if (lua_type(L, a) != LUA_TNUMBER || lua_type(L, b) != LUA_TNUMBER)
    return lua_rawequal(L, a, b);
  Value x = value_read_scalar(L, a), y = value_read_scalar(L, b);
  return x.type == y.type && x.as.integer == y.as.integer;
}

static bool is_listed(lua_State *L, int guards, GuardKind kind, int holder) {
  bool is_found = false;
  int top = lua_gettop(L);
  for (lua_Integer at = 0; !is_found && lua_rawgeti(L, guards, at + GUARD_KIND) != LUA_TNIL;
       at += GUARD_SIZE) {
    lua_rawgeti(L, guards, at + GUARD_HOLDER);
    lua_rawgeti(L, guards, at + GUARD_KEY);
    is_found = lua_tointeger(L, -3) == kind && lua_rawequal(L, -2, holder) &&
               lua_rawequal(L, -1, holder + 1);
    lua_settop(L, top);
  }
  lua_settop(L, top);
  return is_found;
}

bool guard_add(lua_State *L, int guards, GuardKind kind) {
  int holder = lua_gettop(L) - 1;
  bool has_fact = push_fact(L, kind, 0);
  if (has_fact && !is_listed(L, guards, kind, holder)) {
    lua_Integer at = 0;
    for (; lua_rawgeti(L, guards, at + GUARD_KIND) != LUA_TNIL; at += GUARD_SIZE)
      lua_pop(L, 1);
    lua_pop(L, 1);
    const int parts[] = {holder, holder + 1, lua_gettop(L)};
    for (int i = 0; i < 3; i++) {
      lua_pushvalue(L, parts[i]);
      lua_rawseti(L, guards, at + GUARD_HOLDER + i);
    }
    lua_pushinteger(L, kind);
    lua_rawseti(L, guards, at + GUARD_KIND);
  }
  lua_copy(L, -1, holder);
  lua_settop(L, holder);
  return has_fact;
}

bool guards_hold(lua_State *L, int guards) {
  int top = lua_gettop(L), fact = top + 2;
  bool hold = true;
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  for (lua_Integer at = 0; hold && lua_rawgeti(L, guards, at + GUARD_KIND) != LUA_TNIL;
       at += GUARD_SIZE) {
    GuardKind kind = (GuardKind)lua_tointeger(L, -1);
    lua_rawgeti(L, guards, at + GUARD_FACT);
    lua_rawgeti(L, guards, at + GUARD_HOLDER);
    lua_rawgeti(L, guards, at + GUARD_KEY);
    size_t size = kind == GUARD_CONTENT ? lua_rawlen(L, fact) : 0;
    hold =
        push_fact(L, kind, size) &&
        (kind == GUARD_CONTENT ? memcmp(lua_touserdata(L, -1), lua_touserdata(L, fact), size) == 0
                               : is_same(L, -1, fact));
    lua_settop(L, top);
  }
  lua_settop(L, top);
  return hold;
}
