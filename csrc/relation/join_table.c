#include "relation/join_table.h"

#include "relation/packed_scalar.h"

typedef struct Chain {
  uint32_t first, last;
} Chain;

enum { NUMBERS = 1 << VALUE_INTEGER | 1 << VALUE_FLOAT, TEXTS = 1 << VALUE_TEXT };

bool has_null_key(const Key *keys, uint32_t count, Lane lane) {
  for (uint32_t i = 0; i < count; i++) {
    if (value_is_missing(keys[i].cells[lane]))
      return true;
  }
  return false;
}

Text join_table_item(const JoinTable *table, uint32_t number) {
  size_t end = number + 1 < join_table_count(table) ? join_table_row(table, number + 1)->start
                                                    : table->items.length;
  return (Text){join_table_item_start(table, number), end - join_table_row(table, number)->start};
}

static bool store_row(JoinTable *table, const RightLanes *lanes, uint32_t i, uint32_t id) {
  JoinRow row = {table->items.length, JOIN_NONE, id};
  Text item = lanes->items != NULL ? lanes->items[i] : (Text){0};
  char *room = buffer_reserve(&table->items, lanes->prefix.length + item.length);
  if (join_table_count(table) == JOIN_NONE || room == NULL ||
      !buffer_append(&table->rows, &row, sizeof row) || !buffer_append_byte(&table->matched, false))
    return false;
  table->items.length += (size_t)(write_bytes(write_bytes(room, lanes->prefix), item) - room);
  return true;
}

static bool add_timed_row(JoinTable *table, const RightLanes *lanes, uint32_t i, uint32_t id) {
  Lane lane = lanes->selection.lanes[i];
  TimedRow timed = {lanes->keys[table->keys.width].cells[lane], id, join_table_count(table)};
  return has_null_key(lanes->keys, table->keys.width, lane) || !is_time(timed.time) ||
         (asof_index_add(&table->index, timed) && store_row(table, lanes, i, id));
}

static bool add_row(JoinTable *table, const RightLanes *lanes, uint32_t i, uint32_t id) {
  bool can_match = !has_null_key(lanes->keys, table->keys.width, lanes->selection.lanes[i]);
  Chain empty = {JOIN_NONE, JOIN_NONE};
  uint32_t number = join_table_count(table);
  if (id == BUFFER_COUNT(&table->chains, Chain) &&
      !buffer_append(&table->chains, &empty, sizeof empty))
    return false;
  Chain *chain = &BUFFER_ITEMS(&table->chains, Chain)[id];
  table->needs_chains |= !can_match;
  if (lanes->items == NULL && (!can_match || chain->first != JOIN_NONE))
    return true;
  if (!store_row(table, lanes, i, id))
    return false;
  if (!can_match)
    return true;
  if (chain->first == JOIN_NONE) {
    chain->first = number;
  } else {
    BUFFER_ITEMS(&table->rows, JoinRow)[chain->last].next = number;
    table->has_repeats = table->needs_chains = true;
  }
  chain->last = number;
  return true;
}

bool join_table_add(JoinTable *table, const RightLanes *lanes) {
  uint32_t ids[BATCH_LANES];
  if (!key_table_add(&table->keys, lanes->keys, lanes->selection, lanes->probes, ids))
    return false;
  for (uint32_t i = 0; table->has_repeats && i < lanes->selection.count; i++)
    __builtin_prefetch(BUFFER_ITEMS(&table->chains, Chain) + ids[i]);
  for (uint32_t i = 0; i < lanes->selection.count; i++) {
    if (!(table->is_asof ? add_timed_row : add_row)(table, lanes, i, ids[i]))
      return false;
  }
  return true;
}

void join_table_find(const JoinTable *table, const Key *keys, Selection selection,
                     uint32_t *firsts) {
  _Static_assert(KEY_TABLE_ABSENT == JOIN_NONE, "an id can stand for a row");
  key_table_find(&table->keys, keys, selection, NULL, firsts);
  if (table->is_asof)
    asof_index_find(&table->index, keys[table->keys.width], selection, firsts);
  for (uint32_t i = 0; table->needs_chains && i < selection.count; i++) {
    if (firsts[i] != KEY_TABLE_ABSENT)
      firsts[i] = BUFFER_ITEMS(&table->chains, const Chain)[firsts[i]].first;
  }
  for (uint32_t i = 0; table->items.length > 0 && i < selection.count; i++) {
    if (firsts[i] != JOIN_NONE)
      __builtin_prefetch(join_table_row(table, firsts[i]));
  }
}

size_t join_table_size(const JoinTable *table) {
  return key_table_size(&table->keys) + table->chains.length + table->rows.length +
         table->items.length + table->matched.length + asof_index_size(&table->index);
}

void join_table_free(JoinTable *table) {
  key_table_free(&table->keys);
  buffer_free(&table->chains);
  buffer_free(&table->rows);
  buffer_free(&table->items);
  buffer_free(&table->matched);
  asof_index_free(&table->index);
  table->has_repeats = table->needs_chains = false;
}

void key_types_note(KeyTypes types, const Key *keys, Selection selection) {
  for (uint32_t number = 0; number < types.count; number++) {
    unsigned seen = 0;
    for (uint32_t i = 0; i < selection.count; i++)
      seen |= 1U << keys[number].cells[selection.lanes[i]].type;
    types.seen[number] |= seen;
  }
}

uint32_t key_types_check(KeyTypes types, const Key *keys, Selection selection, Problem *problem) {
  for (uint32_t number = 0; number < types.count; number++) {
    bool has_text = (types.seen[number] & TEXTS) != 0;
    if (has_text == ((types.seen[number] & NUMBERS) != 0))
      continue;
    for (uint32_t i = 0; i < selection.count; i++) {
      Value key = keys[number].cells[selection.lanes[i]];
      if (has_text ? !value_is_number(key) : key.type != VALUE_TEXT)
        continue;
      selection.count = i;
      problem_set(problem, PROBLEM_USAGE,
                  "the left key is %s, and the right keys are %s, so they never match; give both "
                  "one type, with `types` or `cast`",
                  value_describe_type(key), has_text ? "text" : "numbers");
    }
  }
  return selection.count;
}
