/* Numbers tuples of keys 0, 1, 2, ... in the order in which they are first seen. */
#ifndef WEIR_RELATION_KEY_TABLE_H
#define WEIR_RELATION_KEY_TABLE_H

#include "base/buffer.h"
#include "batch/batch.h"
#include "batch/references.h"
#include "batch/shape_set.h"

#define KEY_TABLE_ABSENT UINT32_MAX

typedef struct KeySlot KeySlot;

typedef struct KeyTable {
  uint32_t width; /* keys in a tuple; with none, every lane has the id 0 */
  uint32_t count; /* ids given so far */
  uint64_t seed;
  KeySlot *slots;
  size_t mask; /* the number of slots, less one */
  Buffer tuples;
  Arena arena;     /* the text and tables of the tuples */
  ShapeSet shapes; /* of those tables */
  Holder
      *holder; /* the owner sets this if keys may be opaque, so that no other gets their address */
} KeyTable;

/* An empty table with a fresh seed. It has allocated nothing. */
KeyTable key_table_new(uint32_t width);

/*
 * Sets `ids[i]` for the i-th selected lane, from the first `width` of `keys`, which compare as in
 * batch/compare.h. New tuples are copied. False without memory.
 */
bool key_table_add(KeyTable *table, const Key *keys, Selection selection, uint32_t *ids);

/* The same without adding: a tuple that is not there gets KEY_TABLE_ABSENT. */
void key_table_find(const KeyTable *table, const Key *keys, Selection selection, uint32_t *ids);

/* A key of a tuple as it was first seen, but null for nil. */
static inline Value key_table_get(const KeyTable *table, uint32_t id, uint32_t number) {
  return BUFFER_ITEMS(&table->tuples, Value)[(size_t)id * table->width + number];
}

/* The bytes that the table holds. */
size_t key_table_size(const KeyTable *table);

/* Leaves the table empty and fit for use. */
void key_table_free(KeyTable *table);

#endif
