/* The output of a sort, from memory or from the merge of its runs. */
#include "stream/rows/sort_state.h"

static bool unpack_records(void *owner, Portion *portion, uint32_t done, Serving *serving) {
  const char **records = portion->records;
  for (uint32_t i = 0; done == 0 && i < portion->count; i++) {
    __builtin_prefetch(records[i]);
    __builtin_prefetch(records[i] + CACHE_LINE);
  }
  for (uint32_t i = 0; done == 0 && i < portion->count; i++)
    records[i] = sort_record_item(records[i]).bytes;
  return packer_unpack_batch(&((const Holding *)owner)->packer, records + done,
                             portion->count - done, &portion->arena, &serving->batch) ||
         problem_no_memory(&portion->problem);
}

static bool sorter_has_more(const Holding *holding) {
  const Sort *sort = (const Sort *)holding;
  return sort->rank < sorter_count(&sort->sorter);
}

/* Goes by the records' mean size, since to look at one is to wait for memory. */
static bool fill_from_sorter(Holding *holding, Portion *portion, Problem *problem) {
  Sort *sort = (Sort *)holding;
  size_t mean = sort->sorter.records.length / sorter_count(&sort->sorter);
  size_t count = holding->portion_size / mean + 1;
  size_t end = sort->rank + (count < BATCH_LANES ? count : BATCH_LANES);
  if (sorter_ready(&sort->sorter) < end && !sorter_step(&sort->sorter))
    return problem_no_memory(problem);
  end = end < sorter_ready(&sort->sorter) ? end : sorter_ready(&sort->sorter);
  for (; sort->rank < end; sort->rank++) {
    const char *record = sorter_record(&sort->sorter, sort->rank);
    if (!holding->may_spill || sort_admit(sort, record)) /* or else all are leaders */
      portion->records[portion->count++] = record;
  }
  return true;
}

const Outflow sorter_outflow = {sorter_has_more, fill_from_sorter, unpack_records};

static bool runs_have_more(const Holding *holding) {
  return ((const Sort *)holding)->runs.front != NULL;
}

static bool admits(Holding *holding, const char *record) {
  return sort_admit((Sort *)holding, record);
}

static bool fill_from_runs(Holding *holding, Portion *portion, Problem *problem) {
  return holding_fill_from_merge(holding, portion, &((Sort *)holding)->runs, admits, problem);
}

const Outflow runs_outflow = {runs_have_more, fill_from_runs, unpack_records};
