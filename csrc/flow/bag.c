#include "flow/bag.h"

#include "base/hash.h"

/*
 * Identical rows are known by their id. Rows that came together have neighbouring ids, and are
 * given neighbouring slots, so that a large load does not miss the cache for each.
 */
static uint64_t hash_entry(const Bag *bag, uint32_t group, const Item *item) {
  enum { NEIGHBOURS = 8 };
  uint64_t salt = bag->has_row_in_many_groups ? (uint64_t)group << 32 : 0;
  if (bag->likeness != LIKENESS_IDENTICAL)
    return hash_word(salt | item->hash, bag->store->seed);
  return hash_word(salt | item->row / NEIGHBOURS, bag->store->seed) * NEIGHBOURS +
         item->row % NEIGHBOURS;
}

/*
 * Most rows are in an inlet, and in at most one other bag that wants identical rows. So a row has a
 * *home* for the id of each such entry, and only the bags that come later need their index.
 */
static EntryId *home_of(const Bag *bag, RowId row) {
  return bag->likeness == LIKENESS_IDENTICAL && !bag->has_row_in_many_groups
             ? &store_row(bag->store, row)->homes[bag->is_inlets]
             : NULL;
}

/* It may be another bag's. */
static EntryId guess_entry(const Bag *bag, RowId row) {
  const EntryId *home = home_of(bag, row);
  return home != NULL && *home <= bag_last_id(bag) ? *home : NO_ENTRY;
}

Probe bag_probe(const Bag *bag, uint32_t group, Item *item) {
  store_hash(bag->store, item);
  return index_probe(&bag->index, hash_entry(bag, group, item));
}

void bag_prefetch(const Bag *bag, Item *item) {
  if (item->row == NO_ROW)
    index_prefetch(&bag->store->index, store_probe(bag->store, item));
  if (item->row == NO_ROW && bag->likeness == LIKENESS_IDENTICAL)
    return;
  EntryId guess = guess_entry(bag, item->row);
  if (guess != NO_ENTRY) {
    __builtin_prefetch(bag_entry(bag, guess));
    if (bag->payload_size > 0)
      __builtin_prefetch(bag_payload(bag, guess));
  }
  if (bag->index.count > 0)
    index_prefetch(&bag->index, bag_probe(bag, 0, item));
}

EntryId bag_find(const Bag *bag, uint32_t group, Item *item) {
  if (bag->likeness == LIKENESS_IDENTICAL && !store_find(bag->store, item))
    return NO_ENTRY;
  EntryId guess = guess_entry(bag, item->row);
  if (guess != NO_ENTRY && bag_entry(bag, guess)->row == item->row)
    return guess;
  if (bag->index.count == 0)
    return NO_ENTRY;
  for (Probe probe = bag_probe(bag, group, item); index_next(&bag->index, &probe);) {
    const Entry *entry = bag_entry(bag, probe.id);
    if ((entry->group == group || !bag->has_row_in_many_groups) &&
        store_is_like(bag->store, entry->row, item, bag->likeness))
      return probe.id;
  }
  return NO_ENTRY;
}

static bool reserve_change(Bag *bag) {
  return bag_log_length(bag) < UINT32_MAX && buffer_reserve(&bag->log, sizeof(Change)) != NULL;
}

bool bag_adjust(Bag *bag, EntryId id, int64_t delta, Problem *problem) {
  Entry *entry = bag_entry(bag, id);
  int64_t count = 0;
  if (__builtin_add_overflow(entry->count, delta, &count))
    return problem_set(problem, PROBLEM_OVERFLOW, "a count does not fit in a 64-bit integer");
  if (!bag_has_changed(bag, id)) {
    if (!reserve_change(bag))
      return problem_no_memory(problem);
    buffer_append(&bag->log, &(Change){entry->count, id, false}, sizeof(Change));
    entry->change = bag_log_length(bag);
    entry->is_new = entry->count == 0;
  }
  BUFFER_ITEMS(&bag->log, Change)[entry->change - 1].is_doubted |= delta <= 0;
  bag->overdrawn += (count < 0) - (entry->count < 0);
  entry->count = count;
  return true;
}

