#include "stream/files/typings.h"

#include "stream/run/node.h"
#include "value/error.h"
#include "value/read.h"

Zone node_zone(lua_State *L, int node) {
  Text name = node_text(L, node, "zone");
  Zone zone = {0};
  Problem problem;
  if (name.bytes != NULL && !zone_find(name, &zone, &problem))
    error_raise(L, &problem);
  return zone;
}

Typings node_typings(lua_State *L, int node) {
  Zone zone = node_zone(L, node);
  Value typed = node_list(L, node, "typed");
  uint32_t count = typed.length / 2;
  Typing *items = lua_newuserdatauv(L, count * sizeof *items, 0);
  for (size_t i = 0; i < count; i++) {
    Problem problem;
    items[i].column = typed.as.items[2 * i];
    if (!cell_type_parse(value_as_text(typed.as.items[2 * i + 1]), zone, &items[i].type, &problem))
      error_raise(L, &problem);
  }
  lua_remove(L, -2);
  return (Typings){items, count};
}

LayoutOptions node_layout(lua_State *L, int node, Arena *arena) {
  Problem problem;
  LayoutOptions options = {node_list(L, node, "columns"), node_flag(L, node, "drops_others"),
                           .typings = node_typings(L, node)};
  lua_getfield(L, node, "carried");
  if (!value_read(L, lua_gettop(L), &(Reading){.arena = arena, .problem = &problem},
                  &options.carried))
    error_raise(L, &problem);
  return options;
}

TablePlan node_table_plan(lua_State *L, int node) {
  Value names = node_list(L, node, "columns");
  return (TablePlan){names.as.items, names.length, node_list(L, node, "expected"),
                     node_flag(L, node, "drops_others")};
}
