/*
 * A flow's graph, for lua/weir/flow. A stage is a light userdata. The graph's user value is a table
 * from each stage to its Lua side: the list of its callbacks, with its `name`; `lifted`, which has
 * the `kernel` and the `role` of some under their numbers; a `watcher` if its settings have
 * `fields`; for a view its `audiences`, which are lists of subscribers by Watch; and for an inlet
 * the `inlet` that users have, and a `closer`. Methods run under `guard`, so that no callback or
 * finalizer can get in.
 */
#ifndef WEIR_BIND_GRAPH_H
#define WEIR_BIND_GRAPH_H

#include <lauxlib.h>

#include "flow/stages.h"
#include "flow/staging.h"
#include "flow/trace.h"
#include "flow/view.h"
#include "value/account.h"
#include "value/error.h"
#include "value/read.h"

typedef struct Graph {
  Host host;
  Flow flow;
  lua_State *L;   /* of the method that is running, or NULL */
  bool is_closed; /* it is then freed, once nothing is staged */
  bool is_freed;
  bool has_raised; /* a callback has, and its error is at the top */
  Buffer listing;
  Trace *trace;       /* the latest, or NULL */
  const Node *traced; /* its view */
  ShapeMemo memo;     /* for the rows that are staged */
} Graph;

/* Where a method has its arguments. */
enum { GRAPH = 1, STAGES, FIRST, SECOND, THIRD, FOURTH };

/* What the table of stages has besides: the flow's own `audiences`, and its storage. */
enum { FLOW_AUDIENCES = 1, FLOW_STORAGE };

/* The user values of a staging. */
enum { STAGING_GRAPH = 1, STAGING_FUNCTIONS };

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

static inline void graph_push_inlet(lua_State *L, const Node *inlet) {
  lua_rawgetp(L, STAGES, inlet);
  lua_getfield(L, -1, "inlet");
  lua_replace(L, -2);
}

static inline Graph *graph_check_idle(lua_State *L) {
  Graph *graph = graph_of(L);
  if (graph->L != NULL || graph->is_closed)
    error_raise_usage(L, graph->is_closed ? "the flow is closed"
                                          : "a flow cannot be used from its own callbacks");
  account_enter_state(L);
  return graph;
}

static inline void graph_forget_trace(Graph *graph) {
  trace_free(graph->trace);
  graph->trace = NULL;
}

/* Frees all that a graph holds. It can be repeated. */
void graph_free(Graph *graph);

/* graph_callbacks.c */

/* The `call` of the graph's Host. */
bool graph_call_back(Host *host, Node *node, int64_t number, const Value *arguments, int count,
                     bool is_test, Value *result);

/* Its `update`, during graph:commit. */
bool graph_update(Host *host, int64_t function, Value row, Value *result);

/* Its `is_current`. */
bool graph_kernel_is_current(Host *host, Node *node, int64_t number);

/* Gives a new stage the kernels of its Lua side, which is at this absolute index. */
void graph_read_kernels(lua_State *L, Node *node, int side);

/* Returns false, the error, the Lua side of the stage to blame, and the item. */
int graph_give_failure(lua_State *L);

/* graph_views.c */

/* graph:rows(view, key, first, last) */
int graph_list_rows(lua_State *L);

/* graph:as_changes(view, key): the rows, as the changes that lead to them from none. */
int graph_list_as_changes(lua_State *L);

/* graph:count(view, row) */
int graph_count(lua_State *L);

/* graph:watch(view, key): the Watch under which the key's audience is looked up. */
int graph_watch(lua_State *L);

/* graph:unwatch(view, watch) */
int graph_unwatch(lua_State *L);

/* graph:place(view, key, changes): those that lead to its rows, as a batch; or a failure. */
int graph_place(lua_State *L);

/* graph:why(view, row): a list of witnesses, true if it lacks the row, or a failure. */
int graph_why(lua_State *L);

/* graph_news.c */

/* An index of 0 is left out. */
void graph_push_change(lua_State *L, Value row, int64_t delta, int64_t index);

/* Removals first. */
void graph_push_batch(lua_State *L, const ViewChange *changes, size_t count);

/* News are made while all can still be undone. */
void graph_push_news(lua_State *L);

/* graph_storage.c */

/* Has the file take what the transaction did to stored inlets, or raises. Nothing may fail after.
 */
void graph_save(lua_State *L);

/* graph:restore(inlet, next): true, or a failure. `next` gives the id, count and bytes of each row.
 */
int graph_restore(lua_State *L);

/* graph_lock.c */

void graph_register_locks(lua_State *L);

/* graph_transactions.c */

/* graph:new_staging() */
int graph_new_staging(lua_State *L);

/* graph:stage(staging, inlet, operation, value, count), with a function for the count of an update.
 * It is too short to need the guard. */
int graph_stage(lua_State *L);

/* graph:move(staging, to): appends one's changes to another's. */
int graph_move(lua_State *L);

/* graph:commit(staging): the news, or a failure. */
int graph_commit(lua_State *L);

void graph_register_stagings(lua_State *L);

#endif
