/*
 * The stages without state. All but `union` have one callback. That of `map` drops an item with
 * nil, and that of `flat_map` gives an array.
 */
#include <stdlib.h>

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

static bool unite_many(Node *node, uint32_t input, Passage passage) {
  (void)input;
  return node_pass_many(node, passage);
}

/* Batches */

enum { SHORTEST_BATCH = 8 };

static Passage passage_part(Passage passage, uint32_t first, uint32_t count) {
  return (Passage){passage.items + first, passage.deltas + first, count};
}

/* Passes on what a kernel has made of some lanes. */
static bool pass_lanes(Node *node, Passage given, const Batch *output, Selection lanes,
                       Arena *arena) {
  Passage made = {ARENA_NEW(arena, Item, lanes.count), ARENA_NEW(arena, int64_t, lanes.count),
                  lanes.count};
  bool is_made = made.items != NULL && made.deltas != NULL;
  for (uint32_t i = 0; is_made && i < lanes.count; i++) {
    Lane lane = lanes.lanes[i];
    made.deltas[i] = given.deltas[lane];
    made.items[i] = node->class == &filter_node ? given.items[lane] : (Item){0};
    is_made = node->class == &filter_node || batch_item(output, lane, arena, &made.items[i].value);
  }
  if (is_made)
    return node_pass_many(node, made);
  problem_no_memory(&node->flow->problem);
  return node_blame(node, value_nil());
}

static int order_lanes(const void *a, const void *b) {
  return *(const Lane *)a - *(const Lane *)b;
}

/* A lane that exits goes by itself, in its turn. */
static bool run_batch(Node *node, const Callback *callback, Passage passage, Arena *arena) {
  Exits *exits = ARENA_NEW(arena, Exits, 1);
  Batch output;
  if (exits == NULL ||
      !callback_run_many(callback, passage.items, passage.count, arena, &output, exits))
    return node_receive_each(node, 0, passage);
  qsort(exits->lanes, exits->count, sizeof(Lane), order_lanes);
  Selection left = output.selection;
  for (uint32_t i = 0; i < exits->count; i++) {
    Selection before = selection_take(&left, selection_count_below(left, exits->lanes[i]));
    if (!pass_lanes(node, passage, &output, before, arena) ||
        !node_receive_each(node, 0, passage_part(passage, exits->lanes[i], 1)))
      return false;
  }
  return pass_lanes(node, passage, &output, left, arena);
}

/* How many items at the front have one shape. */
static uint32_t count_alike(Passage passage) {
  const Shape *shape = callback_shape(passage.items[0].value);
  uint32_t count = 1;
  while (count < passage.count && callback_shape(passage.items[count].value) == shape)
    count++;
  return count;
}

static bool step_many(Node *node, uint32_t input, Passage passage) {
  Arena arena = {0};
  bool is_done = true;
  while (is_done && passage.count > 0) {
    Passage front = passage_part(passage, 0, count_alike(passage));
    const Callback *callback =
        front.count >= SHORTEST_BATCH ? node_lifted_callback(node, CALLBACK) : NULL;
    is_done = callback != NULL ? run_batch(node, callback, front, &arena)
                               : node_receive_each(node, input, front);
    passage = passage_part(passage, front.count, passage.count - front.count);
  }
  arena_free(&arena);
  return is_done;
}

const NodeClass map_node = {
    .name = "map", .size = sizeof(Node), .receive = map, .receive_many = step_many};
const NodeClass filter_node = {
    .name = "filter", .size = sizeof(Node), .receive = filter, .receive_many = step_many};
const NodeClass flat_map_node = {.name = "flat_map", .size = sizeof(Node), .receive = flat_map};
const NodeClass union_node = {
    .name = "union", .size = sizeof(Node), .receive = unite, .receive_many = unite_many};
