#include "spill/external_sort.h"

enum { LARGEST_RUN = 4 << 20 }; /* it is sorted without a pause */

static bool sort_past(Sorter *sorter, size_t rank, Problem *problem) {
  while (sorter_ready(sorter) <= rank) {
    if (!sorter_step(sorter))
      return problem_no_memory(problem);
  }
  return true;
}

static bool write_run(ExternalSort *sort, Tape *run, Problem *problem) {
  Sorter *sorter = &sort->sorter;
  if (!sorter_start(sorter))
    return problem_no_memory(problem);
  for (size_t rank = 0; rank < sorter_count(sorter); rank++) {
    if (!sort_past(sorter, rank, problem))
      return false;
    const char *record = sorter_record(sorter, rank);
    buffer_append(&run->pending, record, sort_record_size(record));
    if (!tape_write(run, sort->file, tape_block_size(sort->memory, 8), problem))
      return false;
  }
  return tape_shelve(run, sort->file, &sort->merge.tapes, problem);
}

static bool end_run(ExternalSort *sort, Problem *problem) {
  Tape run = {0};
  bool is_written = write_run(sort, &run, problem);
  tape_free(&run);
  sorter_clear(&sort->sorter);
  return is_written;
}

bool external_sort_flush(ExternalSort *sort, Problem *problem) {
  bool is_written = sorter_count(&sort->sorter) == 0 || end_run(sort, problem);
  sorter_free(&sort->sorter);
  return is_written;
}

bool external_sort_add(ExternalSort *sort, Text key, Text item, Problem *problem) {
  if (!sorter_add(&sort->sorter, key, item))
    return problem_no_memory(problem);
  size_t size = sorter_size(&sort->sorter), most = sort->memory;
  most = most < LARGEST_RUN ? most : LARGEST_RUN;
  if (size < most || !spill_file_is_open(sort->file))
    return true;
  return size < 2 * most ? end_run(sort, problem) : external_sort_flush(sort, problem);
}

static bool find_front(ExternalSort *sort, Problem *problem) {
  enum { READ_AHEAD = 8 };
  Sorter *sorter = &sort->sorter;
  sort->front = sort->merge.front;
  if (sort->rank >= sorter_count(sorter))
    return true;
  if (!sort_past(sorter, sort->rank, problem))
    return false;
  if (sort->rank + READ_AHEAD < sorter_count(sorter))
    __builtin_prefetch(sorter_record(sorter, sort->rank + READ_AHEAD));
  sort->front = sorter_record(sorter, sort->rank);
  return true;
}

bool external_sort_start(ExternalSort *sort, Problem *problem) {
  if (sort->has_started)
    return true;
  sort->has_started = true;
  bool is_started = sort->merge.tapes.length == 0
                        ? sorter_start(&sort->sorter) || problem_no_memory(problem)
                        : external_sort_flush(sort, problem) &&
                              tape_merge_start(&sort->merge, sort->file, sort->memory, problem);
  return is_started && find_front(sort, problem);
}

bool external_sort_advance(ExternalSort *sort, Problem *problem) {
  sort->rank++;
  return (sort->merge.front == NULL || tape_merge_advance(&sort->merge, problem)) &&
         find_front(sort, problem);
}

void external_sort_free(ExternalSort *sort) {
  sorter_free(&sort->sorter);
  tape_merge_free(&sort->merge);
  *sort = (ExternalSort){sort->file, .memory = sort->memory};
}
