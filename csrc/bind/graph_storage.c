/* Between a flow's inlets and its file, which lua/weir/flow/storage.lua reads and writes. */
#include "bind/graph.h"
#include "flow/row_bytes.h"

/* Pushes a method of the storage, and the storage. */
static void push_method(lua_State *L, const char *name) {
  lua_rawgeti(L, STAGES, FLOW_STORAGE);
  lua_getfield(L, -1, name);
  lua_insert(L, -2);
}

static void call(lua_State *L, int arguments, int results) {
  lua_call(L, arguments, results);
  account_enter_state(L);
}

static void save_change(lua_State *L, const Node *inlet, Change change) {
  Graph *graph = graph_of(L);
  const Bag *rows = inlet_rows(inlet);
  int64_t *id = inlet_stored_id(inlet, change.entry);
  push_method(L, "change");
  lua_rawgetp(L, STAGES, inlet);
  lua_pushinteger(L, change.before);
  lua_pushinteger(L, bag_count(rows, change.entry));
  if (change.before > 0)
    lua_pushinteger(L, *id);
  else if (row_to_bytes(bag_item(rows, change.entry).value, &graph->listing, &graph->flow.problem))
    lua_pushlstring(L, graph->listing.bytes, graph->listing.length);
  else
    error_raise(L, &graph->flow.problem);
  call(L, 5, 1);
  *id = lua_tointeger(L, -1);
  lua_pop(L, 1);
}

/* The first place in an inlet's log, from this one on, at which a count really changes. */
static uint32_t next_change(const Node *inlet, uint32_t place) {
  const Bag *rows = inlet_rows(inlet);
  while (place < bag_log_length(rows) &&
         bag_logged(rows, place).before == bag_count(rows, bag_logged(rows, place).entry))
    place++;
  return place;
}

static bool must_save(const Node *node) {
  return node->class == &inlet_node && inlet_is_stored(node) &&
         (inlet_is_closing(node) || next_change(node, 0) < bag_log_length(inlet_rows(node)));
}

static void save_inlet(lua_State *L, const Node *inlet) {
  const Bag *rows = inlet_rows(inlet);
  for (uint32_t place = next_change(inlet, 0);
       !inlet_is_closing(inlet) && place < bag_log_length(rows);
       place = next_change(inlet, place + 1))
    save_change(L, inlet, bag_logged(rows, place));
  push_method(L, inlet_is_closing(inlet) ? "drop" : "seal");
  lua_rawgetp(L, STAGES, inlet);
  call(L, 2, 0);
}

/* No Lua code runs once the file has the transaction, so no hook can part the flow from it. */
static void commit(lua_State *L) {
  int top = lua_gettop(L);
  push_method(L, "refuse");
  lua_getfield(L, -1, "commit");
  lua_getfield(L, -1, "step");
  lua_insert(L, -2);
  call(L, 1, 3);
  if (!lua_isnil(L, -1))
    call(L, 4, 0);
  lua_settop(L, top);
}

void graph_save(lua_State *L) {
  bool has_begun = false;
  for (const Node *node = graph_of(L)->flow.touched; node != NULL; node = node->next_touched) {
    if (!must_save(node))
      continue;
    if (!has_begun) {
      push_method(L, "begin");
      call(L, 1, 0);
    }
    has_begun = true;
    save_inlet(L, node);
  }
  if (has_begun)
    commit(L);
}

/* With a row's id, count and bytes at the top. */
static bool restore_row(lua_State *L, Node *inlet) {
  Flow *flow = inlet->flow;
  Item item = {0};
  if (!row_from_bytes(check_text(L, -1), &flow->scratch, &item.value, &flow->problem))
    return false;
  return inlet_restore(inlet, item, lua_tointeger(L, -2), lua_tointeger(L, -3));
}

int graph_restore(lua_State *L) {
  for (;; lua_settop(L, SECOND)) {
    lua_pushvalue(L, SECOND);
    call(L, 0, 3);
    if (lua_isnil(L, -1))
      break;
    if (!restore_row(L, lua_touserdata(L, FIRST)))
      return graph_give_failure(L);
  }
  flow_finish(&graph_of(L)->flow, true);
  lua_pushboolean(L, true);
  return 1;
}
