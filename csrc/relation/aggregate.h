/* One aggregate of a stream, worked out for many groups at once. Groups are numbered from 0. */
#ifndef WEIR_RELATION_AGGREGATE_H
#define WEIR_RELATION_AGGREGATE_H

#include "relation/aggregate_kind.h"
#include "relation/key_table.h"
#include "relation/ordering.h"
#include "relation/surplus.h"

/* The state of a group that holds every value. It starts small, since there may be millions. */
typedef struct List {
  Value *items;
  uint32_t count, capacity;
} List;

typedef struct Aggregate {
  AggregateForm form;
  bool untyped;    /* its results are cells of an untyped column */
  Untyped ordered; /* what min and max have seen of such cells */
  unsigned types;  /* a bit for the ValueType of each value that they have held */
  uint32_t groups;
  Buffer states;      /* one for each group, of a type that depends on the kind */
  size_t outside;     /* the bytes that states have allocated for themselves */
  Arena arena;        /* the text and tables that states hold */
  size_t live;        /* the arena's size when it last held nothing else */
  Holder *holder;     /* of the opaque values in them */
  KeyTable seen;      /* for count_distinct: each value, after its group if there can be several */
  Ordering *ordering; /* of a list that has one; the owner sets it */
  Buffer sort_key;
  Surplus surplus;
  struct {
    uint32_t group, value;
  } shed; /* how far the shedding has come */
} Aggregate;

/* The lanes to add: the i-th of the selection belongs to the group `ids[i]`. */
typedef struct Members {
  Selection selection;
  const uint32_t *ids;
} Members;

/* An aggregate with no groups yet. Unless it is `grouped`, it may only ever have one. */
Aggregate aggregate_new(AggregateForm form, bool grouped, Holder *holder);

/* Adds empty groups until there are this many. False without memory. */
bool aggregate_grow(Aggregate *aggregate, uint32_t groups);

/*
 * Adds the members' cells of its selectors' keys; a count without any counts every member.
 * Returns how many it added. If that is not all, the next is to blame for the problem.
 */
uint32_t aggregate_add(Aggregate *aggregate, const Key *keys, Members members, Problem *problem);

/*
 * For lanes that are added elsewhere, later: does those checks of aggregate_add that need no group,
 * takes note of what it would, and returns the same.
 */
uint32_t aggregate_screen(Aggregate *aggregate, const Key *keys, Selection lanes, Problem *problem);

/* Whether this cell, and any others with this answer, can be added to any group without fail. */
static inline bool aggregate_accepts(const Aggregate *aggregate, Value cell) {
  enum { NUMBERS = 1 << VALUE_INTEGER | 1 << VALUE_FLOAT, TEXTS = 1 << VALUE_TEXT };
  if (value_is_missing(cell))
    return true;
  if (AGGREGATES[aggregate->form.kind].wants_numbers)
    return value_is_number(cell);
  if (AGGREGATES[aggregate->form.kind].summary != SUMMARY_EXTREME)
    return true;
  return cell.type == VALUE_TEXT
             ? aggregate->types == TEXTS
             : value_is_number(cell) && aggregate->types != 0 && (aggregate->types & ~NUMBERS) == 0;
}

/* The value that each group of a fold holds; nil at first. A scalar may be changed in place. */
static inline Value *aggregate_held(const Aggregate *aggregate) {
  return BUFFER_ITEMS(&aggregate->states, Value);
}

/* Lets a group that holds one value, as a fold's does, hold another. False without memory. */
bool aggregate_replace(Aggregate *aggregate, uint32_t group, Value value);

/* A group's count, Total, Moments, value or List; and for such a list, a copy of one more value. */
void *aggregate_state(const Aggregate *aggregate, uint32_t group);
bool aggregate_append(Aggregate *aggregate, List *list, Value value, Problem *problem);

/*
 * The result stands on the aggregate and the arena. A sum may not fit. Threads may ask for
 * different groups at once, unless it has shed values: then all must be shed, and groups asked for
 * in order.
 */
bool aggregate_result(Aggregate *aggregate, uint32_t group, Arena *arena, Value *result,
                      Problem *problem);

/* The bytes that the aggregate holds. */
size_t aggregate_size(const Aggregate *aggregate);

void aggregate_free(Aggregate *aggregate);

/* aggregate_shed.c */

/* Those of its bytes that are values of a list, a quantile or count_distinct. */
size_t aggregate_sheddable(const Aggregate *aggregate);

/* Moves some of them to disk. It is to be called until none is left, before any more are added. */
bool aggregate_shed(Aggregate *aggregate, const Spillway *way, Problem *problem);

bool aggregate_result_of_surplus(Aggregate *aggregate, uint32_t group, Arena *arena, Value *result,
                                 Problem *problem);

#endif
