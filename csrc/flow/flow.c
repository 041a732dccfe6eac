#include "flow/flow.h"

#include <stdlib.h>

#include "base/memory.h"
#include "flow/stages.h"
#include "flow/trace.h"

const NodeClass *flow_class(const char *name) {
  static const NodeClass *const classes[] = {
      &inlet_node, &view_node,  &map_node,  &filter_node, &flat_map_node, &union_node,
      &set_node,   &index_node, &join_node, &group_node,  &top_node,      &iterate_node,
  };
  for (size_t i = 0; i < sizeof classes / sizeof *classes; i++) {
    if (strcmp(classes[i]->name, name) == 0)
      return classes[i];
  }
  return NULL;
}

/* The graph */

static bool connect_inputs(Node *node, Node *const *inputs, uint32_t count) {
  node->inputs = ARENA_NEW(&node->arena, Node *, count);
  node->edges = ARENA_NEW(&node->arena, uint32_t, count);
  if (node->inputs == NULL || node->edges == NULL)
    return false;
  for (; node->input_count < count; node->input_count++) {
    Node *input = node->inputs[node->input_count] = inputs[node->input_count];
    node->edges[node->input_count] = (uint32_t)BUFFER_COUNT(&input->consumers, Edge);
    if (!buffer_append(&input->consumers, &(Edge){node, node->input_count}, sizeof(Edge)))
      return false;
  }
  return true;
}

static bool list_unseen(Node *node) {
  Value fields = node_setting(node->settings, "fields");
  if (fields.type != VALUE_ARRAY)
    return true;
  node->unseen = ARENA_NEW(&node->arena, Unseen, fields.length);
  for (; node->unseen != NULL && node->unseen_count < fields.length; node->unseen_count++)
    node->unseen[node->unseen_count] = (Unseen){fields.as.items[node->unseen_count], false};
  return node->unseen != NULL;
}

Node *flow_add(Flow *flow, const NodeClass *class, Value settings, Node *const *inputs,
               uint32_t count) {
  Node *node = memory_zeroed(1, class->size);
  if (node == NULL)
    return NULL;
  *node = (Node){class, flow, .age = ++flow->made, .is_new = true, .older = flow->newest};
  if (flow->newest != NULL)
    flow->newest->newer = node;
  flow->newest = node;
  node->settings = settings;
  node->is_in_loop = value_says_yes(node_setting(settings, "is_in_loop"));
  for (int i = 0; i < NODE_BAGS; i++)
    node->bags[i].store = &flow->store;
  if (buffer_reserve(&flow->due, ++flow->node_count * sizeof node) != NULL &&
      value_copy(&node->settings, &node->arena) && connect_inputs(node, inputs, count) &&
      list_unseen(node) && (class->open == NULL || class->open(node)))
    return node;
  flow_remove(flow, node);
  return NULL;
}

static void disconnect(Node *input, uint32_t at) {
  Edge *edges = BUFFER_ITEMS(&input->consumers, Edge);
  input->consumers.length -= sizeof(Edge);
  Edge last = edges[at] = edges[BUFFER_COUNT(&input->consumers, Edge)];
  last.consumer->edges[last.input] = at;
}

void flow_remove(Flow *flow, Node *node) {
  node->is_removed = true;
  if (node->pins > 0 && !flow->store.is_doomed)
    return;
  for (uint32_t i = 0; i < node->input_count; i++)
    disconnect(node->inputs[i], node->edges[i]);
  *(node->newer != NULL ? &node->newer->older : &flow->newest) = node->older;
  if (node->older != NULL)
    node->older->newer = node->newer;
  flow->node_count--;
  if (node->class->release != NULL)
    node->class->release(node);
  for (int i = 0; i < NODE_BAGS; i++)
    bag_free(&node->bags[i]);
  for (uint32_t i = 0; i < node->callback_count; i++)
    arena_free(&node->callbacks[i].arena);
  buffer_free(&node->consumers);
  arena_free(&node->arena);
  memory_free(node);
}

void flow_free(Flow *flow) {
  flow->store.is_doomed = true;
  for (Node *node = flow->newest, *older; node != NULL; node = older) {
    older = node->older;
    flow_remove(flow, node);
  }
  store_free(&flow->store);
  arena_free(&flow->scratch);
  buffer_free(&flow->due);
  buffer_free(&flow->wanted);
}

/* The stages that are due */

void node_make_due(Node *node) {
  Flow *flow = node->flow;
  if (node->is_due)
    return;
  if (!node->is_touched) {
    node->next_touched = flow->touched;
    flow->touched = node;
  }
  node->is_due = node->is_touched = true;
  Node **heap = BUFFER_ITEMS(&flow->due, Node *);
  size_t at = BUFFER_COUNT(&flow->due, Node *);
  for (; at > 0 && heap[(at - 1) / 2]->age > node->age; at = (at - 1) / 2)
    heap[at] = heap[(at - 1) / 2];
  heap[at] = node;
  flow->due.length += sizeof node;
}

