/* Staging a flow's changes, and committing them. */
#include "bind/graph.h"
#include "value/metatable.h"

#define STAGING_METATABLE "weir.staging"

/* For the staging at this index, which has no updates any more. */
static void forget_functions(lua_State *L, int staging) {
  lua_pushnil(L);
  lua_setiuservalue(L, staging, STAGING_FUNCTIONS);
}

/* staging:clear(). A closing Lua state may have collected its graph. */
static int clear(lua_State *L) {
  lua_getiuservalue(L, 1, STAGING_GRAPH);
  Graph *graph = lua_touserdata(L, -1);
  if (!graph->is_freed)
    staging_clear(lua_touserdata(L, 1));
  if (graph->is_closed && graph->flow.pins == 0)
    graph_free(graph);
  forget_functions(L, 1);
  return 0;
}

static int collect_staging(lua_State *L) {
  clear(L);
  staging_free(lua_touserdata(L, 1));
  return 0;
}

int graph_new_staging(lua_State *L) {
  *(Staging *)lua_newuserdatauv(L, sizeof(Staging), 2) = (Staging){.flow = &graph_of(L)->flow};
  lua_pushvalue(L, GRAPH);
  lua_setiuservalue(L, -2, STAGING_GRAPH);
  luaL_setmetatable(L, STAGING_METATABLE);
  return 1;
}

/* Pops the function of an update, for the staging at this index. */
static void keep_function(lua_State *L, int staging, lua_Integer number) {
  if (lua_getiuservalue(L, staging, STAGING_FUNCTIONS) == LUA_TNIL) {
    lua_pop(L, 1);
    lua_newtable(L);
    lua_pushvalue(L, -1);
    lua_setiuservalue(L, staging, STAGING_FUNCTIONS);
  }
  lua_insert(L, -2);
  lua_rawseti(L, -2, number);
  lua_pop(L, 1);
}

int graph_stage(lua_State *L) {
  enum { STAGING = 2, INLET, OPERATION, VALUE, COUNT };
  Staging *staging = lua_touserdata(L, STAGING);
  Operation operation = (Operation)lua_tointeger(L, OPERATION);
  if (operation == OPERATION_UPDATE) {
    lua_pushvalue(L, COUNT);
    keep_function(L, STAGING, staging->updates + 1);
  }
  Graph *graph = graph_check_idle(L);
  Flow *flow = &graph->flow;
  Value value;
  arena_reset(&flow->scratch);
  Reading reading = {&flow->scratch, &flow->problem, .memo = &graph->memo};
  if (!value_read(L, VALUE, &reading, &value))
    return error_raise(L, &flow->problem);
  bool added =
      staging_add(staging, lua_touserdata(L, INLET), operation, value, lua_tointeger(L, COUNT));
  shape_memo_detach(&graph->memo);
  return added ? 0 : error_raise_no_memory(L);
}

int graph_move(lua_State *L) {
  Staging *from = lua_touserdata(L, FIRST), *to = lua_touserdata(L, SECOND);
  lua_getiuservalue(L, FIRST, STAGING_FUNCTIONS);
  for (lua_Integer i = 1; i <= from->updates; i++) {
    lua_rawgeti(L, -1, i);
    keep_function(L, SECOND, to->updates + i);
  }
  return staging_move(from, to) ? 0 : error_raise_no_memory(L);
}

int graph_commit(lua_State *L) {
  Flow *flow = &graph_of(L)->flow;
  Staging *staging = lua_touserdata(L, FIRST);
  bool has_functions = staging->updates > 0;
  graph_forget_trace(graph_of(L));
  if (!staging_apply(staging) || !flow_propagate(flow))
    return graph_give_failure(L);
  if (has_functions)
    forget_functions(L, FIRST);
  graph_push_news(L);
  graph_save(L);
  flow_finish(flow, true);
  return 1;
}

void graph_register_stagings(lua_State *L) {
  static const luaL_Reg methods[] = {{"clear", clear}, {"__gc", collect_staging}, {NULL, NULL}};
  metatable_register(L, STAGING_METATABLE, methods);
}
