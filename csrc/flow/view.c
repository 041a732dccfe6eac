#include "flow/view.h"

#include <stdlib.h>

#include "flow/members.h"
#include "flow/stages.h"

/*
 * A row's group is its key's entry. Its payload is a Rank if there is an order, or else a Member if
 * there are keys. With both, a second Rank follows, for the order of the whole view, which is kept
 * only once somebody has asked for it.
 */
enum { ROWS, KEYS };

/* A key's payload. Its count is that of its rows, and one more while it is watched. */
typedef struct Shelf {
  EntryId first; /* of its members, or the root of its ranking */
  bool is_watched;
} Shelf;

typedef struct View {
  Node node;
  Value by;
  RowOrder order;
  bool is_keyed, is_ordered, ranks_whole;
  EntryId root; /* of the whole */
  int64_t size, committed_size;
} View;

static bool open_view(Node *node) {
  View *view = (View *)node;
  view->by = node_setting(node->settings, "by");
  view->is_keyed = view->by.type != VALUE_NIL;
  view->is_ordered = node_setting(node->settings, "order").type != VALUE_NIL;
  view->ranks_whole = view->is_ordered && !view->is_keyed;
  node->layout = (Layout){&node->bags[ROWS], view->by, &node->bags[KEYS]};
  node->bags[ROWS].likeness = LIKENESS_SAME;
  node->bags[ROWS].payload_size =
      view->is_ordered ? (1 + view->is_keyed) * sizeof(Rank) : view->is_keyed * sizeof(Member);
  node->bags[KEYS].likeness = LIKENESS_EQUAL;
  node->bags[KEYS].payload_size = sizeof(Shelf);
  return !view->is_ordered || row_order_open(&view->order, node, &node->bags[ROWS]);
}

static Shelf *shelf_of(const View *view, EntryId key) {
  return bag_payload(&view->node.bags[KEYS], key);
}

static Ranks ranks_for(const View *view, EntryId key) {
  return (Ranks){&view->node.bags[ROWS], view->is_keyed && key == WHOLE_VIEW ? sizeof(Rank) : 0};
}

static EntryId *root_for(View *view, EntryId key) {
  return key == WHOLE_VIEW ? &view->root : &shelf_of(view, key)->first;
}

/* Changes */

static bool add_row(View *view, Item *item, int64_t delta) {
  Node *node = &view->node;
  Bag *rows = &node->bags[ROWS];
  Problem *problem = &node->flow->problem;
  Item key_item;
  EntryId key = WHOLE_VIEW;
  if (view->is_keyed && select_key(node, view->by, item->value, &key_item))
    key = bag_add(&node->bags[KEYS], 0, &key_item, delta, problem);
  if (view->is_keyed && key == NO_ENTRY)
    return false;
  EntryId id = view->is_ordered ? row_order_insert(&view->order, key, item, delta)
                                : bag_insert(rows, key, item, delta, problem);
  if (id == NO_ENTRY)
    return false;
  if (view->is_keyed && view->is_ordered)
    row_order_rank(&view->order, ranks_for(view, key), root_for(view, key), id);
  else if (view->is_keyed)
    members_add(rows, root_for(view, key), id);
  if (view->ranks_whole)
    row_order_rank(&view->order, ranks_for(view, WHOLE_VIEW), &view->root, id);
  return true;
}

static void reweigh(const View *view, EntryId id) {
  if (view->is_keyed && view->is_ordered)
    ranking_reweigh(ranks_of(&view->node.bags[ROWS]), id);
  if (view->ranks_whole)
    ranking_reweigh(ranks_for(view, WHOLE_VIEW), id);
}

static bool receive_in_view(Node *node, uint32_t input, Item *item, int64_t delta) {
  (void)input;
  View *view = (View *)node;
  Bag *rows = &node->bags[ROWS];
  Problem *problem = &node->flow->problem;
  if (__builtin_add_overflow(view->size, delta, &view->size))
    return problem_set(problem, PROBLEM_OVERFLOW, "there are too many rows to count");
  if (view->is_ordered)
    row_order_notice(&view->order, item->value, delta);
  EntryId id = bag_find(rows, 0, item);
  if (id == NO_ENTRY)
    return add_row(view, item, delta);
  if (!bag_adjust(rows, id, delta, problem))
    return false;
  reweigh(view, id);
  return !view->is_keyed ||
         bag_adjust(&node->bags[KEYS], bag_entry(rows, id)->group, delta, problem);
}

