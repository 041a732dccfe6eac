/*
 * A Lua table in an arena: one that lifted code makes, or the copy of one that it looks things up
 * in. Its keys are scalars.
 */
#ifndef WEIR_LIFT_MACHINE_TABLE_H
#define WEIR_LIFT_MACHINE_TABLE_H

#include "lift/machine/types.h"

typedef struct TableEntry {
  Value key, value; /* the value is nil once the key has been removed */
} TableEntry;

typedef struct Table {
  const Record *record; /* it stands for the entries, until the table is first changed; or NULL */
  Value *items;         /* under the keys 1 to `length`; none is nil */
  TableEntry *entries;
  uint32_t *buckets; /* of many entries, each one's number from 1; twice `entry_room` of them */
  uint32_t length, item_room, count, entry_room;
  uint32_t strays; /* entries with a positive integer key: with any, Lua's `#` is not certain */
  bool is_shared;  /* among all lanes, so none may change it */
  bool is_frozen;  /* it has been turned into a value */
  uint64_t seed;
} Table;

/* NULL without memory. */
Table *table_new(uint64_t seed, Arena *arena);

/* One that has these values under the text keys of a plain shape. NULL without memory. */
Table *table_of_record(const Shape *shape, const Value *values, uint64_t seed, Arena *arena);

/* Makes room for this many items and entries in all. False without memory. */
bool table_reserve(Table *table, uint32_t items, uint32_t entries, Arena *arena);

Value table_get_any(const Table *table, Value key);

bool table_set_any(Table *table, Value key, Value value, Arena *arena);

/* `table[key]`, for a scalar key. */
static inline Value table_get(const Table *table, Value key) {
  bool is_item = key.type == VALUE_INTEGER && (uint64_t)key.as.integer - 1 < table->length;
  return is_item ? table->items[key.as.integer - 1] : table_get_any(table, key);
}

/* `table[key] = value`. False for a key that is not allowed, a hole, or lack of memory. */
static inline bool table_set(Table *table, Value key, Value value, Arena *arena) {
  if (key.type != VALUE_INTEGER || key.as.integer != (int64_t)table->length + 1 ||
      table->length == table->item_room || table->strays > 0 || value.type == VALUE_NIL)
    return table_set_any(table, key, value, arena);
  table->items[table->length++] = value;
  return true;
}

static inline Value value_table(const Table *table) {
  return (Value){.as.address = table, .type = VALUE_TABLE};
}

/* The table that a value is, if the lane may change it; otherwise NULL. */
static inline Table *own_table(Value value) {
  Table *table = value.type == VALUE_TABLE ? (Table *)value.as.address : NULL;
  return table != NULL && !table->is_shared ? table : NULL;
}

Value sequence_of_record(const Record *record);

/* The items 1 to `#table` as an array; lane_exit() for no table, or if `#` is not certain. */
static inline Value sequence_of(Value value) {
  const Table *table = value.as.address;
  if (value.type == VALUE_TABLE && table->strays == 0)
    return value_array(table->items, table->length, false);
  if (value.type == VALUE_RECORD)
    return sequence_of_record(value.as.record);
  return value.type == VALUE_ARRAY ? value : lane_exit();
}

#endif
