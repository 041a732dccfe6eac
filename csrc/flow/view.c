/* The stage that keeps a collection's rows for those outside the flow. */
#include "flow/stages.h"

typedef struct View {
  Node node;
  int64_t size, committed_size;
} View;

static bool open_view(Node *node) {
  node->bags[0].likeness = LIKENESS_SAME;
  return true;
}

static bool receive_in_view(Node *node, uint32_t input, Item *item, int64_t delta) {
  (void)input;
  if (__builtin_add_overflow(((View *)node)->size, delta, &((View *)node)->size))
    return problem_set(&node->flow->problem, PROBLEM_OVERFLOW, "there are too many rows to count");
  return bag_add(&node->bags[0], 0, item, delta, &node->flow->problem) != NO_ENTRY;
}

static bool flush_view(Node *node) {
  (void)node;
  return true;
}

static bool list_view(const Node *node, Buffer *rows) {
  const Bag *bag = view_rows(node);
  if (node->inputs[0]->class->list != NULL)
    return node->inputs[0]->class->list(node->inputs[0], rows);
  for (EntryId id = 1; id <= bag_last_id(bag); id++) {
    const Entry *entry = bag_entry(bag, id);
    if (entry->count > 0)
      buffer_append(rows, &(Counted){entry->row, entry->count}, sizeof(Counted));
  }
  return !rows->failed;
}

static void tidy_view(Node *node, bool is_kept) {
  View *view = (View *)node;
  view->size = view->committed_size = is_kept ? view->size : view->committed_size;
}

int64_t view_count(const Node *view, Value row) {
  if (row.type == VALUE_NIL)
    return ((const View *)view)->size;
  Item item = {.value = row};
  int64_t count = 0;
  const Bag *bag = view_rows(view);
  for (Probe probe = bag_probe(bag, 0, &item); index_next(&bag->index, &probe);) {
    if (value_equal(bag_item(bag, probe.id).value, row))
      count += bag_count(bag, probe.id);
  }
  return count;
}

const NodeClass view_node = {.name = "view",
                             .size = sizeof(View),
                             .open = open_view,
                             .receive = receive_in_view,
                             .flush = flush_view,
                             .list = list_view,
                             .tidy = tidy_view};
