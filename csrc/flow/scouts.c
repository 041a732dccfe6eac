#include "flow/scouts.h"

#include "flow/selector.h"
#include "flow/stages.h"

/* A bag with fewer entries is likely to be in the cache. */
enum { WORTH_SCOUTING = 1024, MOST_STAGES = 12, MOST_KEY_PARTS = 4 };

static void add(Scouts *scouts, Scout scout, const void *address) {
  __builtin_prefetch(address);
  if (scouts->count < MOST_SCOUTS)
    scouts->list[scouts->count++] = scout;
}

static void seek_slot(Scouts *scouts, Scout scout, const Index *index) {
  if (index->slots != NULL)
    add(scouts, scout, &index->slots[index_probe(index, scout.number).at]);
}

static void seek_entry(Scouts *scouts, const Bag *bag, EntryId id, const Bag *leads) {
  if (id == NO_ENTRY || id > bag_last_id(bag))
    return;
  if (bag->payload_size > 0)
    __builtin_prefetch(bag_payload(bag, id));
  add(scouts, (Scout){GOAL_ENTRY, id, bag, leads}, bag_entry(bag, id));
}

static void seek_row(Scouts *scouts, RowId row, const Bag *holder) {
  if (row != NO_ROW)
    add(scouts, (Scout){GOAL_ROW, row, holder, NULL}, store_row(scouts->store, row));
}

/* Setting out */

static void seek_key(Scouts *scouts, const Node *node, Item *key) {
  const Bag *keys = node->layout.keys;
  if (keys->count >= WORTH_SCOUTING)
    seek_slot(scouts, (Scout){GOAL_KEY_SLOT, bag_probe(keys, 0, key).hash, keys, node->layout.rows},
              &keys->index);
}

/* The key of a row, if that takes no callback. */
static bool peek_key(Value selectors, Value row, Value *parts, Item *key) {
  if (selectors.length == 0 || selectors.length > MOST_KEY_PARTS || !value_is_table(row))
    return false;
  for (uint32_t i = 0; i < selectors.length; i++) {
    if (!selector_is_field(selectors.as.items[i]))
      return false;
    parts[i] = value_get(row, selectors.as.items[i]);
  }
  *key = (Item){.value =
                    selectors.length == 1 ? parts[0] : value_array(parts, selectors.length, false)};
  return true;
}

static void send_to_stage(Scouts *scouts, const Node *node, Item *item) {
  const Bag *rows = node->layout.rows;
  if (rows != NULL && rows->count >= WORTH_SCOUTING && rows->likeness != LIKENESS_IDENTICAL)
    seek_slot(scouts, (Scout){GOAL_KEY_SLOT, bag_probe(rows, 0, item).hash, rows, NULL},
              &rows->index);
  else if (rows != NULL && rows->count >= WORTH_SCOUTING)
    seek_slot(scouts, (Scout){GOAL_ROW_SLOT, store_hash(scouts->store, item), rows, NULL},
              &scouts->store->index);
  Value parts[MOST_KEY_PARTS];
  Item key;
  if (!peek_key(node->layout.selectors, item->value, parts, &key))
    return;
  seek_key(scouts, node, &key);
  const Edge *joins = BUFFER_ITEMS(&node->consumers, Edge);
  for (size_t i = 0;
       node->class == &index_node && i < BUFFER_COUNT(&node->consumers, Edge) && i < MOST_STAGES;
       i++)
    seek_key(scouts, joins[i].consumer->inputs[!joins[i].input], &key);
}

void scouts_send(Scouts *scouts, const Node *inlet, Item *item, bool is_key) {
  if (scouts->store->index.count < WORTH_SCOUTING)
    return;
  if (is_key) {
    seek_key(scouts, inlet, item);
    return;
  }
  const Node *stages[MOST_STAGES] = {inlet};
  for (uint32_t done = 0, count = 1; done < count; done++) {
    const Node *node = stages[done];
    send_to_stage(scouts, node, item);
    bool passes_it_on = node == inlet || node->class == &filter_node || node->class == &union_node;
    for (size_t i = 0;
         passes_it_on && i < BUFFER_COUNT(&node->consumers, Edge) && count < MOST_STAGES; i++)
      stages[count++] = BUFFER_ITEMS(&node->consumers, Edge)[i].consumer;
  }
}

/* Going on. An equal hash is taken for a match, since a wrong guess does no harm. */

static void step(Scouts *scouts, Scout scout) {
  if (scout.goal == GOAL_ROW) {
    Item item = store_item(scouts->store, scout.number);
    if (item.value.type >= VALUE_TEXT) {
      __builtin_prefetch(item.value.as.address);
      if (value_is_table(item.value))
        __builtin_prefetch(item.value.as.bytes + CACHE_LINE - 1);
    }
    if (scout.bag != NULL)
      bag_prefetch(scout.bag, &item);
  } else if (scout.goal == GOAL_ENTRY) {
    seek_row(scouts, bag_entry(scout.bag, scout.number)->row, NULL);
    if (scout.leads != NULL)
      seek_entry(scouts, scout.leads, *(EntryId *)bag_payload(scout.bag, scout.number), NULL);
  } else {
    const Index *index = scout.goal == GOAL_ROW_SLOT ? &scouts->store->index : &scout.bag->index;
    Probe probe = index_probe(index, scout.number);
    if (!index_next(index, &probe))
      return;
    if (scout.goal == GOAL_ROW_SLOT)
      seek_row(scouts, probe.id, scout.bag);
    else
      seek_entry(scouts, scout.bag, probe.id, scout.leads);
  }
}

/* Each step adds the next at the end of the list, so all others have their turn between the two. */
void scouts_run(Scouts *scouts) {
  for (uint32_t i = 0; i < scouts->count; i++)
    step(scouts, scouts->list[i]);
  scouts->count = 0;
}