static bool flush_view(Node *node) {
  const View *view = (View *)node;
  return !view->is_ordered || row_order_check(&view->order);
}

static void unlink_row(View *view, EntryId id) {
  EntryId key = bag_entry(&view->node.bags[ROWS], id)->group;
  if (view->is_keyed && view->is_ordered)
    ranking_remove(ranks_for(view, key), root_for(view, key), id);
  else if (view->is_keyed)
    members_remove(&view->node.bags[ROWS], root_for(view, key), id);
  if (view->ranks_whole)
    ranking_remove(ranks_for(view, WHOLE_VIEW), &view->root, id);
}

static void tidy_view(Node *node, bool is_kept) {
  View *view = (View *)node;
  const Bag *rows = &node->bags[ROWS];
  view->size = view->committed_size = is_kept ? view->size : view->committed_size;
  for (uint32_t place = 0; !is_kept && place < bag_log_length(rows); place++)
    reweigh(view, bag_logged(rows, place).entry);
  for (uint32_t place = 0; rows->payload_size > 0 && place < bag_log_length(rows); place++) {
    if (bag_doomed(rows, place) != NO_ENTRY)
      unlink_row(view, bag_doomed(rows, place));
  }
  if (view->is_ordered)
    row_order_tidy(&view->order, is_kept);
}

static void release_view(Node *node) {
  row_order_release(&((View *)node)->order);
}

const NodeClass view_node = {.name = "view",
                             .size = sizeof(View),
                             .open = open_view,
                             .receive = receive_in_view,
                             .flush = flush_view,
                             .tidy = tidy_view,
                             .release = release_view};

/* Reading */

bool view_is_keyed(const Node *view) {
  return ((const View *)view)->is_keyed;
}

bool view_is_ordered(const Node *view) {
  return ((const View *)view)->is_ordered;
}

static EntryId find_key(const Node *view, Value key) {
  return bag_find(&view->bags[KEYS], 0, &(Item){.value = key});
}

int64_t view_size(const Node *node, Value key) {
  const View *view = (const View *)node;
  if (key.type == VALUE_NIL)
    return view->size;
  EntryId id = find_key(node, key);
  return id == NO_ENTRY ? 0 : bag_count(&node->bags[KEYS], id) - shelf_of(view, id)->is_watched;
}

static EntryId next_equal(const Bag *rows, Probe *probe, Value row) {
  while (index_next(&rows->index, probe)) {
    if (value_equal(bag_item(rows, probe->id).value, row))
      return probe->id;
  }
  return NO_ENTRY;
}

int64_t view_count(const Node *view, Value row) {
  const Bag *rows = &view->bags[ROWS];
  Probe probe = bag_probe(rows, 0, &(Item){.value = row});
  int64_t count = 0;
  for (EntryId id; (id = next_equal(rows, &probe, row)) != NO_ENTRY;)
    count += bag_count(rows, id);
  return count;
}

RowId view_find(const Node *view, Value row) {
  const Bag *rows = &view->bags[ROWS];
  Item item = {.value = row};
  Probe probe = bag_probe(rows, 0, &item);
  EntryId id = bag_find(rows, 0, &item);
  id = id != NO_ENTRY ? id : next_equal(rows, &probe, row);
  return id == NO_ENTRY ? NO_ROW : bag_entry(rows, id)->row;
}

/* The ranking of a key's rows, whose root is returned. */
static EntryId find_ranking(View *view, Value key, Ranks *ranks) {
  const Bag *rows = &view->node.bags[ROWS];
  if (key.type != VALUE_NIL) {
    EntryId id = find_key(&view->node, key);
    *ranks = ranks_of(rows);
    return id == NO_ENTRY ? NO_ENTRY : *root_for(view, id);
  }
  *ranks = ranks_for(view, WHOLE_VIEW);
  for (EntryId id = 1; !view->ranks_whole && id <= bag_last_id(rows); id++) {
    if (bag_count(rows, id) > 0)
      row_order_rank(&view->order, *ranks, &view->root, id);
  }
  view->ranks_whole = true;
  return view->root;
}

static void list_entry(const Bag *bag, EntryId id, Buffer *rows) {
  if (bag_count(bag, id) > 0)
    buffer_append(rows, &(Counted){bag_entry(bag, id)->row, bag_count(bag, id)}, sizeof(Counted));
}

