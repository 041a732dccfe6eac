#include "flow/row_order.h"

bool row_order_open(RowOrder *order, Node *node, Bag *rows) {
  *order = (RowOrder){node, rows, node_setting(node->settings, "order"),
                      .descending = node_setting(node->settings, "descending")};
  order->sightings = sightings_new(&node->arena, order->selectors.length);
  return order->sightings != NULL;
}

static RowId *key_of(const RowOrder *order, EntryId id) {
  return &rank_of(ranks_of(order->rows), id)->key;
}

Sortable row_order_sortable(const RowOrder *order, EntryId id) {
  return (Sortable){store_item(order->rows->store, *key_of(order, id)).value,
                    bag_item(order->rows, id).value};
}

static int compare_keys(const RowOrder *order, Value a, Value b) {
  for (uint32_t i = 0; i < order->selectors.length; i++) {
    Value x = key_part(order->selectors, a, i), y = key_part(order->selectors, b, i);
    bool is_reversed =
        order->descending.as.items[i].as.boolean && !value_is_missing(x) && !value_is_missing(y);
    int sign = is_reversed ? value_compare(y, x) : value_compare(x, y);
    if (sign != 0)
      return sign;
  }
  return 0;
}

/* For values that are equal as keys: 1 comes before 1.0, and -0.0 before 0.0. */
static int compare_spellings(Value a, Value b) {
  int sign = a.type - b.type;
  if (sign == 0 && a.type == VALUE_FLOAT && a.as.real == 0)
    return (a.as.integer > b.as.integer) - (a.as.integer < b.as.integer);
  for (uint32_t i = 0; sign == 0 && a.type == VALUE_ARRAY && i < a.length; i++)
    sign = compare_spellings(a.as.items[i], b.as.items[i]);
  for (uint32_t i = 0; sign == 0 && a.type == VALUE_RECORD && i < a.as.record->shape->count; i++) {
    uint32_t field = a.as.record->shape->by_key[i];
    if (a.as.record->cells[field].type != VALUE_NIL)
      sign = compare_spellings(a.as.record->cells[field],
                               value_get(b, a.as.record->shape->fields[field].key));
  }
  return sign;
}

static int compare_content(Value a, Value b) {
  int sign = value_compare(a, b);
  return sign != 0 ? sign : compare_spellings(a, b);
}

int row_order_compare(const RowOrder *order, Sortable a, Sortable b) {
  int sign = compare_keys(order, a.key, b.key);
  return sign != 0 ? sign : compare_content(a.row, b.row);
}

EntryId row_order_insert(RowOrder *order, uint32_t group, Item *item, int64_t delta) {
  Problem *problem = &order->node->flow->problem;
  Item key;
  if (!select_key(order->node, order->selectors, item->value, &key))
    return NO_ENTRY;
  if (!store_hold(order->rows->store, &key))
    return problem_no_memory(problem);
  EntryId id = bag_insert(order->rows, group, item, delta, problem);
  if (id == NO_ENTRY)
    store_release(order->rows->store, key.row);
  else
    *key_of(order, id) = key.row;
  return id;
}

typedef struct Search {
  RankSearch base;
  const RowOrder *order;
  Sortable sought;
} Search;

/* An entry's row is looked at only for a tie, since that misses the cache. */
static int compare_with_entry(const RankSearch *base, EntryId id) {
  const Search *search = (const Search *)base;
  const RowOrder *order = search->order;
  Value key = store_item(order->rows->store, *key_of(order, id)).value;
  int sign = compare_keys(order, search->sought.key, key);
  return sign != 0 ? sign : compare_content(search->sought.row, bag_item(order->rows, id).value);
}

static Search search_for(const RowOrder *order, Sortable sought) {
  uint64_t hint = ranking_hint(key_part(order->selectors, sought.key, 0),
                               order->descending.as.items[0].as.boolean);
  return (Search){{compare_with_entry, hint}, order, sought};
}

void row_order_rank(const RowOrder *order, Ranks ranks, EntryId *root, EntryId id) {
  Search search = search_for(order, row_order_sortable(order, id));
  ranking_insert(ranks, root, id, &search.base);
}

int64_t row_order_place(const RowOrder *order, Ranks ranks, EntryId root, Sortable sought) {
  Search search = search_for(order, sought);
  return ranking_search(ranks, root, &search.base);
}

void row_order_notice(RowOrder *order, Value row, int64_t delta) {
  for (uint32_t i = 0; i < order->selectors.length; i++)
    sighting_add(&order->sightings[i], order->selectors.as.items[i], row, delta);
}

bool row_order_check(const RowOrder *order) {
  for (uint32_t i = 0; i < order->selectors.length; i++) {
    if (!untyped_check(order->sightings[i].now, order->selectors.as.items[i],
                       &order->node->flow->problem))
      return false;
  }
  return true;
}

void row_order_tidy(RowOrder *order, bool is_kept) {
  for (uint32_t place = 0; place < bag_log_length(order->rows); place++) {
    EntryId id = bag_doomed(order->rows, place);
    if (id != NO_ENTRY)
      store_release(order->rows->store, *key_of(order, id));
  }
  for (uint32_t i = 0; i < order->selectors.length; i++)
    sighting_settle(&order->sightings[i], is_kept);
}

void row_order_release(RowOrder *order) {
  for (EntryId id = 1; order->rows != NULL && id <= bag_last_id(order->rows); id++) {
    if (bag_entry(order->rows, id)->row != NO_ROW)
      store_release(order->rows->store, *key_of(order, id));
  }
}
