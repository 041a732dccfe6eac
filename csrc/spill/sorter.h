/*
 * A stable sort of records by the bytes of their keys, in memory. It works in short steps, and the
 * first records are ready before the last are sorted. A zeroed Sorter is empty.
 */
#ifndef WEIR_SPILL_SORTER_H
#define WEIR_SPILL_SORTER_H

#include <stdint.h>

#include "base/buffer.h"
#include "spill/record.h"

typedef struct SortEntry {
  uint64_t word; /* eight bytes of the key */
  size_t offset;
} SortEntry;

typedef struct Sorter {
  Buffer records;
  Buffer entries;
  /* while it sorts */
  Buffer spare;
  Buffer ranges; /* of entries that are still out of order, the first last */
} Sorter;

static inline size_t sorter_count(const Sorter *sorter) {
  return BUFFER_COUNT(&sorter->entries, SortEntry);
}

/* The bytes that the records take to hold and to sort. */
static inline size_t sorter_size(const Sorter *sorter) {
  return sorter->records.length + 2 * sorter->entries.length;
}

static inline const char *sorter_record(const Sorter *sorter, size_t rank) {
  return sorter->records.bytes + BUFFER_ITEMS(&sorter->entries, const SortEntry)[rank].offset;
}

/* These are false without memory. Nothing is added between a start and a clear. */
bool sorter_add(Sorter *sorter, Text key, Text item);
bool sorter_adopt(Sorter *sorter, Buffer *records); /* an empty sorter takes the buffer over */
bool sorter_start(Sorter *sorter);
bool sorter_step(Sorter *sorter);

/* Before the start: removes each record whose byte in `is_out` is set. */
void sorter_remove(Sorter *sorter, const char *is_out);

/* After the start: how many records are in their final place. */
size_t sorter_ready(const Sorter *sorter);

void sorter_clear(Sorter *sorter);

/* Leaves the sorter empty and fit for use. */
void sorter_free(Sorter *sorter);

#endif