static bool provide_free_entry(Bag *bag) {
  if (bag->first_free == NO_ENTRY && bag_last_id(bag) < INDEX_MAX_ID &&
      (bag->payload_size == 0 || buffer_reserve(&bag->payloads, bag->payload_size) != NULL) &&
      buffer_append(&bag->entries, &(Entry){0}, sizeof(Entry))) {
    bag->payloads.length += bag->payload_size;
    bag->first_free = bag_last_id(bag);
  }
  return bag->first_free != NO_ENTRY;
}

static bool file_free_entry(Bag *bag, uint32_t group, Item *item, bool *is_at_home) {
  if (!store_hold(bag->store, item))
    return false;
  EntryId *home = home_of(bag, item->row);
  *is_at_home = home != NULL && *home == NO_ENTRY;
  if (*is_at_home)
    *home = bag->first_free;
  if (*is_at_home || index_insert(&bag->index, hash_entry(bag, group, item), bag->first_free))
    return true;
  store_release(bag->store, item->row);
  return false;
}

EntryId bag_insert(Bag *bag, uint32_t group, Item *item, int64_t count, Problem *problem) {
  bool is_at_home;
  if (!reserve_change(bag) || !provide_free_entry(bag) ||
      !file_free_entry(bag, group, item, &is_at_home))
    return problem_no_memory(problem);
  EntryId id = bag->first_free;
  bag->first_free = bag_entry(bag, id)->group;
  *bag_entry(bag, id) = (Entry){.row = item->row, .group = group, .is_at_home = is_at_home};
  bag->count++;
  if (bag->payload_size > 0)
    memset(bag_payload(bag, id), 0, bag->payload_size);
  bag_adjust(bag, id, count, problem);
  return id;
}

EntryId bag_add(Bag *bag, uint32_t group, Item *item, int64_t delta, Problem *problem) {
  EntryId id = bag_find(bag, group, item);
  if (id == NO_ENTRY)
    return bag_insert(bag, group, item, delta, problem);
  return bag_adjust(bag, id, delta, problem) ? id : NO_ENTRY;
}

void bag_undo(Bag *bag) {
  for (uint32_t place = bag_log_length(bag); place-- > 0;)
    bag_entry(bag, bag_logged(bag, place).entry)->count = bag_logged(bag, place).before;
}

static void release_row(const Bag *bag, const Entry *entry) {
  if (entry->is_at_home)
    store_row(bag->store, entry->row)->homes[bag->is_inlets] = NO_ENTRY;
  store_release(bag->store, entry->row);
}

static void remove_entry(Bag *bag, EntryId id) {
  Entry *entry = bag_entry(bag, id);
  Item item = bag_item(bag, id);
  if (!entry->is_at_home)
    index_remove(&bag->index, hash_entry(bag, entry->group, &item), id);
  release_row(bag, entry);
  bag->count--;
  *entry = (Entry){.group = bag->first_free};
  bag->first_free = id;
}

void bag_sweep(Bag *bag) {
  enum { ENTRIES_WORTH_KEEPING = 64 };
  if (bag->log.length == 0)
    return;
  for (uint32_t place = 0; place < bag_log_length(bag); place++) {
    EntryId id = bag_logged(bag, place).entry;
    if (bag_doomed(bag, place) != NO_ENTRY)
      remove_entry(bag, id);
    else if (bag_entry(bag, id)->change == place + 1)
      bag_entry(bag, id)->change = 0;
  }
  buffer_recycle(&bag->log);
  bag->overdrawn = 0;
  bag->step = 0;
  if (bag->count == 0 && bag_last_id(bag) > ENTRIES_WORTH_KEEPING)
    bag_free(bag);
}

void bag_free(Bag *bag) {
  for (EntryId id = 1; !bag->store->is_doomed && id <= bag_last_id(bag); id++) {
    if (bag_entry(bag, id)->row != NO_ROW)
      release_row(bag, bag_entry(bag, id));
  }
  buffer_free(&bag->entries);
  buffer_free(&bag->payloads);
  buffer_free(&bag->log);
  index_free(&bag->index);
  bag->first_free = NO_ENTRY;
  bag->count = 0;
  bag->overdrawn = 0;
  bag->step = 0;
}
