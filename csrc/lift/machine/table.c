#include "lift/machine/table.h"

#include <assert.h>
#include <math.h>

#include "batch/compare.h"
#include "batch/shape.h"

enum { FIRST_ITEMS = 8, FIRST_ENTRIES = 4, FEW_ENTRIES = 8 };

Table *table_new(uint64_t seed, Arena *arena) {
  Table *table = ARENA_NEW(arena, Table, 1);
  if (table != NULL)
    *table = (Table){.seed = seed};
  return table;
}

Table *table_of_record(const Shape *shape, const Value *values, uint64_t seed, Arena *arena) {
  Table *table = arena_alloc(arena, sizeof(Table) + sizeof(Record) + shape->count * sizeof(Value));
  if (table == NULL)
    return NULL;
  Record *record = (Record *)(table + 1);
  record->shape = shape;
  for (uint32_t i = 0; i < shape->count; i++)
    record->cells[i] = values[i];
  *table = (Table){record, .seed = seed};
  return table;
}

static bool is_same_key(Value a, Value b) {
  if (a.type == VALUE_TEXT)
    return b.type == VALUE_TEXT && text_equal(value_as_text(a), value_as_text(b));
  return a.type == b.type && value_equal(a, b);
}

/* The bucket that has the key, or else the free one where it belongs. */
static uint32_t *find_bucket(const Table *table, Value key) {
  uint32_t mask = 2 * table->entry_room - 1, at = (uint32_t)value_hash(key, table->seed) & mask;
  while (table->buckets[at] != 0 && !is_same_key(table->entries[table->buckets[at] - 1].key, key))
    at = (at + 1) & mask;
  return &table->buckets[at];
}

static TableEntry *find_entry(const Table *table, Value key) {
  if (table->buckets != NULL) {
    uint32_t number = *find_bucket(table, key);
    return number == 0 ? NULL : &table->entries[number - 1];
  }
  for (uint32_t i = 0; i < table->count; i++) {
    if (is_same_key(table->entries[i].key, key))
      return &table->entries[i];
  }
  return NULL;
}

static void *moved(const void *old, size_t used, size_t size, Arena *arena) {
  void *fresh = arena_alloc(arena, size);
  return fresh != NULL && old != NULL ? memcpy(fresh, old, used) : fresh;
}

static bool reserve_items(Table *table, uint32_t count, Arena *arena) {
  uint32_t room = table->item_room == 0 ? FIRST_ITEMS : 2 * table->item_room;
  room = room < count ? count : room;
  Value *items = moved(table->items, table->length * sizeof *items, room * sizeof *items, arena);
  if (items == NULL)
    return false;
  table->items = items;
  table->item_room = room;
  return true;
}

static bool reserve_entries(Table *table, uint32_t count, Arena *arena) {
  uint32_t room = FIRST_ENTRIES;
  while (room < count)
    room *= 2;
  TableEntry *entries =
      moved(table->entries, table->count * sizeof *entries, room * sizeof *entries, arena);
  uint32_t *buckets = room > FEW_ENTRIES ? ARENA_NEW(arena, uint32_t, 2 * room) : NULL;
  if (entries == NULL || (room > FEW_ENTRIES && buckets == NULL))
    return false;
  table->entries = entries;
  table->entry_room = room;
  table->buckets = buckets == NULL ? NULL : memset(buckets, 0, 2 * room * sizeof *buckets);
  for (uint32_t i = 0; buckets != NULL && i < table->count; i++)
    *find_bucket(table, entries[i].key) = i + 1;
  return true;
}

bool table_reserve(Table *table, uint32_t items, uint32_t entries, Arena *arena) {
  return (items <= table->item_room || reserve_items(table, items, arena)) &&
         (entries <= table->entry_room || reserve_entries(table, entries, arena));
}

Value table_get_any(const Table *table, Value key) {
  key = value_as_key(key);
  if (key.type == VALUE_INTEGER && (uint64_t)key.as.integer - 1 < table->length)
    return table->items[key.as.integer - 1];
  if (table->record != NULL)
    return key.type == VALUE_TEXT ? value_get(value_record(table->record), key) : value_nil();
  const TableEntry *entry = find_entry(table, key);
  return entry == NULL ? value_nil() : entry->value;
}

/* Strays that then follow the last item become items too. */
static bool append(Table *table, Value value, Arena *arena) {
  while (value.type != VALUE_NIL) {
    if (!table_reserve(table, table->length + 1, 0, arena))
      return false;
    table->items[table->length++] = value;
    TableEntry *next =
        table->strays > 0 ? find_entry(table, value_integer((int64_t)table->length + 1)) : NULL;
    value = next == NULL ? value_nil() : next->value;
    if (value.type != VALUE_NIL) {
      next->value = value_nil();
      table->strays--;
    }
  }
  return true;
}

static bool set_entry(Table *table, Value key, Value value, Arena *arena) {
  TableEntry *entry = find_entry(table, key);
  if (entry == NULL && value.type == VALUE_NIL)
    return true;
  if (entry == NULL) {
    if (!table_reserve(table, 0, table->count + 1, arena))
      return false;
    assert(table->entries != NULL);
    entry = &table->entries[table->count++];
    *entry = (TableEntry){key, value_nil()};
    if (table->buckets != NULL)
      *find_bucket(table, key) = table->count;
  }
  if (key.type == VALUE_INTEGER && key.as.integer > 0)
    table->strays += (uint32_t)(value.type != VALUE_NIL) - (entry->value.type != VALUE_NIL);
  entry->value = value;
  return true;
}

static bool make_entries(Table *table, Arena *arena) {
  const Record *record = table->record;
  table->record = NULL;
  for (uint32_t i = 0; i < record->shape->count; i++) {
    if (!set_entry(table, record->shape->fields[i].key, record->cells[i], arena))
      return false;
  }
  return true;
}

bool table_set_any(Table *table, Value key, Value value, Arena *arena) {
  key = value_as_key(key);
  if (table->record != NULL && !make_entries(table, arena))
    return false;
  if (key.type == VALUE_NIL || key.type > VALUE_TEXT ||
      (key.type == VALUE_FLOAT && isnan(key.as.real)))
    return false;
  if (key.type != VALUE_INTEGER || (uint64_t)key.as.integer - 1 > table->length)
    return set_entry(table, key, value, arena);
  if (key.as.integer > table->length)
    return append(table, value, arena);
  if (value.type == VALUE_NIL && key.as.integer < table->length)
    return false;
  table->items[key.as.integer - 1] = value;
  table->length -= value.type == VALUE_NIL;
  return true;
}

/* A record's keys 1, 2, ... are its first, if it is a row without a header. */
Value sequence_of_record(const Record *record) {
  uint32_t length = 0;
  for (uint32_t i = 0; i < record->shape->count; i++) {
    Value key = record->shape->fields[i].key;
    if (key.type != VALUE_INTEGER || record->cells[i].type == VALUE_NIL)
      continue;
    if (i != length++ || key.as.integer != length)
      return lane_exit();
  }
  return value_array(record->cells, length, false);
}
