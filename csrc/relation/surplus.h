/*
 * The values that an aggregate has shed for want of memory. They are sorted on disk by group, and
 * within it as the aggregate needs them, so a group may have any number. A zeroed Surplus is empty.
 */
#ifndef WEIR_RELATION_SURPLUS_H
#define WEIR_RELATION_SURPLUS_H

#include "relation/packing.h"
#include "spill/external_sort.h"

enum { VALUES_FOR_A_STEP = 1 << 13 }; /* that are shed without a pause */

/* Where values go. It must last as long as they do. */
typedef struct Spillway {
  SpillFile *file;
  Packer *packer;
  size_t memory;       /* for sorting and merging them */
  size_t longest_list; /* in bytes */
  /* Replaces a value that refers to Lua by its content. It may be NULL if none does. */
  bool (*as_data)(void *owner, Value *value, Problem *problem);
  void *owner;
} Spillway;

typedef struct Surplus {
  const Spillway *way; /* the owner sets it before the first value */
  ExternalSort sort;
  Buffer key, item;
} Surplus;

/* For surplus_distinct. */
bool surplus_add_value(Surplus *surplus, uint32_t group, Value value, Problem *problem);

/* For surplus_quantile, which must also be told how many numbers there are, in any parts. */
bool surplus_add_number(Surplus *surplus, uint32_t group, Value number, Problem *problem);
bool surplus_add_count(Surplus *surplus, uint32_t group, int64_t count, Problem *problem);

/* For surplus_list. Those with equal sort keys, as empty ones are, keep their order. */
bool surplus_add_element(Surplus *surplus, uint32_t group, Text sort_key, Value value,
                         Problem *problem);

/* Writes out what has been added. It must be the last call before any of those below. */
bool surplus_flush(Surplus *surplus, Problem *problem);

/* The groups are asked for in their order, each once. Results stand on the arena. */

typedef struct Variety {
  int64_t count;         /* of different values */
  Value least, greatest; /* each as first added; null if there is none */
} Variety;

bool surplus_distinct(Surplus *surplus, uint32_t group, Arena *arena, Variety *variety,
                      Problem *problem);

bool surplus_quantile(Surplus *surplus, uint32_t group, double fraction, Value *quantile,
                      Problem *problem);

bool surplus_list(Surplus *surplus, uint32_t group, Arena *arena, Value *list, Problem *problem);

void surplus_free(Surplus *surplus);

#endif
