/* How a sort that holds too much makes room: it prunes, or it spills. */
#include "stream/rows/sort_state.h"

/* Pushes the record's item, if that is an object. */
static bool push_object(Sort *sort, lua_State *L, const char *record, int objects) {
  Value item;
  if (!packed_is_opaque(sort_record_item(record).bytes))
    return false;
  packer_unpack_item(&sort->packer, sort_record_item(record).bytes, &sort->scratch, &item);
  value_push(L, item, objects);
  return true;
}

static bool note_cutoff(Sort *sort, size_t offset) {
  size_t none = 0, cutoff = offset + 1;
  while (BUFFER_COUNT(&sort->cutoffs, size_t) < sort->group && !sort->cutoffs.failed)
    buffer_append(&sort->cutoffs, &none, sizeof none);
  return buffer_append(&sort->cutoffs, &cutoff, sizeof cutoff) && !sort->cutoffs.failed;
}

/* The objects are sorted out first, since that may raise. */
Move sort_prune(Sort *sort, lua_State *L) {
  int old = holding_push_table(&sort->stage, L, SLOT_OBJECTS);
  size_t count = 0;
  SortEntry *entries = BUFFER_ITEMS(&sort->sorter.entries, SortEntry);
  lua_newtable(L);
  sort->lua_bytes = 0;
  for (size_t rank = 0; rank < sorter_count(&sort->sorter); rank++) {
    if (!sort_admit(sort, sorter_record(&sort->sorter, rank)))
      continue;
    if (push_object(sort, L, sorter_record(&sort->sorter, rank), old))
      sort_hold_object(sort, L, old + 1);
    entries[count++] = entries[rank];
  }
  stage_keep(&sort->stage, L, SLOT_OBJECTS);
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

/* Packs the object at the top by its content. What that cannot stand for stays in memory. */
static bool pack_object(Sort *sort, lua_State *L) {
  int object = lua_gettop(L);
  Problem problem;
  Value item;
  Reading reading = {&sort->scratch, &problem, holding_push_table(&sort->stage, L, SLOT_UNSPILLED),
                     .keeps_objects = true};
  if (!value_read(L, object, &reading, &item)) {
    item = value_read_scalar(L, object);
    lua_pushvalue(L, object);
    lua_rawsetp(L, reading.anchors, item.as.address);
  }
  lua_settop(L, object - 1);
  buffer_clear(&sort->items);
  return packer_pack_item(&sort->packer, item, &sort->items);
}

static Move end_run(Sort *sort, lua_State *L) {
  Problem problem;
  holding_new_table(&sort->stage, L, SLOT_OBJECTS);
  sorter_clear(&sort->sorter);
  buffer_clear(&sort->cutoffs);
  sort->lua_bytes = 0;
  sort->taken = 0;
  sort->phase = sort->stage.input != NULL ? PHASE_GATHER : PHASE_MERGE;
  if (sort->phase == PHASE_GATHER)
    return MOVE_PULL;
  sorter_free(&sort->sorter);
  return sorted_runs_start_merge(&sort->runs, sort->memory, &problem)
             ? MOVE_AGAIN
             : stage_fail_with(&sort->stage, L, &problem);
}

Move sort_spill(Sort *sort, lua_State *L) {
  enum { READ_AHEAD = 8 };
  int objects = holding_push_table(&sort->stage, L, SLOT_OBJECTS);
  Buffer *pending = &sort->runs.pending;
  size_t count = sorter_count(&sort->sorter);
  for (; sort->rank < count && pending->length < BYTES_FOR_A_STEP; sort->rank++) {
    const char *record = sorter_record(&sort->sorter, sort->rank);
    if (sort->rank + READ_AHEAD < count)
      __builtin_prefetch(sorter_record(&sort->sorter, sort->rank + READ_AHEAD));
    if (!sort_admit(sort, record))
      continue;
    arena_reset(&sort->scratch);
    bool is_object = push_object(sort, L, record, objects);
    if ((is_object && !pack_object(sort, L)) ||
        !sort_record_append(pending, sort_record_key(record),
                            is_object ? buffer_text(&sort->items) : sort_record_item(record)))
      return stage_fail_no_memory(&sort->stage, L);
  }
  Problem problem;
  if (!sorted_runs_write(&sort->runs, sort->rank == count, &problem))
    return stage_fail_with(&sort->stage, L, &problem);
  return sort->rank == count ? end_run(sort, L) : MOVE_AGAIN;
}
