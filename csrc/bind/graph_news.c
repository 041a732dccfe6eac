/* The news of a transaction: a list that has subscribers, each followed by what it is told. */
#include "bind/graph.h"

void graph_push_change(lua_State *L, Value row, int64_t delta, int64_t index) {
  lua_createtable(L, 0, 2 + (index > 0));
  value_push(L, row, NO_ANCHORS);
  lua_setfield(L, -2, "row");
  lua_pushinteger(L, delta);
  lua_setfield(L, -2, "delta");
  if (index > 0) {
    lua_pushinteger(L, index);
    lua_setfield(L, -2, "index");
  }
}

void graph_push_batch(lua_State *L, const ViewChange *changes, size_t count) {
  lua_createtable(L, count < INT32_MAX ? (int)count : 0, 0);
  lua_Integer length = 0;
  for (int pass = 0; pass < 2; pass++) {
    for (const ViewChange *change = changes; change < changes + count; change++) {
      if ((change->delta > 0) == pass) {
        graph_push_change(L, change->is.row, change->delta, change->index);
        lua_rawseti(L, -2, ++length);
      }
    }
  }
}

typedef struct News {
  lua_State *L;
  int list;
  lua_Integer length;
} News;

/* Pops a subscriber, and above it what it is told. */
static void add(News *news) {
  lua_insert(news->L, -2);
  lua_rawseti(news->L, news->list, ++news->length);
  lua_rawseti(news->L, news->list, ++news->length);
}

/* Each subscriber in the list at the top gets a batch of its own. */
static void add_batches(News *news, const ViewChange *changes, size_t count) {
  lua_State *L = news->L;
  for (lua_Integer i = 1, last = (lua_Integer)lua_rawlen(L, -1); count > 0 && i <= last; i++) {
    lua_rawgeti(L, -1, i);
    graph_push_batch(L, changes, count);
    add(news);
  }
}

/* With the view's `audiences` at the top. */
static void add_view_changes(News *news, const Node *view, bool is_by_key) {
  lua_State *L = news->L;
  Buffer *listing = &graph_of(L)->listing;
  if (!view_list_changes(view, is_by_key, listing))
    error_raise_no_memory(L);
  const ViewChange *changes = BUFFER_ITEMS(listing, ViewChange);
  for (size_t first = 0, end = 0, count = BUFFER_COUNT(listing, ViewChange); first < count;
       first = end) {
    while (end < count && changes[end].watch == changes[first].watch)
      end++;
    if (lua_rawgeti(L, -1, changes[first].watch) != LUA_TNIL)
      add_batches(news, changes + first, end - first);
    lua_pop(L, 1);
  }
}

static void add_view(News *news, const Node *view) {
  lua_State *L = news->L;
  lua_rawgetp(L, STAGES, view);
  lua_getfield(L, -1, "audiences");
  bool is_watched_whole = lua_rawgeti(L, -1, WHOLE_VIEW) != LUA_TNIL;
  lua_pop(L, 1);
  if (is_watched_whole)
    add_view_changes(news, view, false);
  if (view_is_keyed(view))
    add_view_changes(news, view, true);
  lua_pop(L, 2);
}

/* Tells the subscriber that the stage's Lua side has under this name. */
static void add_word(News *news, const Node *node, const char *name, Value word) {
  lua_rawgetp(news->L, STAGES, node);
  lua_getfield(news->L, -1, name);
  value_push(news->L, word, NO_ANCHORS);
  add(news);
  lua_pop(news->L, 1);
}

/* The fields that all of a stage's rows so far have lacked. */
static void add_missed(News *news, Node *node) {
  for (uint32_t i = node->unseen_count; i-- > 0;) {
    if (node->unseen[i].was_missed) {
      add_word(news, node, "watcher", node->unseen[i].field);
      node_forget_unseen(node, i);
    }
  }
}

/* Appends an inlet's removals, or else its insertions, to the list at the top. */
static void append_inlet_changes(lua_State *L, const Node *inlet, bool are_insertions) {
  const Bag *rows = inlet_rows(inlet);
  lua_Integer length = (lua_Integer)lua_rawlen(L, -1);
  graph_push_inlet(L, inlet);
  for (uint32_t place = 0; place < bag_log_length(rows); place++) {
    Change change = bag_logged(rows, place);
    int64_t delta = bag_count(rows, change.entry) - change.before;
    if (delta != 0 && (delta > 0) == are_insertions) {
      graph_push_change(L, bag_item(rows, change.entry).value, delta, 0);
      lua_pushvalue(L, -2);
      lua_setfield(L, -2, "inlet");
      lua_rawseti(L, -3, ++length);
    }
  }
  lua_pop(L, 1);
}

/* For the flow's own subscribers, which are at the top. The inlets come as they were changed. */
static void add_inlets(News *news, Graph *graph) {
  lua_State *L = news->L;
  Buffer *inlets = &graph->listing;
  buffer_clear(inlets);
  for (Node *node = graph->flow.touched; node != NULL; node = node->next_touched) {
    if (node->class == &inlet_node && !buffer_append(inlets, &node, sizeof node))
      error_raise_no_memory(L);
  }
  for (lua_Integer i = 1; lua_rawgeti(L, news->list + 2, i) != LUA_TNIL; i++) {
    lua_newtable(L);
    for (int pass = 0; pass < 2; pass++) {
      for (size_t number = BUFFER_COUNT(inlets, Node *); number-- > 0;)
        append_inlet_changes(L, BUFFER_ITEMS(inlets, Node *)[number], pass);
    }
    if (lua_rawlen(L, -1) == 0)
      break;
    add(news);
  }
}

void graph_push_news(lua_State *L) {
  Graph *graph = graph_of(L);
  lua_createtable(L, 2, 0);
  News news = {L, lua_gettop(L), 0};
  for (Node *node = graph->flow.touched; node != NULL; node = node->next_touched) {
    if (node->class == &view_node)
      add_view(&news, node);
    if (node->class == &inlet_node && inlet_is_closing(node))
      add_word(&news, node, "closer", value_boolean(true));
    add_missed(&news, node);
  }
  lua_rawgeti(L, STAGES, FLOW_AUDIENCES);
  if (lua_rawgeti(L, -1, 0) != LUA_TNIL)
    add_inlets(&news, graph);
  lua_settop(L, news.list);
}
