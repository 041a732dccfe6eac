/* The changes that a transaction has gathered, and has yet to apply. */
#ifndef WEIR_FLOW_STAGING_H
#define WEIR_FLOW_STAGING_H

#include "flow/inlet.h"

typedef struct Staging {
  Flow *flow;
  Buffer changes;
  int64_t updates; /* how many of them there are; their functions have the numbers from 1 */
} Staging;

/* Stores the item, and pins the inlet. False without memory. */
bool staging_add(Staging *staging, Node *inlet, Operation operation, Item *item, int64_t count);

/* Appends the changes of one to another's. False without memory. */
bool staging_move(Staging *from, Staging *to);

/* Gives the changes to their inlets, in order, and is then empty. */
bool staging_apply(Staging *staging);

void staging_clear(Staging *staging);

#endif
