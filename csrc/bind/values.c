#include <lauxlib.h>

#include "batch/naming.h"
#include "batch/path.h"
#include "bind/bind.h"
#include "relation/untyped.h"
#include "value/builtin.h"
#include "value/error.h"
#include "value/read.h"
#include "value/row.h"
#include "value/row_copy.h"
#include "value/scratch.h"

static int is_sequence(lua_State *L) {
  lua_pushboolean(L, lua_istable(L, 1) && table_is_sequence(L, 1));
  return 1;
}

/* Whether the table is a row that has all the columns of its source, and none by this name. */
static int lacks_column(lua_State *L) {
  const Shape *shape = row_shape(L, 1);
  Value key = value_read_scalar(L, 2);
  lua_pushboolean(L, shape != NULL && shape->complete && shape_find(shape, key) < 0 &&
                         !shape_may_nest(shape, key));
  return 1;
}

/* core.is_same_name(a, b): as a row matches them, in any letter case. */
static int is_same_name(lua_State *L) {
  lua_pushboolean(L, text_equal_in_any_case(check_text(L, 1), check_text(L, 2)));
  return 1;
}

/* core.share_metatable(table, other): also one that is protected, as a row's is. */
static int share_metatable(lua_State *L) {
  if (lua_getmetatable(L, 2))
    lua_setmetatable(L, 1);
  return 0;
}

/* core.untyped_numbers(row): its columns that are text only by default, and hold a number. */
static int untyped_numbers(lua_State *L) {
  const Shape *shape = row_shape(L, 1);
  lua_newtable(L);
  for (uint32_t i = 0; shape != NULL && i < shape->count; i++) {
    value_push(L, shape->fields[i].key, NO_ANCHORS);
    lua_pushvalue(L, -1);
    lua_rawget(L, 1);
    Value cell = value_read_scalar(L, -1);
    Untyped seen = {0};
    untyped_count(&seen, (Key){&cell, shape->fields[i].untyped}, selection_all(1));
    lua_pop(L, untyped_is_numeric(seen) ? 1 : 2);
    if (untyped_is_numeric(seen))
      lua_rawseti(L, -2, (lua_Integer)lua_rawlen(L, -2) + 1);
  }
  return 1;
}

static int copy_row(lua_State *L) {
  row_copy(L, 1);
  return 1;
}

static int push_row_template(lua_State *L) {
  Arena *arena = &((Scratch *)lua_touserdata(L, 2))->arena;
  Problem problem;
  Value names;
  if (!value_read(L, 1, &(Reading){.arena = arena, .problem = &problem}, &names))
    return error_raise(L, &problem);
  uint32_t count = names.length;
  Field *fields = ARENA_NEW(arena, Field, count);
  if (fields == NULL)
    return error_raise_no_memory(L);
  memset(fields, 0, count * sizeof *fields);
  Shape draft = {SHAPE_ROW, .complete = true, .count = count, .declared = count, .fields = fields};
  const Shape *shape =
      name_fields(fields, names.as.items, count, arena) ? shape_new(arena, &draft) : NULL;
  if (shape == NULL)
    return error_raise_no_memory(L);
  row_push_template(L, shape);
  return 1;
}

/* core.row_template(names): the metatable of rows with these columns; see batch/naming.h. */
static int row_template(lua_State *L) {
  return scratch_call(L, push_row_template, 1);
}

static int is_slip_for(lua_State *L) {
  lua_pushboolean(L, text_is_slip_for(check_text(L, 1), check_text(L, 2)));
  return 1;
}

static int is_near(lua_State *L) {
  lua_pushboolean(L, text_is_near(check_text(L, 1), check_text(L, 2)));
  return 1;
}

static int distance(lua_State *L) {
  lua_pushinteger(L, (lua_Integer)text_distance(check_text(L, 1), check_text(L, 2)));
  return 1;
}

void bind_values(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"coalesce", builtin_coalesce},
      {"copy_row", copy_row},
      {"distance", distance},
      {"is_near", is_near},
      {"is_same_name", is_same_name},
      {"is_sequence", is_sequence},
      {"is_slip_for", is_slip_for},
      {"lacks_column", lacks_column},
      {"row_template", row_template},
      {"share_metatable", share_metatable},
      {"untyped_numbers", untyped_numbers},
      {NULL, NULL},
  };
  row_open(L);
  luaL_setfuncs(L, functions, 0);
  lua_pushlightuserdata(L, NULL);
  lua_setfield(L, -2, "null");
  luaL_newmetatable(L, ERROR_METATABLE);
  lua_setfield(L, -2, "Error");
  luaL_newmetatable(L, STREAM_METATABLE);
  lua_setfield(L, -2, "Stream");
  luaL_getmetatable(L, ARRAY_METATABLE);
  lua_setfield(L, -2, "Array");
}
