/*
 * In a large flow, a change spends most of its time waiting for memory: from a slot to an entry, to
 * its row, and on to the partner in a join. But where those ways begin is known from the item. So
 * *scouts* go them first, all abreast, and fetch what they pass. They change nothing.
 */
#ifndef WEIR_FLOW_SCOUTS_H
#define WEIR_FLOW_SCOUTS_H

#include "flow/flow.h"

/* What a scout has asked for, and will read at its next step. */
typedef enum ScoutGoal { GOAL_ROW_SLOT, GOAL_KEY_SLOT, GOAL_ENTRY, GOAL_ROW } ScoutGoal;

typedef struct Scout {
  ScoutGoal goal;
  uint32_t number;  /* a hash, or an id */
  const Bag *bag;   /* of the slot or the entry; for a row, one that may hold it, or NULL */
  const Bag *leads; /* in which the entry's payload names the next, or NULL */
} Scout;

enum { MOST_SCOUTS = 128 };

typedef struct Scouts {
  const Store *store;
  uint32_t count;
  Scout list[MOST_SCOUTS];
} Scouts;

/* Sends them after an item that is about to go into an inlet, or after a key of that. */
void scouts_send(Scouts *scouts, const Node *inlet, Item *item, bool is_key);

/* Lets them all go to the end of their ways. */
void scouts_run(Scouts *scouts);

#endif
