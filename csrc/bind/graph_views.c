/* Reading a flow's views. */
#include "bind/graph.h"

static Value read_key(lua_State *L) {
  return graph_read_value(L, &graph_of(L)->flow, SECOND);
}

static void list(lua_State *L, Value key, int64_t first, int64_t end) {
  if (!view_list(lua_touserdata(L, FIRST), key, first, end, &graph_of(L)->listing))
    error_raise_no_memory(L);
}

int graph_list_rows(lua_State *L) {
  const Graph *graph = graph_of(L);
  Value key = read_key(L);
  int64_t size = view_size(lua_touserdata(L, FIRST), key), first = luaL_optinteger(L, THIRD, 1) - 1;
  int64_t end = luaL_optinteger(L, FOURTH, size);
  end = end < size ? end : size;
  if (end - first > INT32_MAX)
    return error_raise_usage(L, "there are too many rows for a table; use count or subscribe");
  list(L, key, first, end);
  lua_createtable(L, (int)BUFFER_COUNT(&graph->listing, Counted), 0);
  lua_Integer length = 0;
  for (size_t i = 0; i < BUFFER_COUNT(&graph->listing, Counted); i++) {
    for (Counted counted = BUFFER_ITEMS(&graph->listing, Counted)[i]; counted.count > 0;
         counted.count--) {
      graph_push_row(L, &graph->flow, counted.row);
      lua_rawseti(L, -2, ++length);
    }
  }
  return 1;
}

int graph_list_as_changes(lua_State *L) {
  const Graph *graph = graph_of(L);
  list(L, read_key(L), 0, INT64_MAX);
  lua_newtable(L);
  bool is_ordered = view_is_ordered(lua_touserdata(L, FIRST));
  int64_t before = 0;
  for (size_t i = 0; i < BUFFER_COUNT(&graph->listing, Counted); i++) {
    Counted counted = BUFFER_ITEMS(&graph->listing, Counted)[i];
    graph_push_change(L, store_item(&graph->flow.store, counted.row).value, counted.count,
                      is_ordered ? before + 1 : 0);
    lua_rawseti(L, -2, (lua_Integer)i + 1);
    before += counted.count;
  }
  return 1;
}

int graph_count(lua_State *L) {
  const Node *view = lua_touserdata(L, FIRST);
  Value row = graph_read_value(L, &graph_of(L)->flow, SECOND);
  lua_pushinteger(L, row.type == VALUE_NIL ? view_size(view, row) : view_count(view, row));
  return 1;
}

int graph_watch(lua_State *L) {
  Flow *flow = &graph_of(L)->flow;
  Watch watch;
  if (!view_watch(lua_touserdata(L, FIRST), read_key(L), &watch))
    return error_raise(L, &flow->problem);
  flow_finish(flow, true);
  lua_pushinteger(L, watch);
  return 1;
}

int graph_unwatch(lua_State *L) {
  Flow *flow = &graph_of(L)->flow;
  if (!view_unwatch(lua_touserdata(L, FIRST), (Watch)lua_tointeger(L, SECOND)))
    return error_raise(L, &flow->problem);
  flow_finish(flow, true);
  return 0;
}

int graph_place(lua_State *L) {
  Flow *flow = &graph_of(L)->flow;
  size_t count = lua_rawlen(L, THIRD);
  ViewChange *changes = lua_newuserdatauv(L, count * sizeof *changes, 0);
  for (size_t i = 0; i < count; i++, lua_pop(L, 3)) {
    lua_rawgeti(L, THIRD, (lua_Integer)i + 1);
    lua_getfield(L, -1, "delta");
    lua_getfield(L, -2, "row");
    changes[i] =
        (ViewChange){.is.row = graph_read_value(L, flow, -1), .delta = lua_tointeger(L, -2)};
  }
  if (!view_place_changes(lua_touserdata(L, FIRST), read_key(L), changes, count))
    return graph_give_failure(L);
  graph_push_batch(L, changes, count);
  return 1;
}

int graph_why(lua_State *L) {
  Graph *graph = graph_of(L);
  Node *view = lua_touserdata(L, FIRST);
  RowId row = view_find(view, graph_read_value(L, &graph->flow, SECOND));
  lua_pushboolean(L, true);
  if (row == NO_ROW)
    return 1;
  if (graph->trace == NULL || graph->traced != view) {
    graph_forget_trace(graph);
    graph->trace = trace_new(view);
    graph->traced = view;
  }
  if (graph->trace == NULL || !trace_explain(graph->trace, row, &graph->listing))
    return graph_give_failure(L);
  lua_newtable(L);
  for (size_t i = 0; i < BUFFER_COUNT(&graph->listing, Witness); i++) {
    Witness witness = BUFFER_ITEMS(&graph->listing, Witness)[i];
    lua_createtable(L, 0, 2);
    graph_push_inlet(L, witness.inlet);
    lua_setfield(L, -2, "inlet");
    graph_push_row(L, &graph->flow, witness.row);
    lua_setfield(L, -2, "row");
    lua_rawseti(L, -2, (lua_Integer)i + 1);
  }
  return 1;
}
