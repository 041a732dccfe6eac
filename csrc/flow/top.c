/*
 * top and bottom. Every row is ranked within its group, so that another can take the place of one
 * that goes. Settings: `limit`, `per`, `by`, and for each of those `descending`.
 */

#include "base/memory.h"
#include "batch/compare.h"
#include "flow/ranking.h"
#include "flow/selector.h"
#include "flow/stages.h"

/* A key's payload is the root of its rows' ranking. SHOWN has the output, in the same groups. */
enum { ROWS, KEYS, SHOWN };

typedef struct Top {
  Node node;
  int64_t limit;
  Value per, by, descending;
  Sighting *sightings;
} Top;

static bool open_top(Node *node) {
  Top *top = (Top *)node;
  top->limit = node_setting(node->settings, "limit").as.integer;
  top->per = node_setting(node->settings, "per");
  top->by = node_setting(node->settings, "by");
  top->descending = node_setting(node->settings, "descending");
  top->sightings = sightings_new(&node->arena, top->by.length);
  node->bags[ROWS].payload_size = sizeof(Rank);
  node->bags[KEYS].payload_size = sizeof(EntryId);
  node->bags[KEYS].likeness = LIKENESS_EQUAL;
  return top->sightings != NULL;
}

static EntryId *root_of(const Node *node, EntryId key) {
  return bag_payload(&node->bags[KEYS], key);
}

static int order_rows(const void *owner, EntryId a, EntryId b) {
  const Top *top = owner;
  const Bag *rows = &top->node.bags[ROWS];
  Value a_key = store_item(rows->store, rank_of(rows, a)->key).value;
  Value b_key = store_item(rows->store, rank_of(rows, b)->key).value;
  for (uint32_t i = 0; i < top->by.length; i++) {
    Value x = key_part(top->by, a_key, i), y = key_part(top->by, b_key, i);
    bool is_reversed =
        top->descending.as.items[i].as.boolean && !value_is_missing(x) && !value_is_missing(y);
    int order = is_reversed ? value_compare(y, x) : value_compare(x, y);
    if (order != 0)
      return order;
  }
  return value_compare(bag_item(rows, a).value, bag_item(rows, b).value);
}

static bool rank_new_row(Top *top, EntryId group, Item *item, int64_t delta) {
  Node *node = &top->node;
  Bag *rows = &node->bags[ROWS];
  Item key;
  if (!select_key(node, top->by, item->value, &key))
    return false;
  if (!store_hold(rows->store, &key))
    return problem_no_memory(&node->flow->problem);
  EntryId id = bag_insert(rows, group, item, delta, &node->flow->problem);
  if (id == NO_ENTRY) {
    store_release(rows->store, key.row);
    return false;
  }
  rank_of(rows, id)->key = key.row;
  ranking_insert(rows, root_of(node, group), id, order_rows, top);
  return true;
}

static bool receive_in_top(Node *node, uint32_t input, Item *item, int64_t delta) {
  (void)input;
  Top *top = (Top *)node;
  Item key;
  EntryId group = select_key(node, top->per, item->value, &key)
                      ? bag_add(&node->bags[KEYS], 0, &key, delta, &node->flow->problem)
                      : NO_ENTRY;
  if (group == NO_ENTRY)
    return false;
  for (uint32_t i = 0; i < top->by.length; i++)
    sighting_add(&top->sightings[i], top->by.as.items[i], item->value, delta);
  EntryId id = bag_find(&node->bags[ROWS], group, item);
  if (id == NO_ENTRY)
    return rank_new_row(top, group, item, delta);
  bool is_done = bag_adjust(&node->bags[ROWS], id, delta, &node->flow->problem);
  ranking_reweigh(&node->bags[ROWS], id);
  return is_done;
}

/* Shows a row as often as it has places within the limit. Sets whether that changed anything. */
static bool show(Top *top, EntryId id, bool *has_moved) {
  Node *node = &top->node;
  const Bag *rows = &node->bags[ROWS];
  Bag *shown = &node->bags[SHOWN];
  Item item = bag_item(rows, id);
  uint32_t group = bag_entry(rows, id)->group;
  int64_t room = top->limit - ranking_place(rows, id);
  int64_t wanted = room < 0 ? 0 : room < bag_count(rows, id) ? room : bag_count(rows, id);
  int64_t delta = wanted - bag_count(shown, bag_find(shown, group, &item));
  node->work++;
  *has_moved = delta != 0;
  return delta == 0 || bag_add(shown, group, &item, delta, &node->flow->problem) != NO_ENTRY;
}

