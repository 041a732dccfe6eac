/*
 * distinct, except and intersect, as the setting `kind` says. Each input has a bag. A union that
 * consolidates, so that a change goes on once however many ways it came, puts both in one.
 */
#include "flow/stages.h"
#include "flow/trace.h"

enum { LEFT, RIGHT };

typedef enum SetKind { SET_DISTINCT, SET_EXCEPT, SET_INTERSECT, SET_UNION } SetKind;

typedef struct Set {
  Node node;
  SetKind kind;
} Set;

static bool open_set(Node *node) {
  ((Set *)node)->kind = (SetKind)node_setting(node->settings, "kind").as.integer;
  node->layout.rows = &node->bags[LEFT];
  node->bags[LEFT].likeness = node->bags[RIGHT].likeness =
      ((Set *)node)->kind == SET_UNION ? LIKENESS_IDENTICAL : LIKENESS_EQUAL;
  return true;
}

static bool receive_in_set(Node *node, uint32_t input, Item *item, int64_t delta) {
  Bag *bag = &node->bags[((Set *)node)->kind == SET_UNION ? LEFT : input];
  return bag_add(bag, 0, item, delta, &node->flow->problem) != NO_ENTRY;
}

static int64_t count_of(SetKind kind, int64_t left, int64_t right) {
  int64_t shared = left < right ? left : right;
  return kind == SET_DISTINCT ? left > 0 : kind == SET_INTERSECT ? shared : left - shared;
}

static bool update(Set *set, EntryId id, bool is_replay) {
  const Bag *lefts = &set->node.bags[LEFT], *rights = &set->node.bags[RIGHT];
  Item item = bag_item(lefts, id);
  Change left = bag_change(lefts, id), right = bag_change(rights, bag_find(rights, 0, &item));
  int64_t right_count = bag_count(rights, right.entry);
  bool is_doubted =
      left.is_doubted || (set->kind == SET_EXCEPT ? right_count > right.before : right.is_doubted);
  return node_emit_change(&set->node, item,
                          is_replay ? 0 : count_of(set->kind, left.before, right.before),
                          count_of(set->kind, bag_count(lefts, id), right_count), is_doubted);
}

static bool flush_set(Node *node) {
  Bag *lefts = &node->bags[LEFT], *rights = &node->bags[RIGHT];
  for (uint32_t place = lefts->step; place < bag_log_length(lefts); place++) {
    if (!update((Set *)node, bag_logged(lefts, place).entry, false))
      return false;
  }
  for (uint32_t place = rights->step; place < bag_log_length(rights); place++) {
    Item item = bag_item(rights, bag_logged(rights, place).entry);
    EntryId id = bag_find(lefts, 0, &item);
    if (id != NO_ENTRY && !bag_has_changed(lefts, id) && !update((Set *)node, id, false))
      return false;
  }
  bag_end_step(lefts);
  bag_end_step(rights);
  return true;
}

static bool replay_set(Node *node) {
  for (EntryId id = 1; id <= bag_last_id(&node->bags[LEFT]); id++) {
    if (bag_count(&node->bags[LEFT], id) > 0 && !update((Set *)node, id, true))
      return false;
  }
  return true;
}

static FactKind kind_of_fact(const Set *set) {
  return set->kind == SET_DISTINCT ? FACT_PRESENCE : FACT_COUNT;
}

static void trace_entry(const Set *set, Item item, Trace *trace) {
  const Node *node = &set->node;
  FactId row = trace_row(trace, node, item);
  if (set->kind == SET_UNION) {
    trace_derive(trace, row, trace_row(trace, node->inputs[LEFT], item), NO_FACT);
    trace_derive(trace, row, trace_row(trace, node->inputs[RIGHT], item), NO_FACT);
    return;
  }
  FactId left = trace_key(trace, node, kind_of_fact(set), LEFT, item);
  trace_derive(trace, row, left,
               set->kind == SET_INTERSECT ? trace_key(trace, node, FACT_COUNT, RIGHT, item)
                                          : NO_FACT);
}

static bool trace_set(Node *node, Trace *trace) {
  const Set *set = (Set *)node;
  const Bag *lefts = &node->bags[LEFT], *rights = &node->bags[RIGHT];
  if ((set->kind != SET_UNION && !trace_keys(trace, node, kind_of_fact(set), LEFT, value_nil())) ||
      (set->kind == SET_INTERSECT && !trace_keys(trace, node, FACT_COUNT, RIGHT, value_nil())))
    return false;
  for (EntryId id = 1; id <= bag_last_id(lefts); id++) {
    if (bag_count(lefts, id) == 0)
      continue;
    Item item = bag_item(lefts, id);
    if (count_of(set->kind, bag_count(lefts, id), bag_count(rights, bag_find(rights, 0, &item))) >
        0)
      trace_entry(set, item, trace);
  }
  return true;
}

const NodeClass set_node = {.name = "set",
                            .size = sizeof(Set),
                            .open = open_set,
                            .receive = receive_in_set,
                            .flush = flush_set,
                            .replay = replay_set,
                            .trace = trace_set};
