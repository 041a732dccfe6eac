/* How a sort that holds too much makes room: it prunes, it spills, or it defers new groups. */
#include "stream/rows/sort_state.h"
#include "value/anchors.h"

#define DEFERRED_GROUP ((uint64_t)1 << 63)

Value sort_take_object(Sort *sort, const char *record) {
  Holding *holding = &sort->holding;
  Value item = value_nil();
  if (packed_is_opaque(sort_record_item(record).bytes))
    packer_unpack_item(&holding->packer, sort_record_item(record).bytes, NULL, &item);
  holder_drop(&holding->stage.holder, item);
  return item;
}

/* Begins to sort what the sorter has. */
static Move sort_begin(Sort *sort, lua_State *L, Phase phase) {
  Holding *holding = &sort->holding;
  Problem problem;
  sort->phase = phase;
  sort->rank = 0;
  sort->taken = 0;
  if (phase == PHASE_GIVE)
    holding_begin_output(holding, &sorter_outflow, holding->stage.holder.kept > 0);
  else if (!holding_open_file(holding, "the items", &problem))
    return stage_fail_with(&holding->stage, L, &problem);
  return sorter_start(&sort->sorter) ? MOVE_AGAIN : stage_fail_no_memory(&holding->stage, L);
}

static Move check_records(Stage *stage, lua_State *L) {
  Sort *sort = (Sort *)stage;
  size_t memory = sort->holding.budget.memory, outs = sort->leaders.outs;
  bool is_full = sort_held_bytes(sort) > memory;
  if ((is_full || (outs > LEAST_TO_PRUNE && 2 * outs > sorter_count(&sort->sorter))) &&
      !leaders_prune(&sort->leaders, &sort->sorter))
    return stage_fail_no_memory(stage, L);
  return is_full && sort_held_bytes(sort) > memory / 2 ? sort_begin(sort, L, PHASE_SPILL)
                                                       : MOVE_PULL;
}

Move sort_check_size(Sort *sort, lua_State *L) {
  Holding *holding = &sort->holding;
  return key_table_size(&sort->groups) > holding->budget.memory
             ? holding_spill(holding, L, "the groups", check_records)
             : check_records(&holding->stage, L);
}

/* Runs */

/* Packs an object by its content. What that cannot stand for stays in memory. */
static bool pack_object(Holding *holding, lua_State *L, Value object) {
  Holder *holder = &holding->stage.holder;
  Problem problem;
  Value item;
  holding_reset_scratch(holding);
  Reading reading = {&holding->scratch,     &problem, STAGE_SLOTS,
                     .keeps_objects = true, holder,   &holding->memo};
  value_push(L, object, STAGE_SLOTS);
  if (!value_read(L, -1, &reading, &item))
    item = object;
  lua_settop(L, STAGE_ITEM);
  holder_keep(holder, item);
  buffer_clear(&holding->item);
  return packer_pack_item(&holding->packer, item, &holding->item);
}

static Move end_run(Sort *sort, lua_State *L) {
  Holding *holding = &sort->holding;
  Problem problem;
  sorter_clear(&sort->sorter);
  leaders_free(&sort->leaders);
  sort->lua_bytes = 0;
  sort->taken = 0;
  if (!tape_shelve(&sort->run, &holding->file, &sort->runs.tapes, &problem))
    return stage_fail_with(&holding->stage, L, &problem);
  sort->phase = holding->stage.input != NULL   ? PHASE_GATHER
                : holding_has_results(holding) ? PHASE_REGATHER
                                               : PHASE_MERGE;
  if (sort->phase != PHASE_MERGE)
    return MOVE_AGAIN;
  sorter_free(&sort->sorter);
  anchors_sweep(L, &holding->stage.holder);
  holding_begin_output(holding, &runs_outflow, holding->stage.holder.kept > 0);
  return tape_merge_start(&sort->runs, &holding->file, holding->budget.memory / 2, &problem)
             ? MOVE_AGAIN
             : stage_fail_with(&holding->stage, L, &problem);
}

