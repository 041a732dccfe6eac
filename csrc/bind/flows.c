/* Building a flow's graph; see bind/graph.h. */
#include "base/hash.h"
#include "bind/bind.h"
#include "bind/graph.h"
#include "stream/stages.h"

#define GRAPH_METATABLE "weir.graph"

/* The graph */

/* graph:add(class, settings, inputs, side): a new stage. */
static int add(lua_State *L) {
  Flow *flow = &graph_of(L)->flow;
  uint32_t count = (uint32_t)lua_rawlen(L, THIRD);
  Node **inputs = lua_newuserdatauv(L, count * sizeof *inputs, 0);
  for (uint32_t i = 0; i < count; i++, lua_pop(L, 1)) {
    lua_rawgeti(L, THIRD, (lua_Integer)i + 1);
    inputs[i] = lua_touserdata(L, -1);
  }
  Value settings = graph_read_value(L, flow, SECOND);
  Node *node = flow_add(flow, flow_class(lua_tostring(L, FIRST)), settings, inputs, count);
  if (node == NULL)
    return error_raise_no_memory(L);
  lua_pushlightuserdata(L, node);
  lua_setfield(L, FOURTH, "node"); /* first, so that it can be removed whatever fails */
  lua_pushvalue(L, FOURTH);
  lua_rawsetp(L, STAGES, node);
  graph_read_kernels(L, node, FOURTH);
  return 0;
}

/* graph:remove(stage) */
static int remove_stage(lua_State *L) {
  Node *node = lua_touserdata(L, FIRST);
  if (lua_rawgetp(L, STAGES, node) != LUA_TNIL) {
    lua_pushnil(L);
    lua_rawsetp(L, STAGES, node);
  }
  graph_forget_trace(graph_of(L));
  flow_remove(&graph_of(L)->flow, node);
  return 0;
}

/* graph:attach(): the news, or a failure. */
static int attach(lua_State *L) {
  if (!flow_attach(&graph_of(L)->flow))
    return graph_give_failure(L);
  graph_push_news(L);
  flow_finish(&graph_of(L)->flow, true);
  return 1;
}

/* graph:measure(stage): the entries that it holds, and its work. For nil, the rows stored. */
static int measure(lua_State *L) {
  const Node *node = lua_touserdata(L, FIRST);
  graph_forget_trace(graph_of(L));
  size_t entries = node == NULL ? graph_of(L)->flow.store.index.count : 0;
  for (int i = 0; node != NULL && i < NODE_BAGS; i++)
    entries = entries > node->bags[i].count ? entries : node->bags[i].count;
  lua_pushinteger(L, (lua_Integer)entries);
  lua_pushinteger(L, node == NULL ? 0 : node->work);
  return 2;
}

/* graph:copy(value) */
static int copy(lua_State *L) {
  value_push(L, graph_read_value(L, &graph_of(L)->flow, FIRST), NO_ANCHORS);
  return 1;
}

/* graph:get(inlet, key) */
static int get(lua_State *L) {
  Flow *flow = &graph_of(L)->flow;
  RowId row = inlet_get(lua_touserdata(L, FIRST), graph_read_value(L, flow, SECOND));
  if (row != NO_ROW)
    graph_push_row(L, flow, row);
  return row != NO_ROW;
}

/* Runs the method in its upvalue, and undoes whatever that leaves unfinished. */
static int guard(lua_State *L) {
  Graph *graph = graph_check_idle(L);
  lua_getiuservalue(L, GRAPH, 1);
  lua_insert(L, STAGES);
  lua_pushvalue(L, lua_upvalueindex(1));
  lua_insert(L, 1);
  lua_pushvalue(L, 2); /* keeps the graph alive */
  lua_insert(L, 1);
  graph->L = L;
  graph->flow.epoch++;
  int status = lua_pcall(L, lua_gettop(L) - 2, LUA_MULTRET, 0);
  graph->L = NULL;
  graph->has_raised = false;
  flow_finish(&graph->flow, false);
  buffer_recycle(&graph->listing);
  return status == LUA_OK ? lua_gettop(L) - 1 : lua_error(L);
}

void graph_free(Graph *graph) {
  graph_forget_trace(graph);
  flow_free(&graph->flow);
  buffer_free(&graph->listing);
  shape_memo_free(&graph->memo);
  graph->is_closed = graph->is_freed = true;
}

static int collect_graph(lua_State *L) {
  graph_free(graph_of(L));
  return 0;
}

/* graph:close(). A load that is under way still uses the flow, and has pinned its inlet. */
static int close_graph(lua_State *L) {
  Graph *graph = graph_check_idle(L);
  graph->is_closed = true;
  if (graph->flow.pins == 0)
    graph_free(graph);
  lua_pushnil(L);
  lua_setiuservalue(L, GRAPH, 1);
  return 0;
}

/* core.new_graph(audiences, storage) */
static int new_graph(lua_State *L) {
  Graph *graph = lua_newuserdatauv(L, sizeof *graph, 1);
  *graph = (Graph){{graph_call_back, graph_update, graph_kernel_is_current},
                   {.store.seed = hash_new_seed(), .host = &graph->host},
                   .L = NULL};
  lua_newtable(L);
  lua_pushvalue(L, 1);
  lua_rawseti(L, -2, FLOW_AUDIENCES);
  lua_pushvalue(L, 2);
  lua_rawseti(L, -2, FLOW_STORAGE);
  lua_setiuservalue(L, -2, 1);
  luaL_setmetatable(L, GRAPH_METATABLE);
  return 1;
}

void bind_flows(lua_State *L) {
  static const luaL_Reg methods[] = {
      {"add", add},
      {"remove", remove_stage},
      {"attach", attach},
      {"rows", graph_list_rows},
      {"as_changes", graph_list_as_changes},
      {"count", graph_count},
      {"watch", graph_watch},
      {"unwatch", graph_unwatch},
      {"place", graph_place},
      {"why", graph_why},
      {"restore", graph_restore},
      {"copy", copy},
      {"get", get},
      {"move", graph_move},
      {"new_staging", graph_new_staging},
      {"commit", graph_commit},
      {"measure", measure},
  };
  luaL_newmetatable(L, GRAPH_METATABLE);
  for (size_t i = 0; i < sizeof methods / sizeof *methods; i++) {
    lua_pushcfunction(L, methods[i].func);
    lua_pushcclosure(L, guard, 1);
    lua_setfield(L, -2, methods[i].name);
  }
  lua_pushcfunction(L, graph_stage);
  lua_setfield(L, -2, "stage");
  lua_pushcfunction(L, close_graph);
  lua_setfield(L, -2, "close");
  lua_pushcfunction(L, collect_graph);
  lua_setfield(L, -2, "__gc");
  lua_pushvalue(L, -1);
  lua_setfield(L, -2, "__index");
  lua_pop(L, 1);
  graph_register_stagings(L);
  graph_register_locks(L);
  stage_register(L, &load_stage);
  lua_pushcfunction(L, new_graph);
  lua_setfield(L, -2, "new_graph");
}
