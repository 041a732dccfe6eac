/* What `describe` says of each column. An item that is no table has the column `value`. */
#ifndef WEIR_RELATION_SUMMARIES_H
#define WEIR_RELATION_SUMMARIES_H

#include "base/problem.h"
#include "relation/key_table.h"

/* Zero it, then set `names` to a table of one key. */
typedef struct Summaries {
  KeyTable names;
  Buffer columns;
  size_t held; /* by the columns' distinct values */
} Summaries;

/* These two are false without memory. */
bool summaries_add_batch(Summaries *all, const Batch *batch);

/* The row of one column, out of this many items. It stands on the summaries and the arena. */
bool summaries_row(const Summaries *all, uint32_t column, int64_t items, Arena *arena, Batch *row);

/* The bytes that they hold. */
size_t summaries_size(const Summaries *all);

void summaries_free(Summaries *all);

#endif
