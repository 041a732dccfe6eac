#include "stream/rows/relations.h"

#include <lauxlib.h>

#include "batch/rows.h"
#include "bind/bind.h"
#include "relation/reshape.h"
#include "relation/sort_key.h"
#include "stream/files/typings.h"
#include "value/error.h"
#include "value/kernel_box.h"
#include "value/read.h"
#include "value/scratch.h"

typedef struct ReshapeBox {
  KernelBox box;
  Reshape reshape;
} ReshapeBox;

/* (item, reshape, scratch) */
static int push_reshaped(lua_State *L) {
  const Reshape *reshape = lua_touserdata(L, 2);
  Problem problem;
  Value item;
  lua_newtable(L);
  bool goes_deep = reshape->kind == RESHAPE_FLATTEN;
  Reading reading = {&((Scratch *)lua_touserdata(L, 3))->arena, &problem, lua_gettop(L),
                     .shallow = !goes_deep};
  const Record *row = NULL;
  bool is_read = value_read(L, 1, &reading, &item);
  if (is_read && reshape->kind == RESHAPE_CAST &&
      value_as_row(item, &row, reading.arena, &problem) &&
      reshape_may_cast_nested(reshape, row->shape)) {
    reading.shallow = false;
    reading.keeps_objects = !table_is_object(L, 1);
    is_read = value_read(L, 1, &reading, &item);
  }
  if (!is_read || !reshape_item(reshape, &item, reading.arena, &problem))
    return error_raise(L, &problem);
  value_push(L, item, reading.anchors);
  return 1;
}

/* (item), with a ReshapeBox as its upvalue */
static int reshape_in_lua(lua_State *L) {
  ReshapeBox *box = lua_touserdata(L, lua_upvalueindex(1));
  lua_settop(L, 1);
  lua_pushlightuserdata(L, &box->reshape);
  return scratch_call(L, push_reshaped, 2);
}

/* core.reshape(kind, a weir.private.Reshaping, required, is_flat): function and kernel. */
static int new_reshape(lua_State *L) {
  static const char *const kinds[] = {"select",  "without",   "rename", "cast",
                                      "flatten", "unflatten", NULL};
  bool is_flat = lua_toboolean(L, 4);
  ReshapeBox *box = lua_newuserdatauv(L, sizeof *box, 4);
  *box = (ReshapeBox){.box = {.kernel = &box->reshape.kernel},
                      .reshape = {.kind = (ReshapeKind)luaL_checkoption(L, 1, NULL, kinds),
                                  .required = lua_toboolean(L, 3),
                                  .is_flat = is_flat}};
  Value columns = node_list(L, 2, "columns");
  lua_setiuservalue(L, -2, 1);
  box->reshape.columns = columns.as.items;
  box->reshape.count = columns.length;
  box->reshape.targets = node_list(L, 2, "targets").as.items;
  lua_setiuservalue(L, -2, 2);
  lua_pushvalue(L, 2);
  lua_setiuservalue(L, -2, 3);
  box->reshape.nulls = node_list(L, 2, "null");
  lua_setiuservalue(L, -2, 4);
  box->reshape.zone = node_zone(L, 2);
  box->reshape.decimal = node_byte(L, 2, "decimal");
  box->reshape.names_positions = node_flag(L, 2, "names_positions");
  reshape_open(&box->reshape);
  lua_pushvalue(L, -1);
  lua_pushcclosure(L, reshape_in_lua, 1);
  lua_insert(L, -2);
  return 2;
}

/* (value, scratch) */
static int push_key_bytes(lua_State *L) {
  Problem problem;
  Value key;
  Scratch *scratch = lua_touserdata(L, 2);
  Buffer *bytes = &scratch->bytes;
  lua_newtable(L);
  if (!value_read(L, 1, &(Reading){&scratch->arena, &problem, .anchors = lua_gettop(L)}, &key))
    return error_raise(L, &problem);
  sort_key_append(bytes, key, false);
  if (bytes->failed)
    return error_raise_no_memory(L);
  lua_pushlstring(L, bytes->bytes, bytes->length);
  return 1;
}

/* core.key_bytes(value): a string that is equal for equal keys, and only for them. */
static int key_bytes(lua_State *L) {
  return scratch_call(L, push_key_bytes, 1);
}

void bind_relations(lua_State *L) {
  static const StageClass *const classes[] = {
      &group_by_stage,       &aggregate_stage, &distinct_stage, &dedupe_stage,
      &group_adjacent_stage, &sort_stage,      &join_stage,     &describe_stage,
      &over_stage,           &pivot_stage,     &unpivot_stage,  &explode_stage,
      &tail_stage,           &sample_stage,    &columns_stage,  &group_by_time_stage,
  };
  for (size_t i = 0; i < sizeof classes / sizeof *classes; i++)
    stage_register(L, classes[i]);
  lua_pushcfunction(L, new_reshape);
  lua_setfield(L, -2, "reshape");
  lua_pushcfunction(L, key_bytes);
  lua_setfield(L, -2, "key_bytes");
}
