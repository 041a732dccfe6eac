/* What sort_by, top, bottom and a list order by: it checks keys, and makes their bytes. */
#ifndef WEIR_RELATION_ORDERING_H
#define WEIR_RELATION_ORDERING_H

#include "base/buffer.h"
#include "relation/untyped.h"

typedef struct OrderedKey {
  bool descending;
  Value field;  /* its selector, for messages; or nil */
  Value sample; /* has the type of the last cell that was not null */
  Untyped untyped;
} OrderedKey;

typedef struct Ordering {
  OrderedKey *keys;
  uint32_t count;
} Ordering;

/* `descending` has a bit for each key. False without memory. */
bool ordering_open(Ordering *ordering, uint32_t count, uint64_t descending, Arena *arena);

/*
 * Takes note of a batch's keys. Returns how many lanes can be ordered with those before; if that is
 * not all, the next is to blame for the problem.
 */
uint32_t ordering_check(Ordering *ordering, const Key *keys, Selection lanes, Problem *problem);

/* Appends a lane's key, and leaves failure to the buffer's flag. */
void ordering_append_key(const Ordering *ordering, const Key *keys, Lane lane, Buffer *key);

/* After the last batch. Refuses untyped text that looks like numbers. */
bool ordering_finish(const Ordering *ordering, Problem *problem);

#endif
