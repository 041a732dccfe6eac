/* How a sort that holds too much makes room: it prunes, or it spills. */
#include "stream/rows/sort_state.h"
#include "value/anchors.h"

/* The record's item, if that is opaque, and then it is no longer kept; or else nil. */
static Value take_object(Sort *sort, const char *record) {
  Value item = value_nil();
  if (packed_is_opaque(sort_record_item(record).bytes))
    packer_unpack_item(&sort->packer, sort_record_item(record).bytes, &sort->scratch, &item);
  holder_drop(&sort->stage.holder, item);
  return item;
}

static bool note_cutoff(Sort *sort, size_t offset) {
  size_t none = 0, cutoff = offset + 1;
  while (BUFFER_COUNT(&sort->cutoffs, size_t) < sort->group && !sort->cutoffs.failed)
    buffer_append(&sort->cutoffs, &none, sizeof none);
  return buffer_append(&sort->cutoffs, &cutoff, sizeof cutoff) && !sort->cutoffs.failed;
}

/* The objects are sorted out first, since that may raise. */
Move sort_prune(Sort *sort, lua_State *L) {
  size_t count = 0;
  SortEntry *entries = BUFFER_ITEMS(&sort->sorter.entries, SortEntry);
  sort->lua_bytes = 0;
  for (size_t rank = 0; rank < sorter_count(&sort->sorter); rank++) {
    Value object = take_object(sort, sorter_record(&sort->sorter, rank));
    if (!sort_admit(sort, sorter_record(&sort->sorter, rank)))
      continue;
    if (object.type == VALUE_OPAQUE)
      sort_hold_object(sort, L, object);
    entries[count++] = entries[rank];
  }
  Sorter kept = {0};
  bool copied = true;
  buffer_clear(&sort->cutoffs);
  sort->taken = 0;
  for (size_t rank = 0; copied && rank < count; rank++) {
    const char *record = sorter_record(&sort->sorter, rank);
    sort_admit(sort, record);
    copied = (sort->taken < sort->limit || note_cutoff(sort, kept.records.length)) &&
             sorter_add(&kept, sort_record_key(record), sort_record_item(record));
  }
  sorter_free(&sort->sorter);
  sort->sorter = kept;
  sort->prune_at = 2 * count + LEAST_TO_PRUNE;
  sort->phase = PHASE_GATHER;
  if (!copied)
    return stage_fail_no_memory(&sort->stage, L);
  return sort_held_bytes(sort) > sort->memory / 2 ? sort_begin(sort, L, PHASE_SPILL) : MOVE_PULL;
}

/* Packs an object by its content. What that cannot stand for stays in memory. */
static bool pack_object(Sort *sort, lua_State *L, Value object) {
  Holder *holder = &sort->stage.holder;
  Problem problem;
  Value item;
  shape_memo_detach(&sort->memo);
  arena_reset(&sort->scratch);
  Reading reading = {&sort->scratch,        &problem, STAGE_SLOTS,
                     .keeps_objects = true, holder,   &sort->memo};
  value_push(L, object, STAGE_SLOTS);
  if (!value_read(L, -1, &reading, &item))
    item = object;
  lua_settop(L, STAGE_ITEM);
  holder_keep(holder, item);
  buffer_clear(&sort->items);
  return packer_pack_item(&sort->packer, item, &sort->items);
}

static Move end_run(Sort *sort, lua_State *L) {
  Problem problem;
  sorter_clear(&sort->sorter);
  buffer_clear(&sort->cutoffs);
  sort->lua_bytes = 0;
  sort->taken = 0;
  sort->phase = sort->stage.input != NULL ? PHASE_GATHER : PHASE_MERGE;
  if (sort->phase == PHASE_GATHER)
    return MOVE_PULL;
  sorter_free(&sort->sorter);
  anchors_sweep(L, &sort->stage.holder);
  return sorted_runs_start_merge(&sort->runs, sort->memory, &problem)
             ? MOVE_AGAIN
             : stage_fail_with(&sort->stage, L, &problem);
}

Move sort_spill(Sort *sort, lua_State *L) {
  enum { READ_AHEAD = 8 };
  Buffer *pending = &sort->runs.pending;
  size_t count = sorter_count(&sort->sorter);
  for (; sort->rank < count && pending->length < BYTES_FOR_A_STEP; sort->rank++) {
    const char *record = sorter_record(&sort->sorter, sort->rank);
    if (sort->rank + READ_AHEAD < count)
      __builtin_prefetch(sorter_record(&sort->sorter, sort->rank + READ_AHEAD));
    Value object = take_object(sort, record);
    if (!sort_admit(sort, record))
      continue;
    bool is_object = object.type == VALUE_OPAQUE;
    if ((is_object && !pack_object(sort, L, object)) ||
        !sort_record_append(pending, sort_record_key(record),
                            is_object ? buffer_text(&sort->items) : sort_record_item(record)))
      return stage_fail_no_memory(&sort->stage, L);
  }
  Problem problem;
  if (!sorted_runs_write(&sort->runs, sort->rank == count, &problem))
    return stage_fail_with(&sort->stage, L, &problem);
  return sort->rank == count ? end_run(sort, L) : MOVE_AGAIN;
}
