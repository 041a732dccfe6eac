/* The output of a sort, from memory or from the merge of its runs. */
#include "stream/rows/sort_state.h"

static bool list_from_memory(Sort *sort) {
  size_t ready = sorter_ready(&sort->sorter), end = sort->rank + BATCH_LANES;
  end = end < ready ? end : ready;
  for (size_t rank = sort->rank; rank < end; rank++) {
    __builtin_prefetch(sorter_record(&sort->sorter, rank));
    __builtin_prefetch(sorter_record(&sort->sorter, rank) + 64);
  }
  for (; sort->rank < end; sort->rank++) {
    const char *record = sorter_record(&sort->sorter, sort->rank),
               *item = sort_record_item(record).bytes;
    if (sort_admit(sort, record) && !buffer_append(&sort->next, &item, sizeof item))
      return false;
  }
  return true;
}

static bool list_from_runs(Sort *sort, Problem *problem) {
  size_t bytes = 0;
  arena_reset(&sort->merged);
  for (int i = 0;
       i < BATCH_LANES && bytes < BYTES_FOR_A_STEP && sorted_runs_front(&sort->runs) != NULL; i++) {
    const char *record = sorted_runs_front(&sort->runs);
    if (sort_admit(sort, record)) {
      Text packed = sort_record_item(record);
      const char *item = arena_copy(&sort->merged, packed.bytes, packed.length);
      if (item == NULL || !buffer_append(&sort->next, &item, sizeof item))
        return problem_no_memory(problem);
      bytes += packed.length;
    }
    if (!sorted_runs_advance(&sort->runs, problem))
      return false;
  }
  return true;
}

static Move list_next(Sort *sort, lua_State *L) {
  Problem problem;
  buffer_clear(&sort->next);
  sort->given = 0;
  if (sort->rank >= sorter_count(&sort->sorter) && sorted_runs_front(&sort->runs) == NULL) {
    sort->stage.counts.dropped = sort->stage.counts.input - sort->stage.counts.output;
    return MOVE_PULL;
  }
  if (sort->phase == PHASE_MERGE)
    return list_from_runs(sort, &problem) ? MOVE_AGAIN : stage_fail_with(&sort->stage, L, &problem);
  bool is_ready = sorter_ready(&sort->sorter) >= sort->rank + BATCH_LANES;
  return (is_ready || sorter_step(&sort->sorter)) && list_from_memory(sort)
             ? MOVE_AGAIN
             : stage_fail_no_memory(&sort->stage, L);
}

Move sort_give(Sort *sort, lua_State *L) {
  Stage *stage = &sort->stage;
  size_t left = BUFFER_COUNT(&sort->next, const char *) - sort->given;
  if (left == 0)
    return list_next(sort, L);
  const char *const *items = BUFFER_ITEMS(&sort->next, const char *) + sort->given;
  arena_reset(&sort->scratch);
  if (stage->holder.kept == 0) {
    Batch batch;
    if (!packer_unpack_batch(&sort->packer, items, (uint32_t)left, &sort->scratch, &batch))
      return stage_fail_no_memory(stage, L);
    sort->given += batch.size;
    return stage_give_batch(stage, &batch);
  }
  Value item;
  if (!packer_unpack_item(&sort->packer, items[0], &sort->scratch, &item))
    return stage_fail_no_memory(stage, L);
  sort->given++;
  value_push(L, item, STAGE_SLOTS);
  return stage_give_combined(stage, L);
}
