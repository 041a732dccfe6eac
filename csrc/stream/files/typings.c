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

TableOptions node_table_options(lua_State *L, int node) {
  TableOptions options = {
      .has_header = node_flag(L, node, "has_header"),
      .finds_title = node_flag(L, node, "finds_title"),
      .keeps_blank = node_flag(L, node, "keep_blank"),
      .tolerates = node_flag(L, node, "tolerates"),
      .decimal = node_byte(L, node, "decimal"),
      .names = node_kept_list(L, node, "given_names", "name_values"),
      .all_names = node_kept_list(L, node, "all_names", "all_name_values"),
      .skip = node_integer(L, node, "skip"),
      .skip_last = node_integer(L, node, "skip_last"),
      .max_row = (size_t)node_integer(L, node, "max_row"),
  };
  options.typings = node_typings(L, node);
  lua_setfield(L, node, "typings");
  return options;
}

TablePlan node_table_plan(lua_State *L, int node) {
  Value names = node_list(L, node, "columns");
  return (TablePlan){names.as.items, names.length, node_list(L, node, "expected"),
                     node_flag(L, node, "drops_others"), node_list(L, node, "places")};
}
