#include "value/row_copy.h"

#include <lauxlib.h>
#include <limits.h>

#include "value/row.h"

static bool is_copied(lua_State *L, int index, bool is_nested) {
  if (!lua_istable(L, index) || !lua_getmetatable(L, index))
    return false;
  luaL_getmetatable(L, ARRAY_METATABLE);
  bool is_own = template_shape(L, -2) != NULL || (is_nested && lua_rawequal(L, -1, -2));
  lua_pop(L, 2);
  return is_own;
}

/* `budget` counts down the tables, so that a cycle that a script has tied ends. */
static void copy_value(lua_State *L, int index, int depth, int *budget) {
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  if (depth == VALUE_MAX_DEPTH)
    *budget = 0;
  if (*budget == 0 || !is_copied(L, index, depth > 0)) {
    lua_pushvalue(L, index);
    return;
  }
  --*budget;
  const Shape *shape = row_shape(L, index);
  lua_createtable(L, (int)lua_rawlen(L, index), shape == NULL ? 0 : (int)shape->count);
  int copy = lua_gettop(L);
  for (lua_pushnil(L); lua_next(L, index); lua_pop(L, 1)) {
    lua_pushvalue(L, -2);
    copy_value(L, copy + 2, depth + 1, budget);
    lua_rawset(L, copy);
  }
  lua_getmetatable(L, index);
  lua_setmetatable(L, copy);
}

void row_copy(lua_State *L, int index) {
  int budget = INT_MAX;
  copy_value(L, lua_absindex(L, index), 0, &budget);
}
