/*
 * What sort_by, top and bottom order by. A record's key is the number of its group, if there are
 * groups, and then its ordered keys. A batch has the groups' keys first.
 */
#ifndef WEIR_RELATION_ORDERING_H
#define WEIR_RELATION_ORDERING_H

#include "relation/key_table.h"
#include "relation/untyped.h"

typedef struct OrderedKey {
  bool descending;
  Value field;  /* its selector, for messages; or nil */
  Value sample; /* has the type of the last cell that was not null */
  Untyped untyped;
} OrderedKey;

typedef struct Ordering {
  KeyTable groups;
  OrderedKey *keys;
  uint32_t count;
  uint32_t ids[BATCH_LANES]; /* the group of each lane that was last checked */
} Ordering;

/*
 * Takes note of a batch's keys. Returns how many lanes can be ordered with those before; if that is
 * not all, the next is to blame for the problem.
 */
uint32_t ordering_check(Ordering *ordering, const Batch *batch, Problem *problem);

/* Sets `key` for the i-th selected lane of the batch last checked. False without memory. */
bool ordering_key(const Ordering *ordering, const Batch *batch, uint32_t i, Buffer *key);

/* The group that a key belongs to. */
uint32_t ordering_group(const Ordering *ordering, Text key);

/* After the last batch. Refuses untyped text that looks like numbers. */
bool ordering_finish(const Ordering *ordering, Problem *problem);

#endif
