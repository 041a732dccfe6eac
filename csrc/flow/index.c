#include "flow/index.h"

#include "flow/selector.h"
#include "flow/stages.h"

typedef struct RowIndex {
  Node node;
  Value selectors;
  bool has_told; /* of the step, which its joins have seen by the time that more changes come */
} RowIndex;

static bool open_index(Node *node) {
  ((RowIndex *)node)->selectors = node_setting(node->settings, "keys");
  node->layout =
      (Layout){&node->bags[INDEX_ROWS], ((RowIndex *)node)->selectors, &node->bags[INDEX_KEYS]};
  node->bags[INDEX_ROWS].payload_size = sizeof(Member);
  node->bags[INDEX_KEYS].payload_size = sizeof(Bucket);
  node->bags[INDEX_KEYS].likeness = LIKENESS_EQUAL;
  return true;
}

static bool add_member(Node *node, EntryId key, Item *item, int64_t delta) {
  EntryId id = bag_insert(&node->bags[INDEX_ROWS], key, item, delta, &node->flow->problem);
  if (id != NO_ENTRY)
    members_add(&node->bags[INDEX_ROWS], &index_bucket(node, key)->first, id);
  return id != NO_ENTRY;
}

static bool receive_in_index(Node *node, uint32_t input, Item *item, int64_t delta) {
  (void)input;
  RowIndex *index = (RowIndex *)node;
  Bag *rows = &node->bags[INDEX_ROWS], *keys = &node->bags[INDEX_KEYS];
  if (index->has_told) {
    bag_end_step(rows);
    bag_end_step(keys);
    index->has_told = false;
  }
  Problem *problem = &node->flow->problem;
  EntryId id = bag_find(rows, 0, item);
  if (id != NO_ENTRY)
    return bag_adjust(keys, bag_entry(rows, id)->group, delta, problem) &&
           bag_adjust(rows, id, delta, problem);
  Item key;
  EntryId group = select_key(node, index->selectors, item->value, &key)
                      ? bag_add(keys, 0, &key, delta, problem)
                      : NO_ENTRY;
  if (group == NO_ENTRY)
    return false;
  index_bucket(node, group)->matches_nothing = key_has_null(index->selectors, key.value);
  return add_member(node, group, item, delta);
}

static bool flush_index(Node *node) {
  ((RowIndex *)node)->has_told = true;
  return node_emit(node, (Item){0}, 0);
}

static void tidy_index(Node *node, bool is_kept) {
  (void)is_kept;
  const Bag *rows = &node->bags[INDEX_ROWS];
  for (uint32_t place = 0; place < bag_log_length(rows); place++) {
    EntryId id = bag_doomed(rows, place);
    if (id != NO_ENTRY)
      members_remove(rows, &index_bucket(node, bag_entry(rows, id)->group)->first, id);
  }
}

const NodeClass index_node = {.name = "index",
                              .size = sizeof(RowIndex),
                              .open = open_index,
                              .receive = receive_in_index,
                              .flush = flush_index,
                              .tidy = tidy_index};
