/* Tapes whose records are in the order of their keys, read as one. A zeroed TapeMerge has none. */
#ifndef WEIR_SPILL_TAPE_MERGE_H
#define WEIR_SPILL_TAPE_MERGE_H

#include "spill/tape.h"

typedef struct TapeMerge {
  Buffer tapes; /* the owner shelves them here, until the start */
  struct Contender *contenders;
  struct Entrant *tree;
  size_t count;
  /* The least record, and of equal ones the earliest; NULL at the end. It lasts until an advance.
   */
  const char *front;
} TapeMerge;

/* The merge reads ahead by about `memory` bytes in all. */
bool tape_merge_start(TapeMerge *merge, const SpillFile *file, size_t memory, Problem *problem);

bool tape_merge_advance(TapeMerge *merge, Problem *problem);

/* Leaves it with no tapes. */
void tape_merge_free(TapeMerge *merge);

#endif
