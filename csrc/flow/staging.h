/* The changes that a transaction has gathered, and has yet to apply. */
#ifndef WEIR_FLOW_STAGING_H
#define WEIR_FLOW_STAGING_H

#include "flow/inlet.h"

enum { MOST_WAITING = 4 };

/* An item that is not stored yet. Several wait, to be looked up together; see scouts.h. */
typedef struct Waiting {
  Item item;
  size_t change;
} Waiting;

typedef struct Staging {
  Flow *flow;
  Buffer changes;
  int64_t updates; /* how many of them there are; their functions have the numbers from 1 */
  Waiting waiting[MOST_WAITING];
  uint32_t waiting_count;
  Arena arena; /* for those */
} Staging;

/* Copies the value, and pins the inlet. False without memory. */
bool staging_add(Staging *staging, Node *inlet, Operation operation, Value value, int64_t count);

/* The same for one of many insertions, which is stored at once. */
bool staging_load(Staging *staging, Node *inlet, Item *item);

/* Appends the changes of one to another's. False without memory. */
bool staging_move(Staging *from, Staging *to);

/* Gives the changes to their inlets, in order, and is then empty. */
bool staging_apply(Staging *staging);

void staging_clear(Staging *staging);

/* For one that has been cleared, or whose flow has been freed. */
void staging_free(Staging *staging);

#endif