static Node *take_oldest(Flow *flow) {
  Node **heap = BUFFER_ITEMS(&flow->due, Node *), *oldest = heap[0];
  flow->due.length -= sizeof oldest;
  size_t count = BUFFER_COUNT(&flow->due, Node *), at = 0;
  for (size_t child; (child = 2 * at + 1) < count; at = child) {
    child += child + 1 < count && heap[child + 1]->age < heap[child]->age;
    if (heap[child]->age > heap[count]->age)
      break;
    heap[at] = heap[child];
  }
  heap[at] = heap[count];
  oldest->is_due = false;
  return oldest;
}

/* Changes */

bool node_blame(const Node *node, Value item) {
  if (node->flow->blamed == NULL) {
    node->flow->blamed = node;
    node->flow->blamed_item = value_copy(&item, &node->flow->scratch) ? item : value_nil();
  }
  return false;
}

static bool has_state(const Node *node) {
  return node->class->flush != NULL;
}

/* Whether a consumer is to get so many changes, which are then counted. */
static bool admit(Node *consumer, uint32_t count) {
  if (consumer->flow->is_attaching && !consumer->is_new &&
      (!consumer->is_wanted || has_state(consumer)))
    return false;
  consumer->work += count;
  if (has_state(consumer))
    node_make_due(consumer);
  return true;
}

bool node_pass(Node *node, Item *item, int64_t delta) {
  if (node->flow->tracing != NULL) {
    trace_passed(node->flow->tracing, node, *item);
    return true;
  }
  for (size_t i = 0; i < BUFFER_COUNT(&node->consumers, Edge); i++) {
    Edge edge = BUFFER_ITEMS(&node->consumers, Edge)[i];
    if (admit(edge.consumer, 1) &&
        !edge.consumer->class->receive(edge.consumer, edge.input, item, delta))
      return node_blame(edge.consumer, item->value);
  }
  return true;
}

bool node_receive_each(Node *node, uint32_t input, Passage passage) {
  for (uint32_t i = 0; node->layout.rows != NULL && passage.count > 1 && i < passage.count; i++)
    bag_prefetch(node->layout.rows, &passage.items[i]);
  for (uint32_t i = 0; i < passage.count; i++) {
    if (!node->class->receive(node, input, &passage.items[i], passage.deltas[i]))
      return node_blame(node, passage.items[i].value);
    arena_reset(&node->flow->scratch);
  }
  return true;
}

bool node_pass_many(Node *node, Passage passage) {
  for (size_t i = 0; passage.count > 0 && i < BUFFER_COUNT(&node->consumers, Edge); i++) {
    Edge edge = BUFFER_ITEMS(&node->consumers, Edge)[i];
    const NodeClass *class = edge.consumer->class;
    if (admit(edge.consumer, passage.count) &&
        !(class->receive_many != NULL ? class->receive_many
                                      : node_receive_each)(edge.consumer, edge.input, passage))
      return false;
  }
  return true;
}

bool node_emit(Node *node, Item item, int64_t delta) {
  if (!node_pass(node, &item, delta))
    return false;
  arena_reset(&node->flow->scratch);
  return true;
}

bool node_emit_change(Node *node, Item item, int64_t before, int64_t after, bool is_doubted) {
  bool must_warn = node->is_in_loop && is_doubted && before > 0 && after >= before;
  return (!must_warn || node_pass(node, &item, 0)) &&
         (after == before || node_emit(node, item, after - before));
}

/* Emits the entries of a bag's log, or else all, with what they gained. */
static bool emit_entries(Node *node, const Bag *bag, bool are_logged) {
  Item items[LONGEST_PASSAGE];
  int64_t deltas[LONGEST_PASSAGE];
  uint32_t end = are_logged ? bag_log_length(bag) : bag_last_id(bag);
  for (uint32_t place = are_logged ? bag->step : 0; place < end;) {
    uint32_t count = 0;
    for (; place < end && count < LONGEST_PASSAGE; place++) {
      Change change = are_logged ? bag_logged(bag, place) : (Change){.entry = place + 1};
      deltas[count] = bag_count(bag, change.entry) - change.before;
      if (deltas[count] != 0)
        items[count++] = bag_item(bag, change.entry);
    }
    if (!node_pass_many(node, (Passage){items, deltas, count}))
      return false;
  }
  return true;
}

bool node_emit_changes(Node *node, const Bag *bag) {
  return emit_entries(node, bag, true);
}

