/*
 * A flow's graph, for lua/weir/flow. A stage is a light userdata. The graph's user value is a table
 * from each stage to its Lua side: the list of its callbacks, with its `name`, and for a view its
 * `subscribers`. Methods run under `guard`, so that no callback or finalizer can get in.
 */
#include <lauxlib.h>

#include "base/hash.h"
#include "bind/bind.h"
#include "flow/staging.h"
#include "stream/stages.h"
#include "value/error.h"
#include "value/read.h"
#include "value/row.h"

#define GRAPH_METATABLE "weir.graph"
#define STAGING_METATABLE "weir.staging"

typedef struct Graph {
  Host host;
  Flow flow;
  lua_State *L; /* of the method that is running, or NULL */
  bool is_freed;
  bool has_raised; /* a callback has, and its error is at the top */
  Buffer listing;
} Graph;

/* Where a method has its arguments. */
enum { GRAPH = 1, STAGES, FIRST, SECOND, THIRD, FOURTH };

static Graph *graph_of(lua_State *L) {
  return lua_touserdata(L, GRAPH);
}

static Value read_value(lua_State *L, Flow *flow, int index) {
  Value value;
  if (!value_read(L, index, &(Reading){.arena = &flow->scratch, .problem = &flow->problem}, &value))
    error_raise(L, &flow->problem);
  return value;
}

static void push_row(lua_State *L, const Flow *flow, RowId row) {
  value_push(L, store_item(&flow->store, row).value, NO_ANCHORS);
}

/* Callbacks */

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
      callback->is_test ? value_boolean(says_yes(L, -1)) : read_value(L, callback->flow, -1);
  return value_copy(callback->result, &callback->flow->scratch) ? 0 : error_raise_no_memory(L);
}

static bool call_back(Host *host, Node *node, int64_t number, const Value *arguments, int count,
                      bool is_test, Value *result) {
  Graph *graph = (Graph *)host;
  lua_State *L = graph->L;
  lua_pushcfunction(L, run_callback);
  lua_pushlightuserdata(L, &(Callback){&graph->flow, arguments, count, is_test, result});
  lua_rawgetp(L, STAGES, node);
  lua_rawgeti(L, -1, number);
  lua_replace(L, -2);
  graph->has_raised = lua_pcall(L, 2, 0, 0) != LUA_OK;
  return !graph->has_raised;
}

/* Returns false, the error, the Lua side of the stage to blame, and the item. */
static int give_failure(lua_State *L) {
  Graph *graph = graph_of(L);
  if (!graph->has_raised)
    error_push(L, &graph->flow.problem);
  lua_pushboolean(L, false);
  lua_insert(L, -2);
  lua_rawgetp(L, STAGES, graph->flow.blamed);
  value_push(L, graph->flow.blamed_item, NO_ANCHORS);
  return 4;
}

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
  Value settings = read_value(L, flow, SECOND);
  Node *node = flow_add(flow, flow_class(lua_tostring(L, FIRST)), settings, inputs, count);
  if (node == NULL)
    return error_raise_no_memory(L);
  lua_pushlightuserdata(L, node);
  lua_setfield(L, FOURTH, "node"); /* first, so that it can be removed whatever fails */
  lua_pushvalue(L, FOURTH);
  lua_rawsetp(L, STAGES, node);
  return 0;
}

/* graph:remove(stage) */
static int remove_stage(lua_State *L) {
  Node *node = lua_touserdata(L, FIRST);
  if (lua_rawgetp(L, STAGES, node) != LUA_TNIL) {
    lua_pushnil(L);
    lua_rawsetp(L, STAGES, node);
  }
  flow_remove(&graph_of(L)->flow, node);
  return 0;
}

/* graph:attach(): true, or a failure. */
static int attach(lua_State *L) {
  if (!flow_attach(&graph_of(L)->flow))
    return give_failure(L);
  flow_finish(&graph_of(L)->flow, true);
  lua_pushboolean(L, true);
  return 1;
}

