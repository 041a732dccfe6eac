/* The options that several formats share, such as `types` and `zone`, once Lua has checked them. */
#ifndef WEIR_STREAM_FILES_TYPINGS_H
#define WEIR_STREAM_FILES_TYPINGS_H

#include <lua.h>

#include "format/columnar/layout.h"
#include "format/table/columns.h"
#include "format/table/options.h"

/* The node's `zone`, or UTC. */
Zone node_zone(lua_State *L, int node);

/*
 * The node's `typed`, which lists columns and the names of their types in turn, in its zone. They
 * stand on that list, and on a userdata that is pushed.
 */
Typings node_typings(lua_State *L, int node);

/* Those, with its `columns`, `drops_others` and `carried`. They stand on the stack and the arena.
 */
LayoutOptions node_layout(lua_State *L, int node, Arena *arena);

/* A reader's options from lua/weir/files/headings.lua. The node keeps what they stand on. */
TableOptions node_table_options(lua_State *L, int node);

/* A writer's `columns`, `expected` and `drops_others`. It stands on what is pushed. */
TablePlan node_table_plan(lua_State *L, int node);

#endif
