/* Left lanes with their matches, and the batch of merged rows that they make. */
#ifndef WEIR_RELATION_PAIRS_H
#define WEIR_RELATION_PAIRS_H

#include "relation/join_table.h"
#include "relation/merge.h"
#include "relation/packing.h"

/* Lanes of one batch of rows, each with a packed right row. */
typedef struct Pairs {
  Batch left;
  uint32_t count;
  Lane lanes[BATCH_LANES];
  const char *rights[BATCH_LANES]; /* NULL where there is none, and its columns are null */
} Pairs;

/* The right rows all have the shape `right`. The pairs must outlast the batch. */
bool pairs_to_batch(const Pairs *pairs, const Merge *merge, const Packer *packer,
                    const Shape *right, Arena *arena, Batch *batch);

/* A way through the matches of the selected lanes of `pairs.left`. */
typedef struct Matching {
  Pairs pairs;
  uint32_t firsts[BATCH_LANES]; /* for each lane, its next match */
  uint32_t done;                /* lanes */
  uint32_t rows[BATCH_LANES];   /* of the pairs, or JOIN_NONE */
  uint32_t dropped;             /* the lanes that made no pair, while these were made */
} Matching;

void matching_start(Matching *matching, const JoinTable *table, const Batch *left);

static inline bool matching_is_done(const Matching *matching) {
  return matching->done == matching->pairs.left.selection.count;
}

/* Replaces the pairs by the next ones, up to `most`. A semi or an anti join has no rights. */
void matching_advance(Matching *matching, const JoinTable *table, How how, uint32_t most);

#endif
