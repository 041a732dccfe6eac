/*
 * The stages without state. All but `union` have one callback. That of `map` drops an item with
 * nil, and that of `flat_map` gives an array.
 */
#include "flow/stages.h"

enum { CALLBACK = 1 };

static bool map(Node *node, uint32_t input, Item *item, int64_t delta) {
  (void)input;
  Item made = {0};
  return node_call(node, CALLBACK, item->value, false, &made.value) &&
         (made.value.type == VALUE_NIL || node_pass(node, &made, delta));
}

static bool filter(Node *node, uint32_t input, Item *item, int64_t delta) {
  (void)input;
  Value verdict;
  return node_call(node, CALLBACK, item->value, true, &verdict) &&
         (!verdict.as.boolean || node_pass(node, item, delta));
}

static bool flat_map(Node *node, uint32_t input, Item *item, int64_t delta) {
  (void)input;
  Value items;
  if (!node_call(node, CALLBACK, item->value, false, &items))
    return false;
  for (uint32_t i = 0; items.type == VALUE_ARRAY && i < items.length; i++) {
    if (!node_pass(node, &(Item){.value = items.as.items[i]}, delta))
      return false;
  }
  return true;
}

static bool unite(Node *node, uint32_t input, Item *item, int64_t delta) {
  (void)input;
  return node_pass(node, item, delta);
}

const NodeClass map_node = {.name = "map", .size = sizeof(Node), .receive = map};
const NodeClass filter_node = {.name = "filter", .size = sizeof(Node), .receive = filter};
const NodeClass flat_map_node = {.name = "flat_map", .size = sizeof(Node), .receive = flat_map};
const NodeClass union_node = {.name = "union", .size = sizeof(Node), .receive = unite};