bool node_emit_all(Node *node, const Bag *bag) {
  return emit_entries(node, bag, false);
}

Callback *node_lifted_callback(Node *node, int64_t number) {
  Flow *flow = node->flow;
  Callback *callback = number <= node->callback_count ? &node->callbacks[number - 1] : NULL;
  if (callback == NULL || callback->kernel == NULL)
    return NULL;
  if (callback->checked_epoch != flow->epoch && !flow->host->is_current(flow->host, node, number))
    callback->kernel = NULL;
  callback->checked_epoch = flow->epoch;
  return callback->kernel != NULL ? callback : NULL;
}

bool node_call(Node *node, int64_t callback, Value item, bool is_test, Value *result) {
  Host *host = node->flow->host;
  Callback *lifted = node_lifted_callback(node, callback);
  if (lifted != NULL && callback_run(lifted, item, result))
    return true;
  return host->call(host, node, callback, &item, 1, is_test, result);
}

/* Transactions */

static bool check_counts(const Node *node) {
  for (int i = 0; i < NODE_BAGS; i++) {
    if (node->bags[i].overdrawn > 0)
      return problem_set(&node->flow->problem, PROBLEM_USAGE,
                         "a row was taken back that never came; the result of a flow's callback "
                         "must depend on its arguments alone");
  }
  return true;
}

bool flow_propagate(Flow *flow) {
  while (flow->due.length > 0) {
    Node *node = take_oldest(flow);
    if (!check_counts(node) || !node->class->flush(node))
      return node_blame(node, value_nil());
    node->has_run = true;
  }
  return true;
}

static bool want_inputs(Flow *flow, const Node *node) {
  for (uint32_t i = 0; i < node->input_count; i++) {
    Node *input = node->inputs[i];
    if (input->is_new || input->is_wanted)
      continue;
    if (!buffer_append(&flow->wanted, &input, sizeof input))
      return problem_no_memory(&flow->problem);
    input->is_wanted = true;
  }
  return true;
}

static int order_newest_first(const void *a, const void *b) {
  return (*(Node *const *)a)->age < (*(Node *const *)b)->age ? 1 : -1;
}

/* Adds what the wanted stages need, and sorts them all. */
static bool want_further(Flow *flow, bool stops_at_state) {
  for (size_t i = 0; i < BUFFER_COUNT(&flow->wanted, Node *); i++) {
    const Node *node = BUFFER_ITEMS(&flow->wanted, Node *)[i];
    if (!(stops_at_state && has_state(node)) && !want_inputs(flow, node))
      return node_blame(node, value_nil());
  }
  if (flow->wanted.length > 0)
    qsort(flow->wanted.bytes, BUFFER_COUNT(&flow->wanted, Node *), sizeof(Node *),
          order_newest_first);
  return true;
}

bool flow_want_upstream(Flow *flow, const Node *node) {
  return want_inputs(flow, node) && want_further(flow, false);
}

/* Old stages with state replay their output, through old stages without, to the new ones. */
bool flow_attach(Flow *flow) {
  flow->is_attaching = true;
  for (Node *node = flow->newest; node != NULL && node->is_new; node = node->older) {
    if (!want_inputs(flow, node))
      return node_blame(node, value_nil());
    if (has_state(node))
      node_make_due(node);
  }
  if (!want_further(flow, true))
    return false;
  Node **wanted = BUFFER_ITEMS(&flow->wanted, Node *);
  for (size_t i = 0; i < BUFFER_COUNT(&flow->wanted, Node *); i++) {
    if (wanted[i]->class->replay != NULL && !wanted[i]->class->replay(wanted[i]))
      return node_blame(wanted[i], value_nil());
  }
  return flow_propagate(flow);
}

void flow_finish(Flow *flow, bool is_kept) {
  for (Node *node = flow->touched; node != NULL; node = node->next_touched) {
    for (int i = 0; !is_kept && i < NODE_BAGS; i++)
      bag_undo(&node->bags[i]);
    if (node->class->tidy != NULL)
      node->class->tidy(node, is_kept);
    for (int i = 0; i < NODE_BAGS; i++)
      bag_sweep(&node->bags[i]);
    node->is_due = node->is_touched = false;
  }
  for (Node *node = flow->newest; flow->is_attaching && node != NULL && node->is_new;
       node = node->older)
    node->is_new = false;
  for (size_t i = 0; i < BUFFER_COUNT(&flow->wanted, Node *); i++)
    BUFFER_ITEMS(&flow->wanted, Node *)[i]->is_wanted = false;
  buffer_clear(&flow->wanted);
  flow->touched = NULL;
  flow->blamed = NULL;
  flow->due.length = 0;
  flow->is_attaching = false;
  arena_reset(&flow->scratch);
}
