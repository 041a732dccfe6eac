#include "stream/rows/holding.h"
#include "stream/run/run.h"

/* The bytes for what must be in memory all at once, however low `memory` is. */
static size_t room_for_whole(const Holding *holding) {
  enum { LEAST_ROOM = 16 << 20 };
  return holding->budget.memory > LEAST_ROOM ? holding->budget.memory : LEAST_ROOM;
}

bool holding_check_names(const Holding *holding, size_t bytes, Problem *problem) {
  return bytes <= room_for_whole(holding) ||
         problem_set(problem, PROBLEM_LIMIT,
                     "the names of the columns outgrew %zu bytes, and cannot be put on disk; raise "
                     "`memory` with weir.configure",
                     room_for_whole(holding));
}

static bool outgrew(const Holding *holding, const char *why, Problem *problem) {
  return problem_set(problem, PROBLEM_LIMIT,
                     "%s outgrew the %zu bytes that a stage may hold; raise `memory` with "
                     "weir.configure%s",
                     holding->what, holding->budget.memory, why);
}

static bool owner_as_data(void *owner, Value *value, Problem *problem) {
  return holding_as_data(owner, ((Holding *)owner)->lua, value, problem);
}

static size_t room_to_spill(const Holding *holding) {
  return holding->budget.memory > LEAST_MEMORY ? holding->budget.memory : LEAST_MEMORY;
}

ExternalSort holding_new_sort(Holding *holding) {
  return (ExternalSort){&holding->file, .memory = room_to_spill(holding) / 4};
}

bool holding_open_file(Holding *holding, const char *what, Problem *problem) {
  size_t memory = room_to_spill(holding);
  holding->what = what;
  if (spill_file_is_open(&holding->file))
    return true;
  if (holding->disk == 0)
    return outgrew(holding, "", problem);
  Partitions *partitions = &holding->deferral.partitions;
  partitions->file = &holding->file;
  partitions->memory = memory;
  partitions->threads = holding->threads;
  holding->way = (Spillway){.file = &holding->file,
                            .packer = &holding->packer,
                            .memory = memory / 4,
                            .longest_list = room_for_whole(holding),
                            .as_data = owner_as_data,
                            .owner = holding};
  return spill_file_open(&holding->file, &holding->stage.run->disk, holding->disk, problem);
}

/* At the top is whether the input is known to end. */
static Move open_if_input_ends(Stage *stage, lua_State *L) {
  Holding *holding = (Holding *)stage;
  Problem problem;
  bool is_open =
      lua_toboolean(L, -1)
          ? holding_open_file(holding, holding->what, &problem)
          : outgrew(holding,
                    ", or let it spill: that takes an input that is known to end, such as "
                    "a regular file or anything after `take`",
                    &problem);
  lua_pop(L, 1);
  if (!is_open || !stage_journal_all(stage, L, &problem))
    return stage_fail_with(stage, L, &problem);
  holding->may_spill = true;
  holding->ask_again_at = 2 * holding->file.size + LEAST_MEMORY;
  return holding->then(stage, L);
}

Move holding_spill(Holding *holding, lua_State *L, const char *what, Handler then) {
  Stage *stage = &holding->stage;
  if (holding->may_spill && holding->file.size < holding->ask_again_at)
    return then(stage, L);
  holding->what = what;
  holding->then = then;
  stage_push_field(stage, L, "input_ends");
  stage_push(stage, L, SLOT_NODE);
  return stage_call(stage, 1, 1, open_if_input_ends, stage_fail);
}

/* What is put on disk */

