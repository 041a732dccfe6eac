/* Numbers tuples of keys 0, 1, 2, ... in the order in which they are first seen. */
#ifndef WEIR_RELATION_KEY_TABLE_H
#define WEIR_RELATION_KEY_TABLE_H

#include "base/buffer.h"
#include "batch/batch.h"
#include "batch/references.h"
#include "batch/shape_set.h"

#define KEY_TABLE_ABSENT UINT32_MAX

/* What a lane is looked for by. Only `hash` is for others to read; it has KEY_HASH_BITS bits. */
typedef struct KeyProbe {
  uint64_t word;
  uint32_t kind, hash;
} KeyProbe;

enum { KEY_HASH_BITS = 31 };

typedef struct KeySlot KeySlot;

typedef struct KeyTable {
  uint32_t width; /* keys in a tuple; with none, every lane has the id 0 */
  uint32_t count; /* ids given so far */
  uint64_t seed;
  KeySlot *slots;
  size_t mask;     /* the number of slots, less one */
  Buffer tuples;   /* packed */
  Buffer starts;   /* size_t: where each tuple is */
  Arena arena;     /* the tables among the keys */
  ShapeSet shapes; /* of those tables */
  Holder *holder;  /* the owner sets it if keys may be opaque, so no other gets their address */
  bool packs_rows; /* the owner may set it if it reads no tuple back: rows then take less room */
} KeyTable;

/* An empty table with a fresh seed. It has allocated nothing. */
KeyTable key_table_new(uint32_t width);

/*
 * Sets `probes[i]` for the i-th selected lane, from the first `width` of `keys`, which compare as
 * in batch/compare.h. It reads only what never changes, so any thread may do it at any time.
 */
void key_table_hash(const KeyTable *table, const Key *keys, Selection selection, KeyProbe *probes);

/* Returns `probes` if they have been made already, and else makes them in `room`. */
static inline const KeyProbe *key_table_probes(const KeyTable *table, const Key *keys,
                                               Selection selection, const KeyProbe *probes,
                                               KeyProbe *room) {
  if (probes != NULL)
    return probes;
  key_table_hash(table, keys, selection, room);
  return room;
}

/*
 * Sets `ids[i]` for the i-th selected lane. New tuples are copied. `probes` may be NULL, if they
 * have not been made yet. False without memory.
 */
bool key_table_add(KeyTable *table, const Key *keys, Selection selection, const KeyProbe *probes,
                   uint32_t *ids);

/* The same without adding: a tuple that is not there gets KEY_TABLE_ABSENT. */
void key_table_find(const KeyTable *table, const Key *keys, Selection selection,
                    const KeyProbe *probes, uint32_t *ids);

/*
 * Sets a lane of `width` columns to a tuple as it was first seen, but with null for nil. Its text
 * lasts until more is added.
 */
void key_table_get(const KeyTable *table, uint32_t id, Column *const *columns, Lane lane);

/* The same for a table of one key. */
Value key_table_only(const KeyTable *table, uint32_t id);

/* The bytes that the table holds. */
size_t key_table_size(const KeyTable *table);

/* Leaves the table empty and fit for use, with the same seed. */
void key_table_free(KeyTable *table);

#endif