/* graph:measure(stage): the entries that it holds, and its work. Without a stage, the rows stored.
 */
static int measure(lua_State *L) {
  const Node *node = lua_touserdata(L, FIRST);
  size_t entries = node == NULL ? graph_of(L)->flow.store.index.count : 0;
  for (int i = 0; node != NULL && i < NODE_BAGS; i++)
    entries = entries > node->bags[i].index.count ? entries : node->bags[i].index.count;
  lua_pushinteger(L, (lua_Integer)entries);
  lua_pushinteger(L, node == NULL ? 0 : node->work);
  return 2;
}

/* Reading */

static void append_change(lua_State *L, const Flow *flow, Counted change) {
  lua_createtable(L, 0, 2);
  push_row(L, flow, change.row);
  lua_setfield(L, -2, "row");
  lua_pushinteger(L, change.count);
  lua_setfield(L, -2, "delta");
  lua_rawseti(L, -2, (lua_Integer)lua_rawlen(L, -2) + 1);
}

/* graph:list(view, as_changes) */
static int list(lua_State *L) {
  Graph *graph = graph_of(L);
  const Node *view = lua_touserdata(L, FIRST);
  bool as_changes = lua_toboolean(L, SECOND);
  if (!as_changes && view_count(view, value_nil()) > INT32_MAX)
    return error_raise_usage(L, "there are too many rows for a table; use count or subscribe");
  if (!view->class->list(view, &graph->listing))
    return error_raise_no_memory(L);
  lua_newtable(L);
  lua_Integer length = 0;
  for (size_t i = 0; i < BUFFER_COUNT(&graph->listing, Counted); i++) {
    Counted counted = BUFFER_ITEMS(&graph->listing, Counted)[i];
    if (as_changes)
      append_change(L, &graph->flow, counted);
    for (; !as_changes && counted.count > 0; counted.count--) {
      push_row(L, &graph->flow, counted.row);
      lua_rawseti(L, -2, ++length);
    }
  }
  return 1;
}

/* graph:count(view, row) */
static int count(lua_State *L) {
  Value row = read_value(L, &graph_of(L)->flow, SECOND);
  lua_pushinteger(L, view_count(lua_touserdata(L, FIRST), row));
  return 1;
}

/* graph:get(inlet, key) */
static int get(lua_State *L) {
  Flow *flow = &graph_of(L)->flow;
  RowId row = inlet_get(lua_touserdata(L, FIRST), read_value(L, flow, SECOND));
  if (row != NO_ROW)
    push_row(L, flow, row);
  return row != NO_ROW;
}

/* Transactions */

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

/* graph:new_staging() */
static int new_staging(lua_State *L) {
  *(Staging *)lua_newuserdatauv(L, sizeof(Staging), 1) = (Staging){.flow = &graph_of(L)->flow};
  lua_pushvalue(L, GRAPH);
  lua_setiuservalue(L, -2, 1);
  luaL_setmetatable(L, STAGING_METATABLE);
  return 1;
}

static Graph *check_idle(lua_State *L) {
  Graph *graph = graph_of(L);
  if (graph->L != NULL || graph->is_freed)
    error_raise_usage(L, graph->is_freed ? "the flow has been collected"
                                         : "a flow cannot be used from its own callbacks");
  return graph;
}

/*
 * graph:stage(staging, inlet, operation, value, count, template): returns a template for the next
 * call if the value did not fit this one. It is too short to need the guard.
 */
static int stage(lua_State *L) {
  enum { STAGING = 2, INLET, OPERATION, VALUE, COUNT, TEMPLATE };
  Flow *flow = &check_idle(L)->flow;
  Item item = {0};
  arena_reset(&flow->scratch);
  bool is_alike =
      lua_istable(L, TEMPLATE) && value_read_alike(L, VALUE, TEMPLATE, &flow->scratch, &item.value);
  if (!is_alike)
    item.value = read_value(L, flow, VALUE);
  if (!staging_add(lua_touserdata(L, STAGING), lua_touserdata(L, INLET),
                   (Operation)lua_tointeger(L, OPERATION), &item, lua_tointeger(L, COUNT)))
    return error_raise_no_memory(L);
  inlet_expect(lua_touserdata(L, INLET), &item);
  Value row = store_item(&flow->store, item.row).value;
  if (is_alike || row.type != VALUE_RECORD || row.as.record->shape->kind != SHAPE_PLAIN)
    return 0;
  row_push_template(L, row.as.record->shape);
  return 1;
}

