#include "stream/relations.h"

#include <lauxlib.h>

#include "bind/bind.h"
#include "relation/reshape.h"
#include "value/error.h"
#include "value/kernel_box.h"
#include "value/read.h"

typedef struct ReshapeBox {
  KernelBox box;
  Reshape reshape;
} ReshapeBox;

/* (item, reshape, arena) */
static int push_reshaped(lua_State *L) {
  const Reshape *reshape = lua_touserdata(L, 2);
  Problem problem;
  Value item;
  lua_newtable(L);
  bool goes_deep = reshape->kind == RESHAPE_FLATTEN;
  Reading reading = {lua_touserdata(L, 3), &problem, lua_gettop(L), !goes_deep, false};
  if (!value_read(L, 1, &reading, &item) || !reshape_item(reshape, &item, reading.arena, &problem))
    return error_raise(L, &problem);
  value_push(L, item, reading.anchors);
  return 1;
}

/* (item), with a ReshapeBox as its upvalue */
static int reshape_in_lua(lua_State *L) {
  ReshapeBox *box = lua_touserdata(L, lua_upvalueindex(1));
  Arena arena = {0};
  lua_pushcfunction(L, push_reshaped);
  lua_pushvalue(L, 1);
  lua_pushlightuserdata(L, &box->reshape);
  lua_pushlightuserdata(L, &arena);
  int status = lua_pcall(L, 3, 1, 0);
  arena_free(&arena);
  return status == LUA_OK ? 1 : lua_error(L);
}

/* core.reshape(kind, {columns, targets}, required): the function and its kernel. */
static int new_reshape(lua_State *L) {
  static const char *const kinds[] = {"select", "without", "rename", "cast", "flatten", NULL};
  ReshapeBox *box = lua_newuserdatauv(L, sizeof *box, 3);
  *box = (ReshapeBox){.box = {.kernel = &box->reshape.kernel},
                      .reshape = {.kind = (ReshapeKind)luaL_checkoption(L, 1, NULL, kinds),
                                  .required = lua_toboolean(L, 3)}};
  Value columns = node_list(L, 2, "columns");
  lua_setiuservalue(L, -2, 1);
  box->reshape.columns = columns.as.items;
  box->reshape.count = columns.length;
  box->reshape.targets = node_list(L, 2, "targets").as.items;
  lua_setiuservalue(L, -2, 2);
  lua_pushvalue(L, 2);
  lua_setiuservalue(L, -2, 3);
  reshape_open(&box->reshape);
  lua_pushvalue(L, -1);
  lua_pushcclosure(L, reshape_in_lua, 1);
  lua_insert(L, -2);
  return 2;
}

void bind_relations(lua_State *L) {
  static const StageClass *const classes[] = {
      &group_by_stage,       &aggregate_stage, &distinct_stage, &dedupe_stage,
      &group_adjacent_stage, &sort_stage,      &join_stage,     &describe_stage,
  };
  for (size_t i = 0; i < sizeof classes / sizeof *classes; i++)
    stage_register(L, classes[i]);
  lua_pushcfunction(L, new_reshape);
  lua_setfield(L, -2, "reshape");
}
