/* A stable sort of any number of records: in memory, and by runs on disk once its file is open. */
#ifndef WEIR_SPILL_EXTERNAL_SORT_H
#define WEIR_SPILL_EXTERNAL_SORT_H

#include "spill/sorter.h"
#include "spill/tape_merge.h"

/* Zero it, then set the first two. */
typedef struct ExternalSort {
  SpillFile *file;
  size_t memory;     /* for a run, and later for the merge */
  const char *front; /* the least record, or NULL at the end; it lasts until an advance */
  /* the rest is private */
  Sorter sorter;
  TapeMerge merge;
  size_t rank;
  bool has_started;
} ExternalSort;

bool external_sort_add(ExternalSort *sort, Text key, Text item, Problem *problem);

/* In place of that, an empty sort may take over a buffer of records. False without memory. */
static inline bool external_sort_adopt(ExternalSort *sort, Buffer *records) {
  return sorter_adopt(&sort->sorter, records);
}

/* Moves what has been added to the file, which is open. */
bool external_sort_flush(ExternalSort *sort, Problem *problem);

/* After the last record: sets `front`. Further calls do nothing. */
bool external_sort_start(ExternalSort *sort, Problem *problem);

bool external_sort_advance(ExternalSort *sort, Problem *problem);

static inline size_t external_sort_size(const ExternalSort *sort) {
  return sorter_size(&sort->sorter);
}

/* Leaves the sort empty and fit for use. */
void external_sort_free(ExternalSort *sort);

#endif