Move sort_spill(Sort *sort, lua_State *L) {
  enum { READ_AHEAD = 8 };
  Holding *holding = &sort->holding;
  Buffer *pending = &sort->run.pending;
  size_t count = sorter_count(&sort->sorter);
  if (sorter_ready(&sort->sorter) < count)
    return sorter_step(&sort->sorter) ? MOVE_AGAIN : stage_fail_no_memory(&holding->stage, L);
  for (; sort->rank < count && pending->length < BYTES_FOR_A_STEP; sort->rank++) {
    const char *record = sorter_record(&sort->sorter, sort->rank);
    if (sort->rank + READ_AHEAD < count)
      __builtin_prefetch(sorter_record(&sort->sorter, sort->rank + READ_AHEAD));
    Value object = sort_take_object(sort, record);
    if (!sort_admit(sort, record))
      continue;
    bool is_object = object.type == VALUE_OPAQUE;
    if ((is_object && !pack_object(holding, L, object)) ||
        !sort_record_append(pending, sort_record_key(record),
                            is_object ? buffer_text(&holding->item) : sort_record_item(record)))
      return stage_fail_no_memory(&holding->stage, L);
  }
  Problem problem;
  if (!tape_write(&sort->run, &holding->file, 1, &problem))
    return stage_fail_with(&holding->stage, L, &problem);
  return sort->rank == count ? end_run(sort, L) : MOVE_AGAIN;
}

/* Deferred groups. The extra of a lane is its key, but for the group. */

bool sort_defer(Sort *sort, lua_State *L, const Sifted *sifted, Problem *problem) {
  Holding *holding = &sort->holding;
  const Batch *batch = &sifted->unknown;
  Text keys[BATCH_LANES];
  for (uint32_t i = 0; i < batch->selection.count; i++) {
    buffer_clear(&sort->key);
    ordering_append_key(&sort->ordering, batch->keys + sort->groups.width,
                        batch->selection.lanes[i], &sort->key);
    keys[i] =
        (Text){arena_copy(&holding->scratch, sort->key.bytes, sort->key.length), sort->key.length};
    if (sort->key.failed || keys[i].bytes == NULL)
      return problem_no_memory(problem);
  }
  Deferring lanes = {.batch = batch, .probes = sifted->probes, .extras = keys};
  return holding_pack_items(holding, L, &lanes, problem) &&
         holding_defer(holding, L, &lanes, problem);
}

static bool add_result(Sort *sort, Text result) {
  char group[ORDINAL_BYTES];
  write_in_order(group, DEFERRED_GROUP | read_in_order(result.bytes, ORDINAL_BYTES), ORDINAL_BYTES);
  Entry entry = entry_read(text_after(result, ORDINAL_BYTES));
  buffer_clear(&sort->key);
  return buffer_append(&sort->key, group, sizeof group) &&
         buffer_append(&sort->key, entry.extra.bytes, entry.extra.length) &&
         sorter_add(&sort->sorter, buffer_text(&sort->key), entry.item);
}

Move sort_regather(Sort *sort, lua_State *L) {
  Holding *holding = &sort->holding;
  TapeMerge *results = &holding->deferral.partitions.merge;
  Problem problem;
  if (holding->may_spill && !holding_is_solved(holding))
    return holding_solve(holding, L, &grouped_entries_solver, &holding->deferral);
  for (int i = 0; i < BATCH_LANES && results->front != NULL; i++) {
    if (!add_result(sort, sort_record_item(results->front)))
      return stage_fail_no_memory(&holding->stage, L);
    if (!tape_merge_advance(results, &problem))
      return stage_fail_with(&holding->stage, L, &problem);
  }
  if (results->front == NULL)
    return sort_begin(sort, L, sort->runs.tapes.length > 0 ? PHASE_SPILL : PHASE_GIVE);
  return sort_held_bytes(sort) > holding->budget.memory ? sort_begin(sort, L, PHASE_SPILL)
                                                        : MOVE_AGAIN;
}
