/* Merged rows as a batch, whose columns are gathered from the two sides when a stage reads them. */
#ifndef WEIR_RELATION_PAIRS_H
#define WEIR_RELATION_PAIRS_H

#include "batch/batch.h"
#include "relation/merge.h"

/* Lanes of one batch of rows, each with a right row of one shape. It must outlast the result. */
typedef struct Pairs {
  Batch left;
  const Merge *merge;
  uint32_t count;
  Lane lanes[BATCH_LANES];
  const Record *rights[BATCH_LANES]; /* NULL where there is none, and its columns are null */
  uint32_t lines[BATCH_LANES];
} Pairs;

/* False without memory. */
bool pairs_to_batch(Pairs *pairs, Arena *arena, Batch *batch);

#endif
