#include "value/row.h"

#include <lauxlib.h>

#include "batch/compare.h"
#include "value/push.h"
#include "value/read.h"

/* Their addresses are keys: in the registry of the templates, and in a template of its shape. */
static const char TEMPLATES = 0;
static const char SHAPE = 0;

void row_open(lua_State *L) {
  luaL_newmetatable(L, ARRAY_METATABLE);
  lua_newtable(L);
  lua_createtable(L, 0, 1);
  lua_pushliteral(L, "v");
  lua_setfield(L, -2, "__mode");
  lua_setmetatable(L, -2);
  lua_rawsetp(L, LUA_REGISTRYINDEX, &TEMPLATES);
  lua_pop(L, 1);
}

const Shape *template_shape(lua_State *L, int template) {
  lua_rawgetp(L, template, &SHAPE);
  const Shape *shape = lua_touserdata(L, -1);
  lua_pop(L, 1);
  return shape;
}

const Shape *row_shape(lua_State *L, int index) {
  if (!lua_istable(L, index) || !lua_getmetatable(L, index))
    return NULL;
  const Shape *shape = template_shape(L, -1);
  lua_pop(L, 1);
  return shape;
}

/* The metamethods have the shape and the template as upvalues, and get the row and a key. */
#define OWN_SHAPE(L) ((const Shape *)lua_touserdata((L), lua_upvalueindex(1)))
#define OWN_TEMPLATE lua_upvalueindex(2)

static void respell_key(lua_State *L) {
  luaL_checktype(L, 1, LUA_TTABLE);
  int field =
      lua_type(L, 2) == LUA_TSTRING ? shape_find(OWN_SHAPE(L), value_read_scalar(L, 2)) : -1;
  if (field >= 0) {
    lua_rawgeti(L, OWN_TEMPLATE, field + 1);
    lua_replace(L, 2);
  }
}

static int row_index(lua_State *L) {
  respell_key(L);
  lua_rawget(L, 1);
  return 1;
}

static int row_newindex(lua_State *L) {
  respell_key(L);
  lua_rawset(L, 1);
  return 0;
}

static bool is_declared(lua_State *L, const Shape *shape, int key) {
  int field = shape_find_exact(shape, value_read_scalar(L, key));
  return field >= 0 && (uint32_t)field < shape->declared;
}

typedef struct AddedKey {
  Value key;
  lua_Integer position;
} AddedKey;

/* Appends to the list at the top, which has `declared` keys, the other keys of the row, sorted. */
static void append_added_keys(lua_State *L, const Shape *shape) {
  int list = lua_gettop(L), unsorted = list + 1;
  size_t count = 0;
  lua_newtable(L);
  for (lua_pushnil(L); lua_next(L, 1); lua_pop(L, 1)) {
    if (!is_declared(L, shape, -2)) {
      lua_pushvalue(L, -2);
      lua_rawseti(L, unsorted, (lua_Integer)++count);
    }
  }
  AddedKey *added = lua_newuserdatauv(L, count * sizeof *added, 0);
  for (size_t i = 0; i < count; i++) {
    lua_rawgeti(L, unsorted, (lua_Integer)i + 1);
    added[i] = (AddedKey){value_read_scalar(L, -1), (lua_Integer)i + 1};
    lua_pop(L, 1);
  }
  sort_by_leading_value(added, count, sizeof *added);
  for (size_t i = 0; i < count; i++) {
    lua_rawgeti(L, unsorted, added[i].position);
    lua_rawseti(L, list, (lua_Integer)(shape->declared + i) + 1);
  }
  lua_settop(L, list);
}

/* Upvalues: the row, its keys in order, and how many of them are done. */
static int next_field(lua_State *L) {
  lua_Integer done = lua_tointeger(L, lua_upvalueindex(3));
  while (lua_rawgeti(L, lua_upvalueindex(2), ++done) != LUA_TNIL) {
    lua_pushvalue(L, -1);
    if (lua_rawget(L, lua_upvalueindex(1)) != LUA_TNIL) {
      lua_pushinteger(L, done);
      lua_replace(L, lua_upvalueindex(3));
      return 2;
    }
    lua_pop(L, 2);
  }
  return 1;
}

static int row_pairs(lua_State *L) {
  const Shape *shape = OWN_SHAPE(L);
  luaL_checktype(L, 1, LUA_TTABLE);
  lua_settop(L, 1);
  lua_createtable(L, (int)shape->count, 0);
  for (lua_Integer i = 1; i <= shape->declared; i++) {
    lua_rawgeti(L, OWN_TEMPLATE, i);
    lua_rawseti(L, -2, i);
  }
  append_added_keys(L, shape);
  lua_pushinteger(L, 0);
  lua_pushcclosure(L, next_field, 3);
  return 1;
}

/* Wants the template at the top, and its shape below. */
static void set_metamethod(lua_State *L, const char *name, lua_CFunction function) {
  lua_pushvalue(L, -2);
  lua_pushvalue(L, -2);
  lua_pushcclosure(L, function, 2);
  lua_setfield(L, -2, name);
}

static void push_new_template(lua_State *L, const Shape *shape) {
  shape_place(lua_newuserdatauv(L, shape_size(shape), 0), shape);
  lua_createtable(L, (int)shape->count, 8);
  for (uint32_t i = 0; i < shape->count; i++) {
    value_push(L, shape->fields[i].key, NO_ANCHORS);
    lua_rawseti(L, -2, (lua_Integer)i + 1);
  }
  set_metamethod(L, "__pairs", row_pairs);
  if (shape->kind == SHAPE_ROW) {
    set_metamethod(L, "__index", row_index);
    set_metamethod(L, "__newindex", row_newindex);
  }
  lua_pushliteral(L, "weir.row"); /* rows share it, and lifted code relies on it */
  lua_setfield(L, -2, "__metatable");
  lua_insert(L, -2);
  lua_rawsetp(L, -2, &SHAPE);
}

void row_push_template(lua_State *L, const Shape *shape) {
  lua_rawgetp(L, LUA_REGISTRYINDEX, &TEMPLATES);
  if (lua_rawgeti(L, -1, (lua_Integer)shape->hash) == LUA_TNIL ||
      !shape_equal(template_shape(L, -1), shape)) {
    lua_pop(L, 1);
    push_new_template(L, shape);
    lua_pushvalue(L, -1);
    lua_rawseti(L, -3, (lua_Integer)shape->hash);
  }
  lua_replace(L, -2);
}
