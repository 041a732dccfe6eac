#include "stream/steps/step.h"

#include <lauxlib.h>

#include "batch/path.h"
#include "value/push.h"
#include "value/read.h"
#include "value/row.h"

Role role_from_name(lua_State *L, int index) {
  static const char *const names[] = {"map", "filter", "filter_map", "flat_map",
                                      "tap", "key",    "fold",       NULL};
  return (Role)luaL_checkoption(L, index, NULL, names);
}

/* Takes the box at the top as the one that vouches for the way. The kit is below it. */
static void take_box(Step *step, lua_State *L, Way way) {
  step->box = lua_touserdata(L, -1);
  step->way = step->box != NULL ? way : WAY_ITEM;
  step->checked_epoch = 0;
  lua_rawseti(L, -2, KIT_BOX);
}

/* The kit is at the top. */
static void fall_back(Step *step, lua_State *L) {
  int kit = lua_gettop(L);
  lua_rawgeti(L, kit, KIT_NODE);
  if (step->way == WAY_KERNEL && lua_getfield(L, -1, "narrow") != LUA_TNIL)
    lua_getfield(L, -1, "box");
  else
    lua_pushnil(L);
  lua_replace(L, kit + 1);
  lua_settop(L, kit + 1);
  take_box(step, L, WAY_NARROW);
}

void step_open(Step *step, lua_State *L, Arena *arena) {
  int node = lua_gettop(L), kit = node + 1;
  lua_getfield(L, node, "role");
  lua_getfield(L, node, "field");
  *step = (Step){.role = role_from_name(L, -2), .field = value_read_scalar(L, -1)};
  lua_settop(L, node);
  lua_createtable(L, KIT_NARROW, 0);
  lua_pushvalue(L, node);
  lua_rawseti(L, kit, KIT_NODE);
  lua_getfield(L, node, "call");
  lua_rawseti(L, kit, KIT_CALL);
  if (lua_getfield(L, node, "narrow") != LUA_TNIL)
    step->narrow = narrow_open(L, step->role, KIT_NARROW, arena);
  lua_settop(L, kit);
  if (lua_getfield(L, node, "kernel") != LUA_TNIL) {
    take_box(step, L, WAY_KERNEL);
  } else {
    lua_pop(L, 1);
    fall_back(step, L);
  }
  lua_replace(L, node);
}

bool step_check(Step *step, lua_State *L) {
  lua_rawgeti(L, -1, KIT_BOX);
  bool holds = step->box->is_current(L, lua_gettop(L));
  lua_pop(L, 1);
  if (!holds)
    fall_back(step, L);
  return holds;
}

bool step_push_field(const Step *step, lua_State *L) {
  if (step->field.type == VALUE_NIL || !lua_istable(L, STAGE_ITEM))
    return false;
  value_push(L, step->field, NO_ANCHORS);
  if (lua_rawget(L, STAGE_ITEM) != LUA_TNIL)
    return true;
  bool has_metatable = lua_getmetatable(L, STAGE_ITEM);
  if (!has_metatable && !key_is_path(step->field))
    return true;
  lua_pop(L, 1 + has_metatable);
  return false;
}

bool step_field_is_untyped(const Step *step, lua_State *L) {
  const Shape *shape = step->field.type == VALUE_NIL ? NULL : row_shape(L, STAGE_ITEM);
  int field = shape == NULL ? -1 : shape_find(shape, step->field);
  return field >= 0 && shape->fields[field].untyped;
}

bool step_refuses_result(const Step *step, lua_State *L) {
  if (step->role == ROLE_MAP && lua_isnil(L, -1)) {
    lua_pushliteral(L, "the function returned nil; return the item, or use filter_map to drop it");
    return true;
  }
  if (step->role != ROLE_FLAT_MAP || is_stream(L, -1) ||
      (lua_istable(L, -1) && table_is_sequence(L, -1)))
    return false;
  lua_pushfstring(L, "the function must return an array or a stream, not %s",
                  lua_istable(L, -1) ? "a table with other keys or holes" : luaL_typename(L, -1));
  return true;
}

bool step_keeps(const Step *step, lua_State *L) {
  return step->role == ROLE_FILTER ? says_yes(L, -1)
                                   : step->role != ROLE_FILTER_MAP || !lua_isnil(L, -1);
}