bool view_list(Node *node, Value key, int64_t first, int64_t end, Buffer *rows) {
  View *view = (View *)node;
  const Bag *bag = &node->bags[ROWS];
  if (view->is_ordered) {
    Ranks ranks;
    EntryId root = find_ranking(view, key, &ranks);
    ranking_list(ranks, root, first, end, rows);
  } else if (key.type != VALUE_NIL) {
    EntryId id = find_key(node, key);
    for (id = id == NO_ENTRY ? id : *root_for(view, id); id != NO_ENTRY;
         id = member_of(bag, id)->next)
      list_entry(bag, id, rows);
  } else if (node->inputs[0]->class->list != NULL) {
    return node->inputs[0]->class->list(node->inputs[0], rows);
  } else {
    for (EntryId id = 1; id <= bag_last_id(bag); id++)
      list_entry(bag, id, rows);
  }
  return !rows->failed;
}

/* Watching */

bool view_watch(Node *node, Value key, Watch *watch) {
  *watch = find_key(node, key);
  if (*watch != NO_ENTRY && shelf_of((View *)node, *watch)->is_watched)
    return true;
  node_make_due(node);
  *watch = bag_add(&node->bags[KEYS], 0, &(Item){.value = key}, 1, &node->flow->problem);
  if (*watch != NO_ENTRY)
    shelf_of((View *)node, *watch)->is_watched = true;
  return *watch != NO_ENTRY;
}

bool view_unwatch(Node *node, Watch watch) {
  node_make_due(node);
  if (!bag_adjust(&node->bags[KEYS], watch, -1, &node->flow->problem))
    return false;
  shelf_of((View *)node, watch)->is_watched = false;
  return true;
}

/* While changes are sorted, `index` is the row's place among the present ones, or in the log. */
static int compare_changes(const void *a, const void *b) {
  const ViewChange *x = a, *y = b;
  if (x->watch != y->watch)
    return x->watch < y->watch ? -1 : 1;
  if (x->index != y->index || x->order == NULL)
    return (x->index > y->index) - (x->index < y->index);
  int sign = row_order_compare(x->order, x->is, y->is);
  return sign != 0 ? sign : (x->delta > 0) - (y->delta > 0);
}

/* A removal is made while the insertions that come before its row are still to be made. */
static void sort_changes(ViewChange *changes, size_t count) {
  if (count > 1)
    qsort(changes, count, sizeof *changes, compare_changes);
  int64_t inserted = 0;
  for (size_t i = 0; i < count; i++) {
    ViewChange *change = &changes[i];
    inserted = i > 0 && changes[i - 1].watch == change->watch ? inserted : 0;
    change->index =
        change->order == NULL ? 0 : change->index + 1 - (change->delta < 0 ? inserted : 0);
    inserted += change->delta > 0 ? change->delta : 0;
  }
}

bool view_list_changes(const Node *node, bool is_by_key, Buffer *changes) {
  const View *view = (const View *)node;
  const Bag *rows = &node->bags[ROWS];
  buffer_clear(changes);
  for (uint32_t place = 0; place < bag_log_length(rows); place++) {
    EntryId id = bag_logged(rows, place).entry;
    ViewChange change = {.is.row = bag_item(rows, id).value,
                         .delta = bag_count(rows, id) - bag_logged(rows, place).before,
                         .index = is_by_key ? place : 0,
                         .watch = is_by_key ? bag_entry(rows, id)->group : WHOLE_VIEW};
    if (change.delta == 0 || (is_by_key && !shelf_of(view, change.watch)->is_watched))
      continue;
    if (view->is_ordered) {
      change.is = row_order_sortable(&view->order, id);
      change.index = ranking_place(ranks_for(view, change.watch), id);
      change.order = &view->order;
    }
    buffer_append(changes, &change, sizeof change);
  }
  if (is_by_key || view->is_ordered)
    sort_changes(BUFFER_ITEMS(changes, ViewChange), BUFFER_COUNT(changes, ViewChange));
  return !changes->failed;
}

bool view_place_changes(Node *node, Value key, ViewChange *changes, size_t count) {
  View *view = (View *)node;
  Ranks ranks;
  EntryId root = find_ranking(view, key, &ranks);
  for (ViewChange *change = changes; change < changes + count; change++) {
    Item sort_key;
    if (!select_key(node, view->order.selectors, change->is.row, &sort_key))
      return false;
    change->is.key = sort_key.value;
    change->index = row_order_place(&view->order, ranks, root, change->is);
    change->order = &view->order;
  }
  sort_changes(changes, count);
  return true;
}
