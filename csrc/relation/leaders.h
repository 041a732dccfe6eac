/*
 * For top: which of a sorter's records are among the first so many of their group, so that most
 * lanes are turned away before they are packed. Zero it, then set `limit` and `prefix`.
 */
#ifndef WEIR_RELATION_LEADERS_H
#define WEIR_RELATION_LEADERS_H

#include "spill/sorter.h"

#define NO_RECORD SIZE_MAX

typedef struct Leaders {
  int64_t limit;
  size_t prefix; /* the bytes at the start of a key that only name its group */
  Buffer heaps;  /* one for each group, with its worst leader on top */
  Buffer pool;   /* of their elements */
  Buffer is_out; /* a byte for each record */
  size_t outs;   /* how many of those are set */
} Leaders;

void leaders_prefetch(const Leaders *leaders, const uint32_t *groups, uint32_t count);

/* Whether a record with this key would be a leader. Of equal keys, the earlier leads. */
bool leaders_admit(const Leaders *leaders, const Sorter *sorter, uint32_t group, Text key);

/*
 * Takes in the sorter's last record, which was admitted. `*ousted` is the number of the one that it
 * replaces, or NO_RECORD. False without memory.
 */
bool leaders_add(Leaders *leaders, const Sorter *sorter, uint32_t group, size_t *ousted);

/* Removes the records that were ousted. False without memory. */
bool leaders_prune(Leaders *leaders, Sorter *sorter);

size_t leaders_size(const Leaders *leaders);

/* Leaves no leaders, as for an empty sorter. */
void leaders_free(Leaders *leaders);

#endif
