/* The output of a sort, from memory or from the merge of its runs. */
#include "stream/rows/sort_state.h"

enum { FEWEST_PORTIONS = 8 }; /* fewer are done before threads would pay for their start */

/* Goes by the records' mean size, since to look at one is to wait for memory. */
static bool fill_from_memory(Sort *sort, Portion *portion) {
  size_t mean = sort->sorter.records.length / sorter_count(&sort->sorter);
  size_t count = sort->portion_size / mean + 1;
  size_t end = sort->rank + (count < BATCH_LANES ? count : BATCH_LANES);
  if (sorter_ready(&sort->sorter) < end && !sorter_step(&sort->sorter))
    return false;
  end = end < sorter_ready(&sort->sorter) ? end : sorter_ready(&sort->sorter);
  for (; sort->rank < end; sort->rank++) {
    const char *record = sorter_record(&sort->sorter, sort->rank);
    if (sort->limit == INT64_MAX || sort_admit(sort, record))
      portion->items[portion->count++] = record;
  }
  return true;
}

static bool fill_from_runs(Sort *sort, Portion *portion, Problem *problem) {
  size_t bytes = 0;
  for (int i = 0;
       i < BATCH_LANES && bytes < sort->portion_size && sorted_runs_front(&sort->runs) != NULL;
       i++) {
    const char *record = sorted_runs_front(&sort->runs);
    if (sort_admit(sort, record)) {
      const char *copy = arena_copy(&portion->arena, record, sort_record_size(record));
      if (copy == NULL)
        return problem_no_memory(problem);
      portion->items[portion->count++] = copy;
      bytes += sort_record_size(record);
    }
    if (!sorted_runs_advance(&sort->runs, problem))
      return false;
  }
  return true;
}

static bool has_more(const Sort *sort) {
  return sort->rank < sorter_count(&sort->sorter) || sorted_runs_front(&sort->runs) != NULL;
}

/* The first portion is done without threads: it may be all that is wanted, and opens a file. */
static bool make_room(Sort *sort) {
  Portions *portions = &sort->portions;
  if (portions->ring == NULL)
    return portions_open(portions, 1);
  bool is_large = sort->phase == PHASE_MERGE ||
                  sort->sorter.records.length >= FEWEST_PORTIONS * sort->portion_size;
  if (sort->threads < 2 || portions->taken == 0 || !is_large || sort->stage.holder.kept > 0)
    return true;
  size_t threads = sort->threads;
  sort->threads = 1;
  return portions_open(portions, threads);
}

static Move submit_portion(Sort *sort, lua_State *L, Portion *portion) {
  Problem problem;
  if (sort->phase == PHASE_MERGE ? !fill_from_runs(sort, portion, &problem)
                                 : !fill_from_memory(sort, portion) && !problem_no_memory(&problem))
    return stage_fail_with(&sort->stage, L, &problem);
  Errands errands = {0};
  stage_ask_errands(&sort->stage, &errands);
  if (portion->count > 0)
    portions_submit(&sort->portions, errands.kernel_count == 0 ? errands.encoder : NULL);
  return MOVE_AGAIN;
}

static Move take_portion(Sort *sort, lua_State *L) {
  Stage *stage = &sort->stage;
  sort->portion = NULL;
  if (!make_room(sort))
    return stage_fail_no_memory(stage, L);
  Portion *empty = has_more(sort) ? portions_next_free(&sort->portions) : NULL;
  if (empty != NULL)
    return submit_portion(sort, L, empty);
  const Portion *portion = sort->portion = portions_take(&sort->portions);
  if (portion == NULL) {
    stage->counts.dropped = stage->counts.input - stage->counts.output;
    return MOVE_PULL;
  }
  sort->given = stage->holder.kept == 0 ? portion->batch.size : 0;
  if (sort->given == 0)
    return MOVE_AGAIN;
  Move move = stage_give_batch(stage, &portion->batch);
  stage->prepared = portion->prepared.encoded.bytes != NULL ? &portion->prepared : NULL;
  return move;
}

Move sort_give(Sort *sort, lua_State *L) {
  Stage *stage = &sort->stage;
  if (sort->portion == NULL || sort->given == sort->portion->count)
    return take_portion(sort, L);
  const char *const *items = sort->portion->items + sort->given;
  arena_reset(&sort->scratch);
  if (stage->holder.kept == 0) {
    Batch batch;
    if (!packer_unpack_batch(&sort->packer, items, sort->portion->count - sort->given,
                             &sort->scratch, &batch))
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