/* graph:move(staging, to): appends one's changes to another's. */
static int move(lua_State *L) {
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
        append_change(L, flow, (Counted){entry->row, delta});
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

/* graph:commit(staging): the news, or a failure. They are made while all can still be undone. */
static int commit(lua_State *L) {
  Flow *flow = &graph_of(L)->flow;
  if (!staging_apply(lua_touserdata(L, FIRST)) || !flow_propagate(flow))
    return give_failure(L);
  lua_createtable(L, 2, 0);
  for (const Node *node = flow->touched; node != NULL; node = node->next_touched) {
    if (node->class == &view_node)
      append_news(L, flow, node);
  }
  flow_finish(flow, true);
  return 1;
}

/* Runs the method in its upvalue, and undoes whatever that leaves unfinished. */
static int guard(lua_State *L) {
  Graph *graph = check_idle(L);
  lua_getiuservalue(L, GRAPH, 1);
  lua_insert(L, STAGES);
  lua_pushvalue(L, lua_upvalueindex(1));
  lua_insert(L, 1);
  lua_pushvalue(L, 2); /* keeps the graph alive */
  lua_insert(L, 1);
  graph->L = L;
  int status = lua_pcall(L, lua_gettop(L) - 2, LUA_MULTRET, 0);
  graph->L = NULL;
  graph->has_raised = false;
  flow_finish(&graph->flow, false);
  buffer_recycle(&graph->listing);
  return status == LUA_OK ? lua_gettop(L) - 1 : lua_error(L);
}

static int collect_graph(lua_State *L) {
  Graph *graph = graph_of(L);
  flow_free(&graph->flow);
  buffer_free(&graph->listing);
  graph->is_freed = true;
  return 0;
}

/* core.new_graph() */
static int new_graph(lua_State *L) {
  Graph *graph = lua_newuserdatauv(L, sizeof *graph, 1);
  *graph = (Graph){{call_back}, {.store.seed = hash_new_seed(), .host = &graph->host}, .L = NULL};
  lua_newtable(L);
  lua_setiuservalue(L, -2, 1);
  luaL_setmetatable(L, GRAPH_METATABLE);
  return 1;
}

void bind_flows(lua_State *L) {
  static const luaL_Reg methods[] = {
      {"add", add},       {"remove", remove_stage},
      {"attach", attach}, {"list", list},
      {"count", count},   {"get", get},
      {"move", move},     {"new_staging", new_staging},
      {"commit", commit}, {"measure", measure},
  };
  static const luaL_Reg of_stagings[] = {{"clear", clear}, {"__gc", collect_staging}, {NULL, NULL}};
  luaL_newmetatable(L, GRAPH_METATABLE);
  for (size_t i = 0; i < sizeof methods / sizeof *methods; i++) {
    lua_pushcfunction(L, methods[i].func);
    lua_pushcclosure(L, guard, 1);
    lua_setfield(L, -2, methods[i].name);
  }
  lua_pushcfunction(L, stage);
  lua_setfield(L, -2, "stage");
  lua_pushcfunction(L, collect_graph);
  lua_setfield(L, -2, "__gc");
  lua_pushvalue(L, -1);
  lua_setfield(L, -2, "__index");
  luaL_newmetatable(L, STAGING_METATABLE);
  luaL_setfuncs(L, of_stagings, 0);
  lua_pushvalue(L, -1);
  lua_setfield(L, -2, "__index");
  lua_pop(L, 2);
  stage_register(L, &load_stage);
  lua_pushcfunction(L, new_graph);
  lua_setfield(L, -2, "new_graph");
}
