/* What `describe` says of each column. An item that is no table has the column `value`. */
#ifndef WEIR_RELATION_SUMMARIES_H
#define WEIR_RELATION_SUMMARIES_H

#include "base/problem.h"
#include "relation/key_table.h"
#include "relation/surplus.h"

/* Zero it, then set `names` to a table of one key. */
typedef struct Summaries {
  KeyTable names;
  Buffer columns;
  size_t held; /* by the columns' distinct values */
  Surplus surplus;
  struct {
    uint32_t column, value;
  } shed; /* how far the shedding has come */
} Summaries;

/* False without memory. */
bool summaries_add_batch(Summaries *all, const Batch *batch);

/* Moves some values to disk. It is to be called until none is `held`, before any more are added. */
bool summaries_shed(Summaries *all, const Spillway *way, Problem *problem);

/*
 * The row of each column in turn, out of this many items. It stands on the summaries and the arena.
 * If any values have been shed, all must be.
 */
bool summaries_row(Summaries *all, uint32_t column, int64_t items, Arena *arena, Batch *row,
                   Problem *problem);

/* The bytes that they hold. */
size_t summaries_size(const Summaries *all);

void summaries_free(Summaries *all);

#endif
