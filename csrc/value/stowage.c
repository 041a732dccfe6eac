#include "value/stowage.h"

#include <lauxlib.h>
#include <stddef.h>

#include "value/anchors.h"
#include "value/read.h"

enum { SLOTS_FOR_A_TABLE = 8, UNFINISHED = 0 };

struct Stowage {
  Saver saver;
  Loader loader;
  lua_State *lua;
  Holder *holder;
  int anchors; /* of the opaque values in hand */
  int tables;  /* nil until one comes: each by its number, and when saving each number by it */
  int depth;
  Buffer bytes;
  Arena arenas[VALUE_MAX_DEPTH + 1]; /* for the table in hand at each depth */
};

void stowage_trim(Stowage *stowage) {
  buffer_free(&stowage->bytes);
  for (int depth = 0; depth <= VALUE_MAX_DEPTH; depth++)
    arena_free(&stowage->arenas[depth]);
}

static int collect(lua_State *L) {
  stowage_trim(lua_touserdata(L, 1));
  return 0;
}

Stowage *stowage_push_new(lua_State *L) {
  Stowage *stowage = memset(lua_newuserdatauv(L, sizeof *stowage, 0), 0, sizeof *stowage);
  if (luaL_newmetatable(L, "weir.stowage")) {
    lua_pushcfunction(L, collect);
    lua_setfield(L, -2, "__gc");
  }
  lua_setmetatable(L, -2);
  return stowage;
}

static void begin(Stowage *stowage, lua_State *L) {
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  lua_pushnil(L);
  stowage->lua = L;
  stowage->tables = lua_gettop(L);
  stowage->depth = 0;
}

/* Makes ready for one more table, and returns the arena for its content. */
static Arena *descend(Stowage *stowage) {
  luaL_checkstack(stowage->lua, SLOTS_FOR_A_TABLE, NULL);
  if (lua_isnil(stowage->lua, stowage->tables)) {
    lua_newtable(stowage->lua);
    lua_replace(stowage->lua, stowage->tables);
  }
  Arena *arena = &stowage->arenas[++stowage->depth];
  arena_reset(arena);
  return arena;
}

/* Saving */

static void set_number(const Stowage *stowage, int table, lua_Integer number) {
  lua_pushvalue(stowage->lua, table);
  lua_pushinteger(stowage->lua, number);
  lua_rawset(stowage->lua, stowage->tables);
}

/* The tables in it are opaque, and come back through save_opaque. */
static void save_content(Stowage *stowage, int table, Arena *arena) {
  lua_State *L = stowage->lua;
  int outer_anchors = stowage->anchors;
  Value content;
  set_number(stowage, table, UNFINISHED);
  lua_newtable(L);
  stowage->anchors = lua_gettop(L);
  save_number(&stowage->saver, 0);
  if (value_read(L, table,
                 &(Reading){arena, &stowage->saver.problem, stowage->anchors, .shallow = true},
                 &content))
    save_value(&stowage->saver, content);
  stowage->anchors = outer_anchors;
  lua_Integer number = (lua_Integer)lua_rawlen(L, stowage->tables) + 1;
  set_number(stowage, table, number);
  lua_pushboolean(L, true);
  lua_rawseti(L, stowage->tables, number);
}

static void save_table(Stowage *stowage, int table) {
  lua_State *L = stowage->lua;
  Arena *arena = descend(stowage);
  lua_pushvalue(L, table);
  if (lua_rawget(L, stowage->tables) == LUA_TNIL)
    save_content(stowage, table, arena);
  else if (lua_tointeger(L, -1) != UNFINISHED)
    save_number(&stowage->saver, (uint64_t)lua_tointeger(L, -1));
  else
    problem_set(&stowage->saver.problem, PROBLEM_USAGE, "a table that holds itself is not data");
  stowage->depth--;
}