/* Pops a Lua value. */
static bool read_data(Holding *holding, lua_State *L, Value *value, Problem *problem) {
  Reading reading = {&holding->scratch, problem, NO_ANCHORS, .keeps_objects = true,
                     .memo = &holding->memo};
  bool is_read = value_read(L, lua_gettop(L), &reading, value);
  if (is_read)
    is_read = value_copy(value, &holding->scratch) || problem_no_memory(problem);
  else if (problem->code != PROBLEM_MEMORY)
    problem_set(problem, PROBLEM_LIMIT,
                "%s outgrew the %zu bytes that a stage may hold, and only data can be put on disk: "
                "%s; raise `memory` with weir.configure",
                holding->what, holding->budget.memory, problem->message);
  lua_pop(L, 1);
  return is_read;
}

bool holding_as_data(Holding *holding, lua_State *L, Value *value, Problem *problem) {
  if (!value_refers_to_lua(*value))
    return true;
  value_push(L, *value, STAGE_SLOTS);
  return read_data(holding, L, value, problem);
}

static bool keep_packed(Holding *holding, Text *item, Problem *problem) {
  Buffer *packed = &holding->item;
  *item = (Text){arena_copy(&holding->scratch, packed->bytes, packed->length), packed->length};
  return (!packed->failed && item->bytes != NULL) || problem_no_memory(problem);
}

bool holding_pack_item(Holding *holding, Value value, Text *item, Problem *problem) {
  buffer_clear(&holding->item);
  packer_pack_item(&holding->packer, value, &holding->item);
  return keep_packed(holding, item, problem);
}

static bool pack_lane(Holding *holding, lua_State *L, const Batch *batch, Lane lane, Text *item,
                      Problem *problem) {
  Value value = batch_glance(batch, lane);
  if (batch->shape != NULL) {
    buffer_clear(&holding->item);
    packer_pack_cells(&holding->packer, batch, lane, &holding->item);
    return keep_packed(holding, item, problem);
  }
  if (batch->original != 0)
    lua_rawgeti(L, STAGE_SLOTS, batch->original);
  return (batch->original != 0 ? read_data(holding, L, &value, problem)
                               : holding_as_data(holding, L, &value, problem)) &&
         holding_pack_item(holding, value, item, problem);
}

bool holding_pack_items(Holding *holding, lua_State *L, Deferring *lanes, Problem *problem) {
  const Batch *batch = lanes->batch;
  buffer_clear(&holding->prefix);
  if (batch->shape != NULL) {
    packer_pack_prefix(&holding->packer, batch->shape, &holding->prefix);
    lanes->items = pack_flat_rows(batch, &holding->scratch);
  }
  lanes->prefix = buffer_text(&holding->prefix);
  if (holding->prefix.failed)
    return problem_no_memory(problem);
  if (lanes->items != NULL)
    return true;
  Text *items = ARENA_NEW(&holding->scratch, Text, batch->selection.count);
  for (uint32_t i = 0; items != NULL && i < batch->selection.count; i++) {
    if (!pack_lane(holding, L, batch, batch->selection.lanes[i], &items[i], problem))
      return false;
  }
  lanes->items = items;
  return items != NULL || problem_no_memory(problem);
}

static bool keys_as_data(Holding *holding, lua_State *L, const Batch *batch, const Key **keys,
                         Problem *problem) {
  Batch copy;
  uint32_t count = holding->deferral.key_count;
  Column **columns = batch_new_keys(&copy, &holding->scratch, count, batch->size);
  if (columns == NULL)
    return problem_no_memory(problem);
  for (uint32_t number = 0; number < count; number++) {
    for (uint32_t i = 0; i < batch->selection.count; i++) {
      Lane lane = batch->selection.lanes[i];
      columns[number]->cells[lane] = batch->keys[number].cells[lane];
      if (!holding_as_data(holding, L, &columns[number]->cells[lane], problem))
        return false;
    }
  }
  *keys = copy.keys;
  return true;
}

/* Deferring */

