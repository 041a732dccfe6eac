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

/* Of the measure's aggregate, only the form is read. False without memory. */
bool grouping_set_measure(Grouping *grouping, uint32_t number, Measure measure);

/*
 * Returns how many lanes it added. If that is not all, the next is to blame for the problem.
 * `probes` is as for key_table_add.
 */
uint32_t grouping_add(Grouping *grouping, const Batch *batch, const KeyProbe *probes,
                      Problem *problem);

/* The same for lanes whose groups the caller has put in `ids`. */
uint32_t grouping_add_known(Grouping *grouping, const Batch *batch, Problem *problem);

/* The same for lanes that another Grouping is to add; see aggregate_screen. */
uint32_t grouping_screen(Grouping *grouping, const Batch *batch, Problem *problem);

/* Refuses the min, the max and the order of untyped text that looks like numbers. */
bool grouping_check_order(const Grouping *grouping, Problem *problem);

/* After the last batch; it does that too. */
bool grouping_finish(Grouping *grouping, Problem *problem);

static inline uint32_t grouping_count(const Grouping *grouping) {
  return grouping->groups.width == 0 ? 1 : grouping->groups.count;
}

/* Sets a lane of these columns to a group's row; see aggregate_result. */
bool grouping_fill_row(Grouping *grouping, uint32_t group, Column *const *columns, Lane lane,
                       Arena *arena, Problem *problem);

/* The same for only the columns of its measures. */
bool grouping_fill_results(Grouping *grouping, uint32_t group, Column *const *columns, Lane lane,
                           Arena *arena, Problem *problem);

/*
 * The rows of `count` groups from `first` on. It stops before a group that has a problem, and is
 * false if that is the first.
 */
bool grouping_rows(Grouping *grouping, uint32_t first, uint32_t count, Arena *arena, Batch *rows,
                   Problem *problem);

/* The bytes that the groups hold, and those of them that can be shed. */
size_t grouping_size(const Grouping *grouping);
size_t grouping_sheddable(const Grouping *grouping);

/* Sheds some values. It is to be called until none is left, before any more are added. */
bool grouping_shed(Grouping *grouping, const Spillway *way, Problem *problem);

/* Lets go of the groups, and keeps the measures' forms and the shape. */
void grouping_empty(Grouping *grouping);

void grouping_free(Grouping *grouping);

#endif
