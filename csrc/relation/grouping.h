/* group_by: the groups of a stream in first-seen order, and their aggregates. */
#ifndef WEIR_RELATION_GROUPING_H
#define WEIR_RELATION_GROUPING_H

#include "relation/aggregate.h"

/* An aggregate, and where its cells come from. */
typedef struct Measure {
  Aggregate aggregate;
  uint32_t key; /* the number in a batch of its first selector's key */
  Value field;  /* that selector, for messages, if that is a name or an index; or else nil */
} Measure;

/* The first keys of a batch, as many as `groups` is wide, say which group a lane belongs to. */
typedef struct Grouping {
  KeyTable groups; /* with no keys there is one group, even of nothing, and this is not used */
  Measure *measures;
  uint32_t measure_count;
  Field *fields; /* of a group's row: the keys, then the measures. The owner names them. */
  const Shape *shape;
  Arena arena;
  uint32_t ids[BATCH_LANES]; /* the group of each lane that was last added */
} Grouping;

/* Prepares a zeroed Grouping, for its owner to fill in measures and names. False without memory. */
bool grouping_open(Grouping *grouping, uint32_t key_count, uint32_t measure_count);

/* Returns how many lanes it added. If that is not all, the next is to blame for the problem. */
uint32_t grouping_add(Grouping *grouping, const Batch *batch, Problem *problem);

/* After the last batch. Refuses the min and max of untyped text that looks like numbers. */
bool grouping_finish(Grouping *grouping, Problem *problem);

static inline uint32_t grouping_count(const Grouping *grouping) {
  return grouping->groups.width == 0 ? 1 : grouping->groups.count;
}

/*
 * The rows of up to `count` groups from `first` on. It stops before a group that has a problem, and
 * is false if that is the first.
 */
bool grouping_rows(Grouping *grouping, uint32_t first, uint32_t count, Arena *arena, Batch *rows,
                   Problem *problem);

/* The bytes that the groups hold. */
size_t grouping_size(const Grouping *grouping);

void grouping_free(Grouping *grouping);

#endif
