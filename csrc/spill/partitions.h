/*
 * Work that is too large for memory, divided by hash so that equal keys meet in one partition. Each
 * record has an ordinal. Threads solve a partition at a time, split one that is still too large,
 * and write its results to tapes by ordinal; a merge of those puts all back in order.
 */
#ifndef WEIR_SPILL_PARTITIONS_H
#define WEIR_SPILL_PARTITIONS_H

#include "base/arena.h"
#include "base/workers.h"
#include "spill/tape_merge.h"

enum {
  PARTITION_HASH_BITS = 31,
  PARTITION_INPUTS = 2, /* as a join has */
  DESK_RECORDS = 1024,
  ORDINAL_BYTES = 8,
};

typedef struct Partition {
  Tape inputs[PARTITION_INPUTS];
  int bits;         /* the lowest of the hash, in which all its records agree */
  bool is_lopsided; /* the split that made it left it most of the first input */
} Partition;

typedef struct Partitions Partitions;

/* Where one thread solves partitions. */
typedef struct Desk {
  Job job;
  Partitions *all;
  /* for the solver */
  const void *subject;
  void *state; /* zeroed for each partition */
  size_t memory;
  Partition partition;
  TapeReader readers[PARTITION_INPUTS]; /* at the start of the inputs, to begin with */
  const char *records[DESK_RECORDS];
  uint32_t count;
  Tape result; /* the solver appends records to it, with rising ordinals */
  Arena arena; /* is reset before each step */
  Problem problem;
  /* the rest is private */
  bool is_solving, is_splitting, is_submitted, has_failed, has_ended;
  int input, new_bits; /* of the split */
  Buffer waiting;      /* the partitions that its splits have made */
  Buffer results;
} Desk;

typedef enum Verdict {
  VERDICT_MORE,
  VERDICT_SOLVED,
  VERDICT_TOO_LARGE, /* only if desk_may_split; what it has not shelved is dropped */
  VERDICT_FAILED,
} Verdict;

typedef struct Solver {
  size_t size;                 /* of its state */
  bool (*open)(Desk *desk);    /* false without memory */
  Verdict (*step)(Desk *desk); /* does a batch's worth of work */
  void (*close)(Desk *desk);
} Solver;

/* Zero it, then set the first five. */
struct Partitions {
  const Solver *solver;
  const void *subject;
  SpillFile *file;
  size_t memory, threads;
  TapeMerge merge; /* of the results. The owner may shelve some of its own before solving. */
  bool is_solved;
  /* the rest is private */
  Partition *list;
  size_t block;
  atomic_size_t taken; /* of that list */
  Workers *workers;
  Desk *desks;
};

/* Begins a record of an input, or returns NULL without memory. Its item is to be appended there. */
Tape *partitions_begin_record(Partitions *all, int input, uint32_t hash, uint64_t ordinal,
                              size_t *start);

bool partitions_end_record(Partitions *all, Tape *tape, size_t start, Problem *problem);

/* After the last record. It works for a moment, and is to be called again until `is_solved`. */
bool partitions_solve(Partitions *all, Problem *problem);

void partitions_free(Partitions *all);

static inline uint64_t record_ordinal(const char *record) {
  return read_in_order(record + sizeof(SortRecordHead), ORDINAL_BYTES);
}

/* Begins a record of results, to be ended with sort_record_end. */
static inline size_t result_begin(Tape *result, uint64_t ordinal) {
  char key[ORDINAL_BYTES];
  write_in_order(key, ordinal, ORDINAL_BYTES);
  return sort_record_begin(&result->pending, (Text){key, sizeof key});
}

/* For solvers */

/* Sets `records` and `count` to the next of an input. */
bool desk_read(Desk *desk, int input);

void desk_rewind(Desk *desk, int input);

/* Lets ordinals start again. Of equal ones, those shelved earlier come first. */
bool desk_shelve(Desk *desk);

/* Writes results out once there are enough. It is done after each step, too. */
bool desk_write(Desk *desk);

static inline bool desk_may_split(const Desk *desk) {
  return desk->partition.bits < PARTITION_HASH_BITS && desk->readers[0].passed > 0;
}

static inline Verdict desk_out_of_memory(Desk *desk) {
  problem_no_memory(&desk->problem);
  return VERDICT_FAILED;
}

#endif