void holding_sift(const KeyTable *table, const Batch *batch, const KeyProbe *probes,
                  Sifted *sifted) {
  uint32_t known = 0, unknown = 0;
  probes = key_table_probes(table, batch->keys, batch->selection, probes, sifted->probes);
  key_table_find(table, batch->keys, batch->selection, probes, sifted->ids);
  for (uint32_t i = 0; i < batch->selection.count; i++) {
    bool is_known = sifted->ids[i] != KEY_TABLE_ABSENT;
    sifted->lanes[0][known] = sifted->lanes[1][unknown] = batch->selection.lanes[i];
    sifted->ids[known] = sifted->ids[i];
    sifted->probes[unknown] = probes[i];
    known += is_known;
    unknown += !is_known;
  }
  sifted->known = sifted->unknown = *batch;
  sifted->known.selection = (Selection){sifted->lanes[0], known};
  sifted->unknown.selection = (Selection){sifted->lanes[1], unknown};
}

bool holding_defer(Holding *holding, lua_State *L, const Deferring *lanes, Problem *problem) {
  const Batch *batch = lanes->batch;
  DeferredLane lane = {.input = lanes->input, .keys = batch->keys};
  if (!deferral_number_file(&holding->deferral, batch->origin.file, &lane.entry.file))
    return problem_no_memory(problem);
  if (holder_count(&holding->stage.holder) > 0 &&
      !keys_as_data(holding, L, batch, &lane.keys, problem))
    return false;
  lane.entry.prefix = lanes->prefix;
  for (uint32_t i = 0; i < batch->selection.count; i++) {
    lane.hash = lanes->probes[i].hash;
    lane.lane = batch->selection.lanes[i];
    lane.entry.line = batch_line(batch, lane.lane);
    lane.entry.item = lanes->items != NULL ? lanes->items[i] : (Text){0};
    lane.entry.extra = lanes->extras != NULL ? lanes->extras[i] : (Text){0};
    if (!deferral_add(&holding->deferral, &lane, problem))
      return false;
  }
  return true;
}

bool holding_spool(Holding *holding, Spool *spool, const Deferring *lanes, const Text *keys,
                   Problem *problem) {
  const Batch *batch = lanes->batch;
  Buffer *records = spool_begin(spool);
  Entry entry = {.prefix = lanes->prefix};
  if (!deferral_number_file(&holding->deferral, batch->origin.file, &entry.file))
    return problem_no_memory(problem);
  for (uint32_t i = 0; i < batch->selection.count; i++) {
    size_t start = sort_record_begin(records, keys != NULL ? keys[i] : (Text){0});
    entry.line = batch_line(batch, batch->selection.lanes[i]);
    entry.item = lanes->items[i];
    entry_append(records, entry);
    if (!sort_record_end(records, start))
      return problem_no_memory(problem);
  }
  return spool_end(spool, problem);
}

Move holding_solve(Holding *holding, lua_State *L, const Solver *solver, const void *subject) {
  Partitions *partitions = &holding->deferral.partitions;
  Problem problem;
  if (partitions->solver == NULL) {
    holding->packer.is_sealed = true;
    partitions->solver = solver;
    partitions->subject = subject;
  }
  return partitions_solve(partitions, &problem) ? MOVE_AGAIN
                                                : stage_fail_with(&holding->stage, L, &problem);
}

/* Results */

bool holding_has_results(const Holding *holding) {
  return holding->deferral.partitions.merge.front != NULL;
}

bool holding_fill_with_results(Holding *holding, Portion *portion, Problem *problem) {
  return holding_fill_from_merge(holding, portion, &holding->deferral.partitions.merge, NULL,
                                 problem);
}

bool holding_unpack_entries(void *owner, Portion *portion, uint32_t done, Serving *serving) {
  return deferral_unpack(&((const Holding *)owner)->deferral, portion->records + done,
                         portion->count - done, &portion->arena, &serving->batch, NULL) ||
         problem_no_memory(&portion->problem);
}

const Outflow entries_outflow = {holding_has_results, holding_fill_with_results,
                                 holding_unpack_entries};
