/* Staging a flow's changes, and committing them. */
#include "bind/graph.h"

#define STAGING_METATABLE "weir.staging"

/* staging:clear(). Its user value is the graph, which a closing Lua state may have collected. */
static int clear(lua_State *L) {
  lua_getiuservalue(L, 1, 1);
  if (!((Graph *)lua_touserdata(L, -1))->is_freed)
    staging_clear(lua_touserdata(L, 1));
  return 0;
}

static int collect_staging(lua_State *L) {
  clear(L);
  buffer_free(&((Staging *)lua_touserdata(L, 1))->changes);
  return 0;
}

int graph_new_staging(lua_State *L) {
  *(Staging *)lua_newuserdatauv(L, sizeof(Staging), 1) = (Staging){.flow = &graph_of(L)->flow};
  lua_pushvalue(L, GRAPH);
  lua_setiuservalue(L, -2, 1);
  luaL_setmetatable(L, STAGING_METATABLE);
  return 1;
}

int graph_stage(lua_State *L) {
  enum { STAGING = 2, INLET, OPERATION, VALUE, COUNT };
  Graph *graph = graph_check_idle(L);
  Flow *flow = &graph->flow;
  Item item = {0};
  arena_reset(&flow->scratch);
  Reading reading = {&flow->scratch, &flow->problem, .memo = &graph->memo};
  if (!value_read(L, VALUE, &reading, &item.value))
    return error_raise(L, &flow->problem);
  bool added = staging_add(lua_touserdata(L, STAGING), lua_touserdata(L, INLET),
                           (Operation)lua_tointeger(L, OPERATION), &item, lua_tointeger(L, COUNT));
  shape_memo_detach(&graph->memo);
  if (!added)
    return error_raise_no_memory(L);
  inlet_expect(lua_touserdata(L, INLET), &item);
  return 0;
}

int graph_move(lua_State *L) {
  return staging_move(lua_touserdata(L, FIRST), lua_touserdata(L, SECOND))
             ? 0
             : error_raise_no_memory(L);
}

/* Pushes a view's changes, removals first. */
static void push_changes(lua_State *L, const Flow *flow, const Bag *rows) {
  lua_createtable(L, bag_log_length(rows) < 64 ? (int)bag_log_length(rows) : 64, 0);
  for (int sign = -1; sign <= 1; sign += 2) {
    for (uint32_t place = 0; place < bag_log_length(rows); place++) {
      const Entry *entry = bag_entry(rows, bag_logged(rows, place).entry);
      int64_t delta = entry->count - bag_logged(rows, place).before;
      if (delta * sign > 0)
        graph_append_change(L, flow, (Counted){entry->row, delta});
    }
  }
}

/* Appends to the list at the top each subscriber of a view that changed, and a batch of its own. */
static void append_news(lua_State *L, const Flow *flow, const Node *view) {
  int news = lua_gettop(L);
  lua_rawgetp(L, STAGES, view);
  lua_getfield(L, -1, "subscribers");
  for (lua_Integer i = 1; lua_rawgeti(L, news + 2, i) != LUA_TNIL; i++) {
    push_changes(L, flow, view_rows(view));
    if (lua_rawlen(L, -1) == 0)
      break;
    lua_Integer length = (lua_Integer)lua_rawlen(L, news);
    lua_insert(L, -2);
    lua_rawseti(L, news, length + 1);
    lua_rawseti(L, news, length + 2);
  }
  lua_settop(L, news);
}

/* The same for the `watcher` of a stage, and each field that all of its rows so far have lacked. */
static void append_missed(lua_State *L, Node *node) {
  int news = lua_gettop(L);
  for (uint32_t i = node->unseen_count; i-- > 0;) {
    if (!node->unseen[i].was_missed)
      continue;
    lua_Integer length = (lua_Integer)lua_rawlen(L, news);
    lua_rawgetp(L, STAGES, node);
    lua_getfield(L, -1, "watcher");
    lua_rawseti(L, news, length + 1);
    value_push(L, node->unseen[i].field, NO_ANCHORS);
    lua_rawseti(L, news, length + 2);
    lua_settop(L, news);
    node_forget_unseen(node, i);
  }
}

int graph_conclude(lua_State *L) {
  Flow *flow = &graph_of(L)->flow;
  lua_createtable(L, 2, 0);
  for (Node *node = flow->touched; node != NULL; node = node->next_touched) {
    if (node->class == &view_node)
      append_news(L, flow, node);
    else if (node->unseen_count > 0)
      append_missed(L, node);
  }
  flow_finish(flow, true);
  return 1;
}

int graph_commit(lua_State *L) {
  Flow *flow = &graph_of(L)->flow;
  if (!staging_apply(lua_touserdata(L, FIRST)) || !flow_propagate(flow))
    return graph_give_failure(L);
  return graph_conclude(L);
}

void graph_register_stagings(lua_State *L) {
  static const luaL_Reg methods[] = {{"clear", clear}, {"__gc", collect_staging}, {NULL, NULL}};
  luaL_newmetatable(L, STAGING_METATABLE);
  luaL_setfuncs(L, methods, 0);
  lua_pushvalue(L, -1);
  lua_setfield(L, -2, "__index");
  lua_pop(L, 1);
}
