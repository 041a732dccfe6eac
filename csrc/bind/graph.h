/*
 * A flow's graph, for lua/weir/flow. A stage is a light userdata. The graph's user value is a table
 * from each stage to its Lua side: the list of its callbacks, with its `name`; `lifted`, which has
 * the `kernel` and the `role` of some under their numbers; for a view its `subscribers`; and a
 * `watcher` if its settings have `fields`. Methods run under `guard`, so that no callback or
 * finalizer can get in.
 */
#ifndef WEIR_BIND_GRAPH_H
#define WEIR_BIND_GRAPH_H

#include <lauxlib.h>

#include "flow/staging.h"
#include "value/account.h"
#include "value/error.h"
#include "value/read.h"

typedef struct Graph {
  Host host;
  Flow flow;
  lua_State *L; /* of the method that is running, or NULL */
  bool is_freed;
  bool has_raised; /* a callback has, and its error is at the top */
  Buffer listing;
  ShapeMemo memo; /* for the rows that are staged */
} Graph;

/* Where a method has its arguments. */
enum { GRAPH = 1, STAGES, FIRST, SECOND, THIRD, FOURTH };

static inline Graph *graph_of(lua_State *L) {
  return lua_touserdata(L, GRAPH);
}

static inline Value graph_read_value(lua_State *L, Flow *flow, int index) {
  Value value;
  if (!value_read(L, index, &(Reading){.arena = &flow->scratch, .problem = &flow->problem}, &value))
    error_raise(L, &flow->problem);
  return value;
}

static inline void graph_push_row(lua_State *L, const Flow *flow, RowId row) {
  value_push(L, store_item(&flow->store, row).value, NO_ANCHORS);
}

static inline Graph *graph_check_idle(lua_State *L) {
  Graph *graph = graph_of(L);
  if (graph->L != NULL || graph->is_freed)
    error_raise_usage(L, graph->is_freed ? "the flow has been collected"
                                         : "a flow cannot be used from its own callbacks");
  account_enter_state(L);
  return graph;
}

static inline void graph_append_change(lua_State *L, const Flow *flow, Counted change) {
  lua_createtable(L, 0, 2);
  graph_push_row(L, flow, change.row);
  lua_setfield(L, -2, "row");
  lua_pushinteger(L, change.count);
  lua_setfield(L, -2, "delta");
  lua_rawseti(L, -2, (lua_Integer)lua_rawlen(L, -2) + 1);
}

/* graph_callbacks.c */

/* The `call` of the graph's Host. */
bool graph_call_back(Host *host, Node *node, int64_t number, const Value *arguments, int count,
                     bool is_test, Value *result);

/* Its `is_current`. */
bool graph_kernel_is_current(Host *host, Node *node, int64_t number);

/* Gives a new stage the kernels of its Lua side, which is at this absolute index. */
void graph_read_kernels(lua_State *L, Node *node, int side);

/* Returns false, the error, the Lua side of the stage to blame, and the item. */
int graph_give_failure(lua_State *L);

/* graph_transactions.c */

/* graph:new_staging() */
int graph_new_staging(lua_State *L);

/* graph:stage(staging, inlet, operation, value, count). It is too short to need the guard. */
int graph_stage(lua_State *L);

/* graph:move(staging, to): appends one's changes to another's. */
int graph_move(lua_State *L);

/* Keeps the changes, and returns the news of them, which are made while all can still be undone. */
int graph_conclude(lua_State *L);

/* graph:commit(staging): the news, or a failure. */
int graph_commit(lua_State *L);

void graph_register_stagings(lua_State *L);

#endif
