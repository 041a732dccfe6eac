#include "flow/inlet.h"

#include "flow/selector.h"
#include "flow/stages.h"
#include "flow/trace.h"

/* With a key, a row's group is its key's entry, whose payload is the row's. */
enum { ROWS, KEYS };

typedef struct Inlet {
  Node node;
  Value selectors;
  bool is_closed, was_closed; /* now, and before the transaction */
} Inlet;

static bool open_inlet(Node *node) {
  ((Inlet *)node)->selectors = node_setting(node->settings, "key");
  if (value_says_yes(node_setting(node->settings, "is_stored")))
    node->bags[ROWS].payload_size = sizeof(int64_t);
  node->layout = (Layout){&node->bags[ROWS], ((Inlet *)node)->selectors, &node->bags[KEYS]};
  node->bags[ROWS].is_inlets = true;
  node->bags[KEYS].likeness = LIKENESS_EQUAL;
  node->bags[KEYS].payload_size = sizeof(EntryId);
  return true;
}

static EntryId *row_of_key(const Node *node, EntryId key) {
  return bag_payload(&node->bags[KEYS], key);
}

static EntryId find_by_key(const Node *node, Item *key) {
  EntryId id = bag_find(&node->bags[KEYS], 0, key);
  return bag_count(&node->bags[KEYS], id) > 0 ? *row_of_key(node, id) : NO_ENTRY;
}

RowId inlet_get(const Node *inlet, Value key) {
  EntryId id = find_by_key(inlet, &(Item){.value = key});
  return id == NO_ENTRY ? NO_ROW : bag_entry(&inlet->bags[ROWS], id)->row;
}

bool inlet_is_closing(const Node *inlet) {
  return ((const Inlet *)inlet)->is_closed && !((const Inlet *)inlet)->was_closed;
}

static bool take_out(Node *node, EntryId id, int64_t count) {
  EntryId key = bag_entry(&node->bags[ROWS], id)->group;
  return bag_adjust(&node->bags[ROWS], id, -count, &node->flow->problem) &&
         (key == NO_ENTRY || bag_adjust(&node->bags[KEYS], key, -count, &node->flow->problem));
}

/* A row that is identical goes before one that is only equal. */
static bool remove_row(Node *node, uint32_t group, Item *item, int64_t count) {
  const Bag *rows = &node->bags[ROWS];
  Probe probe = store_probe(rows->store, item);
  for (RowId row = item->row; count > 0 && row != NO_ROW;) {
    Item stored = store_item(rows->store, row);
    EntryId id = bag_find(rows, group, &stored);
    int64_t taken = count < bag_count(rows, id) ? count : bag_count(rows, id);
    if (taken > 0 && !take_out(node, id, taken))
      return false;
    count -= taken;
    row = count > 0 ? store_next_like(rows->store, &probe, item, LIKENESS_EQUAL) : NO_ROW;
  }
  return count == 0 || problem_set(&node->flow->problem, PROBLEM_DATA,
                                   "the row is not there, or not as often as it is removed");
}

static bool clear(Node *node) {
  for (EntryId id = 1; id <= bag_last_id(&node->bags[ROWS]); id++) {
    int64_t count = bag_count(&node->bags[ROWS], id);
    if (count > 0 && !take_out(node, id, count))
      return false;
  }
  return true;
}

/* Adds a row in place of `old`, if there is one. */
static bool put(Inlet *inlet, Item *key, Item *item, EntryId old) {
  Node *node = &inlet->node;
  Problem *problem = &node->flow->problem;
  if (key_has_null(inlet->selectors, key->value))
    return problem_set(problem, PROBLEM_DATA, "the row's key is missing or null");
  if (old != NO_ENTRY && !take_out(node, old, 1))
    return false;
  EntryId group = bag_add(&node->bags[KEYS], 0, key, 1, problem);
  EntryId row = group == NO_ENTRY ? NO_ENTRY : bag_add(&node->bags[ROWS], group, item, 1, problem);
  if (row != NO_ENTRY)
    *row_of_key(node, group) = row;
  return row != NO_ENTRY;
}

static bool update(Inlet *inlet, Item *key, int64_t function) {
  Node *node = &inlet->node;
  Host *host = node->flow->host;
  EntryId old = find_by_key(node, key);
  Value row = old == NO_ENTRY ? value_nil() : bag_item(&node->bags[ROWS], old).value;
  Item made = {0}, its_key;
  if (!host->update(host, function, row, &made.value))
    return false;
  if (made.value.type == VALUE_NIL)
    return old == NO_ENTRY || take_out(node, old, 1);
  if (!select_key(node, inlet->selectors, made.value, &its_key))
    return false;
  if (!value_equal(its_key.value, key->value))
    return problem_set(&node->flow->problem, PROBLEM_DATA,
                       "the row that update's function returns must have the key that was given");
  return put(inlet, &its_key, &made, old);
}

