/*
 * A hash table from hashes to ids. The owner keeps the entries, numbers them and compares them:
 *
 *   for (Probe probe = index_probe(index, hash); index_next(index, &probe);)
 *     if (entry probe.id is the one) ...
 *
 * Open addressing with linear probing, at most half full. A zeroed Index is empty.
 */
#ifndef WEIR_BASE_INDEX_H
#define WEIR_BASE_INDEX_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define INDEX_MAX_ID (UINT32_MAX - 1)

typedef struct IndexSlot {
  uint32_t hash;
  uint32_t id_plus_one; /* 0 in a free slot */
} IndexSlot;

typedef struct Index {
  IndexSlot *slots;
  size_t mask; /* the number of slots, less one */
  size_t count;
} Index;

typedef struct Probe {
  size_t at;
  uint32_t hash;
  uint32_t id;
} Probe;

static inline Probe index_probe(const Index *index, uint64_t hash) {
  return (Probe){.at = (uint32_t)hash & index->mask, .hash = (uint32_t)hash};
}

static inline void index_prefetch(const Index *index, Probe probe) {
  if (index->slots != NULL)
    __builtin_prefetch(&index->slots[probe.at]);
}

/* Moves to the next id filed under the probe's hash. */
static inline bool index_next(const Index *index, Probe *probe) {
  while (index->slots != NULL && index->slots[probe->at].id_plus_one != 0) {
    IndexSlot slot = index->slots[probe->at];
    probe->at = (probe->at + 1) & index->mask;
    if (slot.hash == probe->hash) {
      probe->id = slot.id_plus_one - 1;
      return true;
    }
  }
  return false;
}

/* False when memory ran out. Never fails while the index holds fewer ids than it once did. */
bool index_insert(Index *index, uint64_t hash, uint32_t id);

/* The id must be filed under this hash. */
void index_remove(Index *index, uint64_t hash, uint32_t id);

/* The bytes that the index holds. */
size_t index_size(const Index *index);

/* Leaves the index empty and fit for use. */
void index_free(Index *index);

#endif
