/* How a flow calls the user's functions, and how their failures get back to Lua. */
#include "bind/graph.h"

#include "stream/steps/step.h"
#include "value/account.h"

typedef struct LuaCall {
  Flow *flow;
  const Value *arguments;
  int count;
  bool is_test;
  Value *result;
} LuaCall;

/* (LuaCall, function) */
static int run_callback(lua_State *L) {
  const LuaCall *call = lua_touserdata(L, 1);
  for (int i = 0; i < call->count; i++)
    value_push(L, call->arguments[i], NO_ANCHORS);
  lua_call(L, call->count, 1);
  *call->result =
      call->is_test ? value_boolean(says_yes(L, -1)) : graph_read_value(L, call->flow, -1);
  return value_copy(call->result, &call->flow->scratch) ? 0 : error_raise_no_memory(L);
}

/* Calls the function with this number in the table at the top, which it pops. */
static bool call_listed(Graph *graph, int64_t number, LuaCall call) {
  lua_State *L = graph->L;
  lua_pushlightuserdata(L, &call);
  lua_rawgeti(L, -2, number);
  lua_pushcfunction(L, run_callback);
  lua_replace(L, -4);
  graph->has_raised = lua_pcall(L, 2, 0, 0) != LUA_OK;
  graph->flow.epoch++;
  account_enter_state(L);
  return !graph->has_raised;
}

bool graph_call_back(Host *host, Node *node, int64_t number, const Value *arguments, int count,
                     bool is_test, Value *result) {
  Graph *graph = (Graph *)host;
  lua_rawgetp(graph->L, STAGES, node);
  return call_listed(graph, number, (LuaCall){&graph->flow, arguments, count, is_test, result});
}

bool graph_update(Host *host, int64_t function, Value row, Value *result) {
  Graph *graph = (Graph *)host;
  lua_getiuservalue(graph->L, FIRST, STAGING_FUNCTIONS);
  return call_listed(graph, function, (LuaCall){&graph->flow, &row, 1, false, result});
}

void graph_read_kernels(lua_State *L, Node *node, int side) {
  if (lua_getfield(L, side, "lifted") == LUA_TNIL)
    return;
  int lifted = lua_gettop(L);
  uint32_t count = (uint32_t)lua_rawlen(L, side);
  node->callbacks = ARENA_NEW(&node->arena, Callback, count);
  if (node->callbacks == NULL) {
    error_raise_no_memory(L);
    return;
  }
  for (uint32_t i = 0; i < count; i++, lua_settop(L, lifted)) {
    Callback callback = {0};
    if (lua_rawgeti(L, lifted, (lua_Integer)i + 1) != LUA_TNIL) {
      lua_getfield(L, lifted + 1, "kernel");
      lua_getfield(L, lifted + 1, "role");
      callback.kernel = ((const KernelBox *)lua_touserdata(L, -2))->kernel;
      callback.role = role_from_name(L, -1);
    }
    node->callbacks[node->callback_count++] = callback;
  }
}

bool graph_kernel_is_current(Host *host, Node *node, int64_t number) {
  lua_State *L = ((Graph *)host)->L;
  int top = lua_gettop(L);
  if (!lua_checkstack(L, LUA_MINSTACK))
    return false;
  lua_rawgetp(L, STAGES, node);
  lua_getfield(L, -1, "lifted");
  lua_rawgeti(L, -1, number);
  lua_getfield(L, -1, "kernel");
  const KernelBox *box = lua_touserdata(L, -1);
  bool is_current = box->is_current == NULL || box->is_current(L, lua_gettop(L));
  lua_settop(L, top);
  return is_current;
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
