/* The rows of a flow. Each is kept once, for as long as something holds it, and known by an id. */
#ifndef WEIR_FLOW_STORE_H
#define WEIR_FLOW_STORE_H

#include "base/buffer.h"
#include "base/index.h"
#include "base/slabs.h"
#include "batch/compare.h"
#include "batch/shape.h"

typedef uint32_t RowId;
enum { NO_ROW = 0, ROW_HOMES = 2 };

typedef struct StoredRow {
  Value value; /* what it points to is one piece, which never moves */
  uint32_t hash;
  union {
    uint32_t holders;
    RowId next_free;
  };
  uint32_t homes[ROW_HOMES]; /* for bags; see bag.c */
} StoredRow;

/* A zeroed Store is empty, and only lacks a seed. */
typedef struct Store {
  uint64_t seed;
  Buffer rows; /* StoredRow, by id less one */
  Slabs bodies;
  Index index;
  RowId first_free;
  Buffer shapes; /* those of the rows, each once */
  Index shape_index;
  size_t bytes;   /* roughly */
  bool is_doomed; /* store_free is coming, so rows need not be released one by one */
} Store;

/* A value on its way through a flow. It learns its hash and its id only if they are needed. */
typedef struct Item {
  Value value;
  RowId row;
  uint32_t hash; /* 0 until it is known */
} Item;

static inline StoredRow *store_row(const Store *store, RowId row) {
  return &BUFFER_ITEMS(&store->rows, StoredRow)[row - 1];
}

static inline Item store_item(const Store *store, RowId row) {
  const StoredRow *stored = store_row(store, row);
  return (Item){stored->value, row, stored->hash};
}

uint32_t store_hash(const Store *store, Item *item);

bool store_is_like(const Store *store, RowId row, const Item *item, Likeness likeness);

/* These two go through the rows that are like an item, and then give NO_ROW. */
static inline Probe store_probe(const Store *store, Item *item) {
  return index_probe(&store->index, store_hash(store, item));
}
RowId store_next_like(const Store *store, Probe *probe, const Item *item, Likeness likeness);

/* Sets `item->row`, if the item is stored. */
bool store_find(const Store *store, Item *item);

/* Holds the item's row, storing it if it is new, and sets `item->row`. False without memory. */
bool store_hold(Store *store, Item *item);

void store_release(Store *store, RowId row);

void store_free(Store *store);

#endif
