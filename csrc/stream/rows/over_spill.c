/* An `over` past `memory`. A deferred lane is an entry whose item is its ordinal, then its keys. */
#include "stream/rows/over_state.h"

enum { HASH_BYTES = 4 };

static const char what[] = "the rows and groups of the windows";

static bool fit_windows(Over *over, Problem *problem) {
  Windows *windows = &over->windows;
  const Spillway *way = &over->holding.way;
  if (!over->answers.has_spilled &&
      !(answers_spill(&over->answers, problem) && windows_spill_members(windows, problem)))
    return false;
  if (over->phase != OVER_TAKE && over->phase != OVER_REGATHER)
    return true;
  if (windows_sheddable(windows) > way->memory && !windows_shed(windows, way, problem))
    return false;
  over->defers = over->defers || (windows->groups.width > 0 && windows_size(windows) > way->memory);
  return windows_size_of_frames(windows) <= 2 * way->longest_list ||
         problem_set(problem, PROBLEM_LIMIT,
                     "the values in the frames outgrew %zu bytes, and cannot be put on disk; raise "
                     "`memory` with weir.configure, or choose a shorter frame",
                     2 * way->longest_list);
}

static Move make_room(Stage *stage, lua_State *L) {
  Over *over = (Over *)stage;
  Problem problem;
  over->holding.lua = L;
  if (!fit_windows(over, &problem))
    return stage_fail_with(stage, L, &problem);
  return over->phase == OVER_TAKE ? MOVE_PULL : MOVE_AGAIN;
}

Move over_check_size(Over *over, lua_State *L) {
  Holding *holding = &over->holding;
  Stage *stage = &holding->stage;
  Problem problem;
  size_t size = windows_size(&over->windows) + windows_size_of_members(&over->windows) +
                spool_size(&over->waiting) + answers_size(&over->answers) +
                ranks_size(&over->ranks);
  if (!over_has_spilled(over) && !holding_is_over(stage, L, &holding->budget, size))
    return over->phase == OVER_TAKE ? MOVE_PULL : MOVE_AGAIN;
  if (over->phase == OVER_TAKE)
    return holding_spill(holding, L, what, make_room);
  return holding_open_file(holding, what, &problem) ? make_room(stage, L)
                                                    : stage_fail_with(stage, L, &problem);
}

bool over_defer(Over *over, const Sifted *sifted, const Value *ordinals, Problem *problem) {
  Holding *holding = &over->holding;
  const Batch *batch = &sifted->unknown;
  Buffer *item = &holding->item;
  Entry entry = {0};
  if (batch->selection.count > 0 &&
      !deferral_number_file(&holding->deferral, batch->origin.file, &entry.file))
    return problem_no_memory(problem);
  for (uint32_t i = 0; i < batch->selection.count; i++) {
    Lane lane = batch->selection.lanes[i];
    char hash[HASH_BYTES];
    write_in_order(hash, sifted->probes[i].hash, HASH_BYTES);
    entry.line = batch_line(batch, lane);
    entry.item = (Text){(const char *)&ordinals[lane].as.integer, sizeof(int64_t)};
    buffer_clear(item);
    entry_append(item, entry);
    for (uint32_t key = 0; key < over->key_count; key++)
      packer_pack_value(&holding->packer, batch->keys[key].cells[lane], item);
    if (item->failed)
      return problem_no_memory(problem);
    if (!external_sort_add(&over->deferred, (Text){hash, sizeof hash}, buffer_text(item), problem))
      return false;
  }
  return ranks_add(&over->ranks, batch->keys, (Members){batch->selection, NULL}, ordinals, problem);
}

/* Copies the next entries. Once the groups in hand are enough, it takes only what is theirs. */
static bool take_entries(Over *over, Entry *entries, uint32_t *count, Problem *problem) {
  ExternalSort *deferred = &over->deferred;
  bool is_full = windows_size(&over->windows) > over->holding.way.memory;
  for (*count = 0; *count < over->most_lanes && deferred->front != NULL; ++*count) {
    uint64_t hash = leading_word(sort_record_key(deferred->front));
    if (is_full && hash != over->last_hash)
      break;
    over->last_hash = hash;
    Text item = sort_record_item(deferred->front);
    item.bytes = arena_copy(&over->shaper.arena, item.bytes, item.length);
    if (item.bytes == NULL)
      return problem_no_memory(problem);
    entries[*count] = entry_read(item);
    if (!external_sort_advance(deferred, problem))
      return false;
  }
  return true;
}

bool over_regather(Over *over, bool *is_done, Problem *problem) {
  Arena *arena = &over->shaper.arena;
  Entry entries[BATCH_LANES];
  uint32_t ids[BATCH_LANES], count = 0;
  Batch batch;
  WindowLanes lanes;
  shape_memo_detach(&over->shaper.memo);
  arena_reset(arena);
  if (!take_entries(over, entries, &count, problem))
    return false;
  *is_done = count == 0;
  Column **keys = batch_new_keys(&batch, arena, over->key_count, count);
  Value *ordinals = keys == NULL ? NULL : over_begin_lanes(over, &batch, &lanes);
  for (uint32_t i = 0; ordinals != NULL && i < count; i++) {
    ordinals[i] = value_integer(0);
    memcpy(&ordinals[i].as.integer, entries[i].item.bytes, sizeof(int64_t));
    if (packer_unpack_cells(&over->holding.packer, entries[i].extra.bytes, arena, keys,
                            over->key_count, (Lane)i) == NULL)
      return problem_no_memory(problem);
  }
  if (ordinals == NULL ||
      !key_table_add(&over->windows.groups, batch.keys, batch.selection, NULL, ids))
    return problem_no_memory(problem);
  lanes.members.ids = ids;
  uint32_t added = windows_add(&over->windows, lanes, arena, problem);
  if (added == count)
    return windows_answer(&over->windows, lanes, &over->answers, problem);
  problem->file = deferral_file(&over->holding.deferral, entries[added].file);
  problem->line = entries[added].line;
  return false;
}