static bool apply_by_key(Inlet *inlet, Operation operation, Item *item, int64_t count) {
  Node *node = &inlet->node;
  Problem *problem = &node->flow->problem;
  Item key = *item;
  if (operation != OPERATION_DELETE && !select_key(node, inlet->selectors, item->value, &key))
    return false;
  EntryId old = find_by_key(node, &key);
  if (operation == OPERATION_DELETE)
    return old != NO_ENTRY ? take_out(node, old, 1)
                           : problem_set(problem, PROBLEM_DATA, "no row has this key");
  if (operation == OPERATION_REMOVE)
    return remove_row(node, bag_find(&node->bags[KEYS], 0, &key), item, count);
  bool is_taken = old != NO_ENTRY || (count > 1 && !key_has_null(inlet->selectors, key.value));
  if (operation == OPERATION_INSERT && is_taken)
    return problem_set(problem, PROBLEM_DATA, "a row with this key is there already; use upsert");
  return put(inlet, &key, item, old);
}

static bool apply(Inlet *inlet, Operation operation, Item *item, int64_t count) {
  Node *node = &inlet->node;
  if (inlet->is_closed && operation != OPERATION_CLOSE)
    return problem_set(&node->flow->problem, PROBLEM_USAGE, "the inlet is closed");
  inlet->is_closed = operation == OPERATION_CLOSE;
  if (operation == OPERATION_CLEAR || operation == OPERATION_CLOSE)
    return clear(node);
  if (operation == OPERATION_UPDATE)
    return update(inlet, item, count);
  if (inlet->selectors.type != VALUE_NIL)
    return apply_by_key(inlet, operation, item, count);
  if (operation == OPERATION_REMOVE)
    return remove_row(node, 0, item, count);
  return bag_add(&node->bags[ROWS], 0, item, count, &node->flow->problem) != NO_ENTRY;
}

bool inlet_apply(Node *inlet, Operation operation, Item item, int64_t count) {
  Flow *flow = inlet->flow;
  if (operation == OPERATION_NONE || (operation == OPERATION_CLOSE && inlet->is_removed))
    return true;
  node_make_due(inlet);
  inlet->work++;
  bool is_done = apply((Inlet *)inlet, operation, &item, count);
  if (!is_done) {
    flow->blamed = inlet;
    flow->blamed_item = item.value;
  }
  arena_reset(&flow->scratch);
  return is_done;
}

bool inlet_is_stored(const Node *inlet) {
  return inlet->bags[ROWS].payload_size > 0;
}

bool inlet_restore(Node *inlet, Item item, int64_t count, int64_t id) {
  node_make_due(inlet);
  if (!apply((Inlet *)inlet, OPERATION_INSERT, &item, count))
    return node_blame(inlet, item.value);
  int64_t *own = inlet_stored_id(inlet, bag_find(&inlet->bags[ROWS], 0, &item));
  if (*own != 0)
    return problem_set(&inlet->flow->problem, PROBLEM_DATA,
                       "the file is damaged: it has a row twice");
  *own = id;
  arena_reset(&inlet->flow->scratch);
  return true;
}

static bool flush_inlet(Node *node) {
  return node_emit_changes(node, &node->bags[ROWS]);
}

static bool replay_inlet(Node *node) {
  return node_emit_all(node, &node->bags[ROWS]);
}

static bool trace_inlet(Node *node, Trace *trace) {
  const Bag *rows = &node->bags[ROWS];
  for (EntryId id = 1; id <= bag_last_id(rows); id++) {
    if (bag_count(rows, id) > 0)
      trace_derive(trace, trace_row(trace, node, bag_item(rows, id)), NO_FACT, NO_FACT);
  }
  return true;
}

static void tidy_inlet(Node *node, bool is_kept) {
  Inlet *inlet = (Inlet *)node;
  const Bag *rows = &node->bags[ROWS];
  inlet->is_closed = inlet->was_closed = is_kept ? inlet->is_closed : inlet->was_closed;
  for (uint32_t place = 0; !is_kept && place < bag_log_length(rows); place++) {
    EntryId id = bag_logged(rows, place).entry, key = bag_entry(rows, id)->group;
    if (key != NO_ENTRY && bag_count(rows, id) > 0)
      *row_of_key(node, key) = id;
  }
}

const NodeClass inlet_node = {.name = "inlet",
                              .size = sizeof(Inlet),
                              .open = open_inlet,
                              .flush = flush_inlet,
                              .replay = replay_inlet,
                              .trace = trace_inlet,
                              .tidy = tidy_inlet};
