#include "relation/join_table.h"

typedef struct Chain {
  uint32_t first, last;
} Chain;

enum { NUMBERS = 1 << VALUE_INTEGER | 1 << VALUE_FLOAT, TEXTS = 1 << VALUE_TEXT };

/* Also notes the types of the keys. */
static bool has_null_key(JoinTable *table, const Batch *batch, Lane lane) {
  bool has_null = false;
  for (uint32_t i = 0; i < table->keys.width; i++) {
    Value key = batch->keys[i].cells[lane];
    BUFFER_ITEMS(&table->types, unsigned)[i] |= 1U << key.type;
    has_null = has_null || value_is_missing(key);
  }
  return has_null;
}

static bool add_row(JoinTable *table, Value item, uint32_t id, bool can_match) {
  Chain empty = {JOIN_NONE, JOIN_NONE};
  JoinRow row = {item, JOIN_NONE, false};
  uint32_t number = join_table_count(table);
  if (id == BUFFER_COUNT(&table->chains, Chain) &&
      !buffer_append(&table->chains, &empty, sizeof empty))
    return false;
  Chain *chain = &BUFFER_ITEMS(&table->chains, Chain)[id];
  if (item.type == VALUE_NIL && (!can_match || chain->first != JOIN_NONE))
    return true;
  if (number == JOIN_NONE || !shape_set_copy_value(&table->shapes, &row.item, &table->arena) ||
      !buffer_append(&table->rows, &row, sizeof row))
    return false;
  if (can_match) {
    table->has_repeats |= chain->first != JOIN_NONE;
    *(chain->first == JOIN_NONE ? &chain->first : &join_table_row(table, chain->last)->next) =
        number;
    chain->last = number;
  }
  return true;
}

bool join_table_add(JoinTable *table, const Batch *batch, const Value *items) {
  uint32_t ids[BATCH_LANES];
  unsigned none = 0;
  while (BUFFER_COUNT(&table->types, unsigned) < table->keys.width) {
    if (!buffer_append(&table->types, &none, sizeof none))
      return false;
  }
  if (!key_table_add(&table->keys, batch->keys, batch->selection, ids))
    return false;
  for (uint32_t i = 0; i < batch->selection.count; i++) {
    Lane lane = batch->selection.lanes[i];
    if (!add_row(table, items != NULL ? items[lane] : value_nil(), ids[i],
                 !has_null_key(table, batch, lane)))
      return false;
  }
  return true;
}

static bool could_match(const JoinTable *table, const Batch *batch, Lane lane, Problem *problem) {
  for (uint32_t i = 0; i < table->keys.width; i++) {
    Value key = batch->keys[i].cells[lane];
    unsigned seen = BUFFER_ITEMS(&table->types, unsigned)[i];
    bool is_text = key.type == VALUE_TEXT;
    if ((is_text || value_is_number(key)) && (seen & (is_text ? TEXTS : NUMBERS)) == 0 &&
        (seen & (TEXTS | NUMBERS)) != 0)
      return problem_set(problem, PROBLEM_USAGE,
                         "the left key is %s, and the right keys are %s, so they never match; give "
                         "both one type, with `types` or `cast`",
                         value_describe_type(key), is_text ? "numbers" : "text");
  }
  return true;
}

uint32_t join_table_find(const JoinTable *table, const Batch *batch, uint32_t *firsts,
                         Problem *problem) {
  const Chain *chains = BUFFER_ITEMS(&table->chains, const Chain);
  if (chains != NULL)
    key_table_find(&table->keys, batch->keys, batch->selection, firsts);
  for (uint32_t i = 0; i < batch->selection.count; i++) {
    firsts[i] =
        chains == NULL || firsts[i] == KEY_TABLE_ABSENT ? JOIN_NONE : chains[firsts[i]].first;
    if (firsts[i] != JOIN_NONE)
      __builtin_prefetch(join_table_row(table, firsts[i]));
    else if (chains != NULL && !could_match(table, batch, batch->selection.lanes[i], problem))
      return i;
  }
  return batch->selection.count;
}

size_t join_table_size(const JoinTable *table) {
  return key_table_size(&table->keys) + table->chains.length + table->rows.length +
         shape_set_size(&table->shapes) + table->arena.held;
}

void join_table_free(JoinTable *table) {
  key_table_free(&table->keys);
  buffer_free(&table->chains);
  buffer_free(&table->rows);
  buffer_free(&table->types);
  shape_set_free(&table->shapes);
  arena_free(&table->arena);
}
