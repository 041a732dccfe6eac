/*
 * A queue of records: in memory, and on a tape once its file is open. From then on, none is taken
 * before the last has been added.
 */
#ifndef WEIR_SPILL_SPOOL_H
#define WEIR_SPILL_SPOOL_H

#include "spill/tape.h"

/* Zero it, then set `file`. */
typedef struct Spool {
  SpillFile *file;
  Tape tape;
  size_t taken; /* of its pending bytes */
  TapeReader reader;
} Spool;

/* Where to append records. Those that have been taken end here. */
Buffer *spool_begin(Spool *spool);

/* After some records. */
bool spool_end(Spool *spool, Problem *problem);

/* Takes the oldest record, which lasts until the next is taken; NULL if there is none. */
bool spool_take(Spool *spool, const char **record, Problem *problem);

bool spool_is_empty(const Spool *spool);

/* The bytes that it holds in memory. */
static inline size_t spool_size(const Spool *spool) {
  return spool->tape.pending.length - spool->taken;
}

void spool_free(Spool *spool);

#endif