/*
 * Rows that did not change can only have crossed the limit. So this walks away from the limit, from
 * `place` on, until it has passed such a row that is shown as it was.
 */
static bool show_from(Top *top, EntryId root, int64_t place, bool is_forward) {
  const Bag *rows = &top->node.bags[ROWS];
  for (bool is_first = true, has_moved; place >= 0 && place < ranking_size(rows, root);
       is_first = false) {
    EntryId id = ranking_at(rows, root, place);
    if (!show(top, id, &has_moved))
      return false;
    if (!has_moved && !is_first && !bag_has_changed(rows, id))
      break;
    place = ranking_place(rows, id) + (is_forward ? bag_count(rows, id) : -1);
  }
  return true;
}

static bool flush_top(Node *node) {
  Top *top = (Top *)node;
  const Bag *rows = &node->bags[ROWS], *keys = &node->bags[KEYS];
  for (uint32_t i = 0; i < top->by.length; i++) {
    if (!untyped_check(top->sightings[i].now, top->by.as.items[i], &node->flow->problem))
      return false;
  }
  for (uint32_t place = 0; place < bag_log_length(keys); place++) {
    EntryId root = *root_of(node, bag_logged(keys, place).entry);
    int64_t size = ranking_size(rows, root), edge = size < top->limit ? size : top->limit;
    if (!show_from(top, root, edge - 1, false) || !show_from(top, root, edge, true))
      return false;
  }
  for (uint32_t place = 0; place < bag_log_length(rows); place++) {
    bool has_moved;
    if (!show(top, bag_logged(rows, place).entry, &has_moved))
      return false;
  }
  return node_emit_changes(node, &node->bags[SHOWN]);
}

static bool replay_top(Node *node) {
  return node_emit_all(node, &node->bags[SHOWN]);
}

typedef struct Listed {
  Value key;
  EntryId root;
} Listed;

static void list_group(const Top *top, EntryId root, Buffer *listing) {
  const Bag *rows = &top->node.bags[ROWS];
  for (int64_t place = 0; place < top->limit && place < ranking_size(rows, root);) {
    const Entry *entry = bag_entry(rows, ranking_at(rows, root, place));
    int64_t count = entry->count < top->limit - place ? entry->count : top->limit - place;
    buffer_append(listing, &(Counted){entry->row, count}, sizeof(Counted));
    place += count;
  }
}

static bool list_top(const Node *node, Buffer *listing) {
  const Bag *keys = &node->bags[KEYS];
  Listed *groups = memory_alloc((keys->index.count + 1) * sizeof *groups);
  size_t count = 0;
  if (groups == NULL)
    return false;
  for (EntryId key = 1; key <= bag_last_id(keys); key++) {
    if (bag_count(keys, key) > 0)
      groups[count++] = (Listed){bag_item(keys, key).value, *root_of(node, key)};
  }
  sort_by_leading_value(groups, count, sizeof *groups);
  for (size_t i = 0; i < count; i++)
    list_group((const Top *)node, groups[i].root, listing);
  memory_free(groups);
  return !listing->failed;
}

static void tidy_top(Node *node, bool is_kept) {
  Top *top = (Top *)node;
  const Bag *rows = &node->bags[ROWS];
  for (uint32_t place = 0; !is_kept && place < bag_log_length(rows); place++)
    ranking_reweigh(rows, bag_logged(rows, place).entry);
  for (uint32_t place = 0; place < bag_log_length(rows); place++) {
    EntryId id = bag_doomed(rows, place);
    if (id != NO_ENTRY) {
      ranking_remove(rows, root_of(node, bag_entry(rows, id)->group), id);
      store_release(rows->store, rank_of(rows, id)->key);
    }
  }
  for (uint32_t i = 0; i < top->by.length; i++)
    sighting_settle(&top->sightings[i], is_kept);
}

static void release_top(Node *node) {
  const Bag *rows = &node->bags[ROWS];
  for (EntryId id = 1; id <= bag_last_id(rows); id++) {
    if (bag_entry(rows, id)->row != NO_ROW)
      store_release(rows->store, rank_of(rows, id)->key);
  }
}

const NodeClass top_node = {.name = "top",
                            .size = sizeof(Top),
                            .open = open_top,
                            .receive = receive_in_top,
                            .flush = flush_top,
                            .replay = replay_top,
                            .list = list_top,
                            .tidy = tidy_top,
                            .release = release_top};