static void save_opaque(Saver *saver, Value value) {
  Stowage *stowage = (Stowage *)saver;
  lua_State *L = stowage->lua;
  int top = lua_gettop(L);
  lua_rawgeti(L, stowage->anchors, value.length);
  if (!lua_istable(L, top + 1))
    problem_set(&saver->problem, PROBLEM_USAGE, "a %s is not data", luaL_typename(L, top + 1));
  else if (table_is_object(L, top + 1))
    problem_set(&saver->problem, PROBLEM_USAGE, "a table with a metatable of its own is not data");
  else if (stowage->depth == VALUE_MAX_DEPTH)
    problem_set(&saver->problem, PROBLEM_LIMIT, "a table is nested more than %d deep",
                VALUE_MAX_DEPTH);
  else
    save_table(stowage, top + 1);
  lua_settop(L, top);
}

Saver *stowage_begin_saving(Stowage *stowage, lua_State *L, int anchors) {
  begin(stowage, L);
  buffer_clear(&stowage->bytes);
  stowage->anchors = anchors;
  stowage->saver.bytes = &stowage->bytes;
  stowage->saver.save_opaque = save_opaque;
  stowage->saver.problem.code = PROBLEM_NONE;
  return &stowage->saver;
}

void save_lua(Saver *saver, int index) {
  Stowage *stowage = (Stowage *)saver;
  lua_State *L = stowage->lua;
  Value value = value_read_scalar(L, index);
  int anchors = stowage->anchors;
  index = lua_absindex(L, index);
  lua_createtable(L, 1, 0);
  lua_pushvalue(L, index);
  lua_rawseti(L, -2, 1);
  stowage->anchors = lua_gettop(L);
  value.length = value.type == VALUE_OPAQUE ? 1 : value.length;
  save_value(saver, value);
  stowage->anchors = anchors;
  lua_pop(L, 1);
}

/* Loading */

static Stowage *stowage_of(Loader *loader) {
  return (Stowage *)((char *)loader - offsetof(Stowage, loader));
}

/* Returns the number of the table. */
static lua_Integer load_table(Stowage *stowage) {
  lua_State *L = stowage->lua;
  Loader *loader = &stowage->loader;
  Arena *outer = loader->arena;
  uint64_t number = load_number(loader);
  if (!load_expect(loader, stowage->depth < VALUE_MAX_DEPTH))
    return 0;
  loader->arena = descend(stowage);
  Value content = number == 0 ? load_value(loader) : value_nil();
  if (number == 0 && load_expect(loader, value_is_table(content))) {
    value_push(L, content, stowage->tables);
    number = lua_rawlen(L, stowage->tables) + 1;
    lua_rawseti(L, stowage->tables, (lua_Integer)number);
  }
  load_expect(loader, number <= lua_rawlen(L, stowage->tables));
  loader->arena = outer;
  stowage->depth--;
  return (lua_Integer)number;
}

/* Inside a table its place is among the `tables`, and otherwise it is the holder's. */
static Value load_opaque(Loader *loader) {
  Stowage *stowage = stowage_of(loader);
  lua_State *L = stowage->lua;
  lua_Integer number = load_table(stowage);
  if (loader->has_failed)
    return value_null();
  lua_rawgeti(L, stowage->tables, number);
  Value table = value_read_scalar(L, -1);
  bool is_held = stowage->depth == 0 && stowage->holder != NULL;
  table.length = is_held ? anchors_add(L, stowage->holder, -1) : (uint32_t)number;
  lua_pop(L, 1);
  return table;
}

Loader *stowage_begin_loading(Stowage *stowage, lua_State *L, Text bytes, Holder *holder) {
  begin(stowage, L);
  arena_reset(&stowage->arenas[0]);
  stowage->holder = holder;
  stowage->loader = (Loader){bytes, &stowage->arenas[0], .load_opaque = load_opaque};
  return &stowage->loader;
}

void load_lua(Loader *loader) {
  Stowage *stowage = stowage_of(loader);
  Holder *holder = stowage->holder;
  stowage->holder = NULL;
  value_push(stowage->lua, load_value(loader), stowage->tables);
  stowage->holder = holder;
}
