/*
 * Sorted runs of records in a temporary file, and their merge. The file has no name, so it goes
 * however the process ends. A zeroed SortedRuns has none.
 */
#ifndef WEIR_RELATION_SORTED_RUNS_H
#define WEIR_RELATION_SORTED_RUNS_H

#include "base/problem.h"
#include "relation/sorter.h"

typedef struct SortedRun SortedRun;

typedef struct SortedRuns {
  bool is_open;
  int descriptor;
  char folder[256];
  int64_t size;   /* of the file */
  Buffer pending; /* the owner appends records, in order */
  Buffer runs;
  /* the merge */
  Buffer heap; /* of the runs that have a record in hand */
  size_t block;
} SortedRuns;

/* Writes what is pending; with `ends_run`, later records begin a new run. */
bool sorted_runs_write(SortedRuns *runs, bool ends_run, Problem *problem);

/* After the last run. The merge reads ahead by about `memory` bytes in all. */
bool sorted_runs_start_merge(SortedRuns *runs, size_t memory, Problem *problem);

/* The least record, and of equal ones the earliest; NULL at the end. It lasts until the advance. */
const char *sorted_runs_front(const SortedRuns *runs);
bool sorted_runs_advance(SortedRuns *runs, Problem *problem);

void sorted_runs_free(SortedRuns *runs);

#endif
