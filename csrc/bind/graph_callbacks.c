/* How a flow calls the user's functions, and how their failures get back to Lua. */
#include "bind/graph.h"

#include "value/account.h"

typedef struct Callback {
  Flow *flow;
  const Value *arguments;
  int count;
  bool is_test;
  Value *result;
} Callback;

/* (Callback, function) */
static int run_callback(lua_State *L) {
  const Callback *callback = lua_touserdata(L, 1);
  for (int i = 0; i < callback->count; i++)
    value_push(L, callback->arguments[i], NO_ANCHORS);
  lua_call(L, callback->count, 1);
  *callback->result =
      callback->is_test ? value_boolean(says_yes(L, -1)) : graph_read_value(L, callback->flow, -1);
  return value_copy(callback->result, &callback->flow->scratch) ? 0 : error_raise_no_memory(L);
}

bool graph_call_back(Host *host, Node *node, int64_t number, const Value *arguments, int count,
                     bool is_test, Value *result) {
  Graph *graph = (Graph *)host;
  lua_State *L = graph->L;
  lua_pushcfunction(L, run_callback);
  lua_pushlightuserdata(L, &(Callback){&graph->flow, arguments, count, is_test, result});
  lua_rawgetp(L, STAGES, node);
  lua_rawgeti(L, -1, number);
  lua_replace(L, -2);
  graph->has_raised = lua_pcall(L, 2, 0, 0) != LUA_OK;
  account_enter_state(L);
  return !graph->has_raised;
}

int graph_give_failure(lua_State *L) {
  Graph *graph = graph_of(L);
  if (!graph->has_raised)
    error_push(L, &graph->flow.problem);
  lua_pushboolean(L, false);
  lua_insert(L, -2);
  lua_rawgetp(L, STAGES, graph->flow.blamed);
  value_push(L, graph->flow.blamed_item, NO_ANCHORS);
  return 4;
}
