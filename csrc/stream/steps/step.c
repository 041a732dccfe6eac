#include "stream/steps/step.h"

#include <lauxlib.h>

#include "value/push.h"
#include "value/read.h"
#include "value/row.h"

Role role_from_name(lua_State *L, int index) {
  static const char *const names[] = {"map", "filter", "filter_map", "tap", "key", "fold", NULL};
  return (Role)luaL_checkoption(L, index, NULL, names);
}

void step_open(Step *step, lua_State *L, int node) {
  lua_getfield(L, node, "role");
  lua_getfield(L, node, "kernel");
  lua_getfield(L, node, "field");
  *step = (Step){.role = role_from_name(L, -3),
                 .box = lua_touserdata(L, -2),
                 .field = value_read_scalar(L, -1)};
  lua_pop(L, 3);
}

bool step_push_field(const Step *step, lua_State *L) {
  if (step->field.type == VALUE_NIL || !lua_istable(L, STAGE_ITEM))
    return false;
  value_push(L, step->field, NO_ANCHORS);
  if (lua_rawget(L, STAGE_ITEM) != LUA_TNIL || !lua_getmetatable(L, STAGE_ITEM))
    return true;
  lua_pop(L, 2);
  return false;
}

bool step_field_is_untyped(const Step *step, lua_State *L) {
  const Shape *shape = step->field.type == VALUE_NIL ? NULL : row_shape(L, STAGE_ITEM);
  int field = shape == NULL ? -1 : shape_find(shape, step->field);
  return field >= 0 && shape->fields[field].untyped;
}
