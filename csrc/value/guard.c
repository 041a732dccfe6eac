#include "value/guard.h"

#include <lauxlib.h>
#include <locale.h>

#include "value/error.h"
#include "value/read.h"
#include "value/row.h"

/* The places of one guard in the list. */
enum { GUARD_KIND = 1, GUARD_HOLDER, GUARD_KEY, GUARD_FACT, GUARD_SIZE = GUARD_FACT };

static bool is_c_locale(int category) {
  const char *name = setlocale(category, NULL);
  return name != NULL && (strcmp(name, "C") == 0 || strcmp(name, "POSIX") == 0);
}

static bool is_all_c_locale(void) {
  return is_c_locale(LC_ALL) ||
         (is_c_locale(LC_COLLATE) && is_c_locale(LC_CTYPE) && is_c_locale(LC_NUMERIC));
}

/* A table's content as bytes, which are written to `room` or compared with it, as far as it goes.
 */
typedef struct Content {
  char *room;
  size_t size, length;
  lua_Integer entries_left;
  bool is_compared, differs;
} Content;

static inline void add_bytes(Content *content, const void *bytes, size_t length) {
  bool fits = length > 0 && content->length + length <= content->size;
  if (fits && content->is_compared)
    content->differs |= memcmp(content->room + content->length, bytes, length) != 0;
  else if (fits)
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

static bool push_content(lua_State *L, int table, lua_Integer most) {
  Content measured = {.entries_left = most};
  if (!add_content(L, table, &measured, 0))
    return false;
  Content content = {lua_newuserdatauv(L, measured.length, 0), measured.length,
                     .entries_left = most};
  return add_content(L, table, &content, 0) && content.length == content.size;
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

static void push_metafield(lua_State *L, int holder, int key) {
  if (!lua_getmetatable(L, holder)) {
    lua_pushnil(L);
    return;
  }
  lua_pushvalue(L, key);
  lua_rawget(L, -2);
}

/* Pushes the fact, given the holder and the key at the top. It may leave more below it. */
static bool push_fact(lua_State *L, GuardKind kind) {
  int holder = lua_gettop(L) - 1, key = holder + 1;
  switch (kind) {
  case GUARD_UPVALUE:
    return lua_getupvalue(L, holder, (int)lua_tointeger(L, key) + 1) != NULL;
  case GUARD_FIELD:
    return push_field(L, holder, key);
  case GUARD_METAFIELD:
    push_metafield(L, holder, key);
    return true;
  case GUARD_CONTENT:
    return !table_is_object(L, holder) && row_shape(L, holder) == NULL &&
           push_content(L, holder, lua_tointeger(L, key));
  default:
    lua_pushboolean(L, true);
    return is_all_c_locale();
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
  bool has_fact = push_fact(L, kind);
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

typedef struct Guard {
  GuardKind kind;
  int upvalue; /* its number, from 1 */
  bool is_number;
} Guard;

/*
 * The holder, key and fact of each guard are on the stack of a thread that never runs, where they
 * can be used in place. Only calls that cannot raise are made on it.
 */
struct Guards {
  lua_State *shelf;
  int count;
  Guard guards[];
};

enum { ON_SHELF = 3, SHELF_FIRST = 2 }; /* for each guard; after the Guards */

const Guards *guards_close(lua_State *L) {
  int list = lua_gettop(L), count = 0;
  for (; lua_rawgeti(L, list, count * GUARD_SIZE + GUARD_KIND) != LUA_TNIL; lua_pop(L, 1))
    count++;
  lua_settop(L, list);
  if (count == 0)
    return NULL;
  lua_State *shelf = lua_newthread(L);
  Guards *guards = lua_newuserdatauv(L, sizeof *guards + (size_t)count * sizeof(Guard), 0);
  if (!lua_checkstack(shelf, count * ON_SHELF + LUA_MINSTACK))
    error_raise_no_memory(L);
  lua_xmove(L, shelf, 1);
  *guards = (Guards){shelf, count};
  for (int i = 0; i < count; i++) {
    for (int part = GUARD_KIND; part <= GUARD_FACT; part++)
      lua_rawgeti(L, list, i * GUARD_SIZE + part);
    guards->guards[i] = (Guard){(GuardKind)lua_tointeger(L, -4), (int)lua_tointeger(L, -2) + 1,
                                lua_type(L, -1) == LUA_TNUMBER};
    lua_xmove(L, shelf, ON_SHELF);
    lua_pop(L, 1);
  }
  lua_replace(L, list);
  return guards;
}

/* The check of a guard whose fact is not right there in its holder. */
static bool holds_on_inquiry(lua_State *L, lua_State *shelf, GuardKind kind, int holder) {
  int top = lua_gettop(L), fact = top + 1;
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  lua_pushvalue(shelf, holder + 2);
  lua_pushvalue(shelf, holder);
  lua_pushvalue(shelf, holder + 1);
  lua_xmove(shelf, L, ON_SHELF);
  bool holds = false;
  if (kind == GUARD_CONTENT) {
    Content content = {
        lua_touserdata(L, fact), lua_rawlen(L, fact), 0, lua_tointeger(L, -1), true, false};
    holds =
        add_content(L, fact + 1, &content, 0) && !content.differs && content.length == content.size;
  } else {
    holds = push_fact(L, kind) && is_same(L, -1, fact);
  }
  lua_settop(L, top);
  return holds;
}

static bool holds(lua_State *L, lua_State *shelf, Guard guard, int holder) {
  int key = holder + 1, fact = holder + 2;
  if (guard.kind == GUARD_C_LOCALE)
    return is_all_c_locale();
  if (guard.kind == GUARD_CONTENT)
    return holds_on_inquiry(L, shelf, guard.kind, holder);
  if (guard.kind == GUARD_UPVALUE) {
    lua_getupvalue(shelf, holder, guard.upvalue);
  } else if (guard.kind == GUARD_METAFIELD) {
    push_metafield(shelf, holder, key);
  } else {
    lua_pushvalue(shelf, key);
    if (lua_rawget(shelf, holder) == LUA_TNIL)
      return holds_on_inquiry(L, shelf, guard.kind, holder);
  }
  return guard.is_number ? is_same(shelf, -1, fact) : lua_rawequal(shelf, -1, fact);
}

bool guards_hold(lua_State *L, const Guards *guards) {
  int end = SHELF_FIRST + guards->count * ON_SHELF;
  bool hold = true;
  for (int i = 0; hold && i < guards->count; i++) {
    lua_settop(guards->shelf, end - 1);
    hold = holds(L, guards->shelf, guards->guards[i], SHELF_FIRST + i * ON_SHELF);
  }
  return hold;
}
