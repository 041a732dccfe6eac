/*
 * top and bottom. Every row is ranked within its group, so that another can take the place of one
 * that goes. Settings: `limit`, `per`, and those of flow/row_order.h.
 */

#include "base/memory.h"
#include "batch/compare.h"
#include "flow/row_order.h"
#include "flow/stages.h"
#include "flow/trace.h"

/* A row's group is its key's entry. SHOWN has the output, in the same groups. */
enum { ROWS, KEYS, SHOWN };

/* A key's payload. */
typedef struct Podium {
  EntryId root;   /* of its rows' ranking */
  bool has_moved; /* in this flush, a row that changed is shown more or less often */
} Podium;

typedef struct Top {
  Node node;
  int64_t limit;
  Value per;
  RowOrder order;
} Top;

static bool open_top(Node *node) {
  Top *top = (Top *)node;
  top->limit = node_setting(node->settings, "limit").as.integer;
  top->per = node_setting(node->settings, "per");
  node->layout = (Layout){&node->bags[ROWS], top->per, &node->bags[KEYS]};
  node->bags[ROWS].payload_size = sizeof(Rank);
  node->bags[KEYS].payload_size = sizeof(Podium);
  node->bags[KEYS].likeness = LIKENESS_EQUAL;
  return row_order_open(&top->order, node, &node->bags[ROWS]);
}

static Podium *podium_of(const Node *node, EntryId key) {
  return bag_payload(&node->bags[KEYS], key);
}

static EntryId *root_of(const Node *node, EntryId key) {
  return &podium_of(node, key)->root;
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
  Bag *rows = &node->bags[ROWS];
  row_order_notice(&top->order, item->value, delta);
  EntryId id = bag_find(rows, group, item);
  if (id == NO_ENTRY) {
    id = row_order_insert(&top->order, group, item, delta);
    if (id != NO_ENTRY)
      row_order_rank(&top->order, ranks_of(rows), root_of(node, group), id);
    return id != NO_ENTRY;
  }
  bool is_done = bag_adjust(rows, id, delta, &node->flow->problem);
  ranking_reweigh(ranks_of(rows), id);
  return is_done;
}

/* Shows a row as often as it has places within the limit. Sets whether that changed anything. */
static bool show(Top *top, EntryId id, bool *has_moved) {
  Node *node = &top->node;
  const Bag *rows = &node->bags[ROWS];
  Bag *shown = &node->bags[SHOWN];
  Item item = bag_item(rows, id);
  uint32_t group = bag_entry(rows, id)->group;
  int64_t room = top->limit - ranking_place(ranks_of(rows), id);
  int64_t wanted = room < 0 ? 0 : room < bag_count(rows, id) ? room : bag_count(rows, id);
  int64_t delta = wanted - bag_count(shown, bag_find(shown, group, &item));
  node->work++;
  *has_moved = delta != 0;
  return delta == 0 || bag_add(shown, group, &item, delta, &node->flow->problem) != NO_ENTRY;
}

/*
 * Rows that did not change can only have crossed the limit, and only if others have moved. So this
 * walks away from the limit, from `place` on, until it has passed such a row that is shown as it
 * was.
 */
static bool show_from(Top *top, EntryId root, int64_t place, bool is_forward) {
  const Bag *rows = &top->node.bags[ROWS];
  for (bool is_first = true, has_moved; place >= 0 && place < ranking_size(ranks_of(rows), root);
       is_first = false) {
    EntryId id = ranking_at(ranks_of(rows), root, place);
    if (!show(top, id, &has_moved))
      return false;
    if (!has_moved && !is_first && !bag_has_changed(rows, id))
      break;
    place = ranking_place(ranks_of(rows), id) + (is_forward ? bag_count(rows, id) : -1);
  }
  return true;
}

static bool flush_top(Node *node) {
  Top *top = (Top *)node;
  const Bag *rows = &node->bags[ROWS], *keys = &node->bags[KEYS];
  if (!row_order_check(&top->order))
    return false;
  for (uint32_t place = 0; place < bag_log_length(rows); place++) {
    EntryId id = bag_logged(rows, place).entry;
    bool has_moved;
    if (!show(top, id, &has_moved))
      return false;
    podium_of(node, bag_entry(rows, id)->group)->has_moved |= has_moved;
  }
  for (uint32_t place = 0; place < bag_log_length(keys); place++) {
    Podium *podium = podium_of(node, bag_logged(keys, place).entry);
    int64_t size = ranking_size(ranks_of(rows), podium->root);
    int64_t edge = size < top->limit ? size : top->limit;
    if (podium->has_moved && (!show_from(top, podium->root, edge - 1, false) ||
                              !show_from(top, podium->root, edge, true)))
      return false;
    podium->has_moved = false;
  }
  return node_emit_changes(node, &node->bags[SHOWN]);
}

static bool replay_top(Node *node) {
  return node_emit_all(node, &node->bags[SHOWN]);
}

static bool trace_top(Node *node, Trace *trace) {
  const Bag *shown = &node->bags[SHOWN];
  for (EntryId id = 1; id <= bag_last_id(shown); id++) {
    if (bag_count(shown, id) > 0) {
      FactId given = trace_row(trace, node->inputs[0], bag_item(shown, id));
      trace_derive(trace, trace_row(trace, node, bag_item(shown, id)), given, NO_FACT);
    }
  }
  return true;
}

typedef struct Listed {
  Value key;
  EntryId root;
} Listed;

static bool list_top(const Node *node, Buffer *listing) {
  const Bag *keys = &node->bags[KEYS];
  Listed *groups = memory_alloc((keys->count + 1) * sizeof *groups);
  size_t count = 0;
  if (groups == NULL)
    return false;
  for (EntryId key = 1; key <= bag_last_id(keys); key++) {
    if (bag_count(keys, key) > 0)
      groups[count++] = (Listed){bag_item(keys, key).value, *root_of(node, key)};
  }
  sort_by_leading_value(groups, count, sizeof *groups);
  for (size_t i = 0; i < count; i++)
    ranking_list(ranks_of(&node->bags[ROWS]), groups[i].root, 0, ((const Top *)node)->limit,
                 listing);
  memory_free(groups);
  return !listing->failed;
}

static void tidy_top(Node *node, bool is_kept) {
  Top *top = (Top *)node;
  const Bag *rows = &node->bags[ROWS];
  for (uint32_t place = 0; !is_kept && place < bag_log_length(rows); place++)
    ranking_reweigh(ranks_of(rows), bag_logged(rows, place).entry);
  for (uint32_t place = 0; place < bag_log_length(rows); place++) {
    EntryId id = bag_doomed(rows, place);
    if (id != NO_ENTRY)
      ranking_remove(ranks_of(rows), root_of(node, bag_entry(rows, id)->group), id);
  }
  row_order_tidy(&top->order, is_kept);
}

static void release_top(Node *node) {
  row_order_release(&((Top *)node)->order);
}

const NodeClass top_node = {.name = "top",
                            .size = sizeof(Top),
                            .open = open_top,
                            .receive = receive_in_top,
                            .flush = flush_top,
                            .replay = replay_top,
                            .trace = trace_top,
                            .list = list_top,
                            .tidy = tidy_top,
                            .release = release_top};
