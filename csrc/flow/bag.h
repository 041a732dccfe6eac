/*
 * Rows with counts, in numbered groups: all the state of a flow is in bags. A bag logs the count
 * that each entry had before it changed. That log is both the news for the next stage and the way
 * back: an entry stays, even with a count of 0, until the transaction is over, so undoing one needs
 * no memory. Inside `iterate` a transaction has several *steps*, and elsewhere one.
 */
#ifndef WEIR_FLOW_BAG_H
#define WEIR_FLOW_BAG_H

#include "base/problem.h"
#include "flow/store.h"

typedef uint32_t EntryId;
enum { NO_ENTRY = 0 };

typedef struct Entry {
  int64_t count;
  RowId row;       /* NO_ROW in a free entry */
  uint32_t group;  /* or in a free entry, the next */
  uint32_t change; /* its latest place in the log, from 1; or 0 */
  bool is_new;     /* its latest change began at 0; this saves a look at the log */
  bool is_at_home; /* its row has its id, and the index does not */
} Entry;

typedef struct Change {
  int64_t before;
  EntryId entry;
  bool is_doubted; /* it was given a delta of 0 or less; see iterate.c */
} Change;

/* A row of a listing. */
typedef struct Counted {
  RowId row;
  int64_t count;
} Counted;

/* A Bag that is zeroed but for its first five fields is empty. */
typedef struct Bag {
  Store *store;
  Likeness likeness;           /* rows that are this alike share the entry of the first */
  bool has_row_in_many_groups; /* otherwise bag_find needs no group */
  size_t payload_size;         /* each entry has this many bytes for the owner, zeroed at first */
  bool is_inlets;              /* it holds an inlet's rows */
  Buffer entries, payloads, log;
  size_t count; /* of entries */
  Index index;
  EntryId first_free;
  uint32_t step;     /* where the changes of this step start in the log */
  int64_t overdrawn; /* entries whose counts this transaction has taken below 0 */
} Bag;

/* Ids go from 1 to this, and some may be free. */
static inline EntryId bag_last_id(const Bag *bag) {
  return (EntryId)BUFFER_COUNT(&bag->entries, Entry);
}

static inline Entry *bag_entry(const Bag *bag, EntryId id) {
  return &BUFFER_ITEMS(&bag->entries, Entry)[id - 1];
}

static inline void *bag_payload(const Bag *bag, EntryId id) {
  return bag->payloads.bytes + (id - 1) * bag->payload_size;
}

static inline Item bag_item(const Bag *bag, EntryId id) {
  return store_item(bag->store, bag_entry(bag, id)->row);
}

static inline int64_t bag_count(const Bag *bag, EntryId id) {
  return id == NO_ENTRY ? 0 : bag_entry(bag, id)->count;
}

static inline uint32_t bag_log_length(const Bag *bag) {
  return (uint32_t)BUFFER_COUNT(&bag->log, Change);
}

static inline Change bag_logged(const Bag *bag, uint32_t place) {
  return BUFFER_ITEMS(&bag->log, Change)[place];
}

static inline bool bag_has_changed(const Bag *bag, EntryId id) {
  return id != NO_ENTRY && bag_entry(bag, id)->change > bag->step;
}

/* What became of an entry, or of NO_ENTRY, in this step. */
static inline Change bag_change(const Bag *bag, EntryId id) {
  return bag_has_changed(bag, id) ? bag_logged(bag, bag_entry(bag, id)->change - 1)
                                  : (Change){bag_count(bag, id), id, false};
}

static inline void bag_end_step(Bag *bag) {
  bag->step = bag_log_length(bag);
}

/* The entry at this place in the log, if bag_sweep would remove it; each is given once. */
static inline EntryId bag_doomed(const Bag *bag, uint32_t place) {
  EntryId id = bag_logged(bag, place).entry;
  return bag_entry(bag, id)->change == place + 1 && bag_count(bag, id) == 0 ? id : NO_ENTRY;
}

/* Leads to the entries that may be equal to an item, unless the bag wants identical rows. */
Probe bag_probe(const Bag *bag, uint32_t group, Item *item);

/* Starts to fetch what bag_find will need, as far as that takes no wait. */
void bag_prefetch(const Bag *bag, Item *item);

/* The item's own entry, or NO_ENTRY. */
EntryId bag_find(const Bag *bag, uint32_t group, Item *item);

/* Adds to the count of an entry. */
bool bag_adjust(Bag *bag, EntryId id, int64_t delta, Problem *problem);

/* A new entry, for an item that has none; or NO_ENTRY. */
EntryId bag_insert(Bag *bag, uint32_t group, Item *item, int64_t count, Problem *problem);

/* Whichever of those two applies. */
EntryId bag_add(Bag *bag, uint32_t group, Item *item, int64_t delta, Problem *problem);

/* Puts every count back as it was before the transaction. */
void bag_undo(Bag *bag);

/* Ends the transaction, and removes the entries that are left with a count of 0. */
void bag_sweep(Bag *bag);

/* Leaves the bag empty and fit for use. */
void bag_free(Bag *bag);

/* Keeps a buffer for the next transaction, unless a large one made it grow. */
static inline void buffer_recycle(Buffer *buffer) {
  if (buffer->capacity > (size_t)1 << 18)
    buffer_free(buffer);
  buffer_clear(buffer);
}

#endif
