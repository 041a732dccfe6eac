/*
 * A join past `memory`. Both sides are deferred whole, the rows of the table first, and the pairs
 * come back in the order of the left (relation/join_solver.h). Only then are they made into rows.
 */
#include "batch/kernel.h"
#include "stream/rows/join_state.h"

/* Lanes with a null key would all meet in one partition, so they are left out if they can be. */
bool join_defer_right(Join *join, lua_State *L, const Batch *batch, const RightLanes *lanes,
                      Problem *problem) {
  Lane kept[BATCH_LANES];
  Text items[BATCH_LANES];
  KeyProbe probes[BATCH_LANES];
  Batch rest = {.size = batch->size, .selection = {kept, 0}, .keys = batch->keys};
  const KeyProbe *all =
      key_table_probes(&join->table.keys, batch->keys, batch->selection, lanes->probes, probes);
  for (uint32_t i = 0; i < batch->selection.count; i++) {
    Lane lane = batch->selection.lanes[i];
    uint32_t place = rest.selection.count;
    kept[place] = lane;
    items[place] = lanes->items != NULL ? lanes->items[i] : (Text){0};
    probes[place] = all[i];
    rest.selection.count +=
        how_keeps_lone_right(join->how) || !has_null_key(batch->keys, join->rule.key_count, lane);
  }
  Deferring deferring = {&rest, probes, INPUT_RIGHT, lanes->prefix, .items = items};
  return holding_defer(&join->holding, L, &deferring, problem);
}

/* Replaces an item that refers to Lua by its content. */
static bool repack(Holding *holding, lua_State *L, Text *item, Problem *problem) {
  Value value;
  if (!packer_unpack_item(&holding->packer, item->bytes, &holding->scratch, &value))
    return problem_no_memory(problem);
  return holding_as_data(holding, L, &value, problem) &&
         holding_pack_item(holding, value, item, problem);
}

static bool defer_rows(Join *join, lua_State *L, uint32_t count, Problem *problem) {
  Holding *holding = &join->holding;
  const JoinTable *table = &join->table;
  Batch batch;
  Text items[BATCH_LANES];
  Column **columns = batch_new_keys(&batch, &holding->scratch, join->rule.key_count, count);
  if (columns == NULL)
    return problem_no_memory(problem);
  for (uint32_t i = 0; i < count; i++, join->deferred_rows++) {
    key_table_get(&table->keys, join_table_row(table, join->deferred_rows)->key, columns, (Lane)i);
    if (table->is_asof)
      columns[table->keys.width]->cells[i] =
          BUFFER_ITEMS(&table->index.rows, TimedRow)[join->deferred_rows].time;
    items[i] = join_table_item(table, join->deferred_rows);
    if (holding->stage.holder.kept > 0 && !repack(holding, L, &items[i], problem))
      return false;
  }
  return join_defer_right(join, L, &batch, &(RightLanes){.items = items}, problem);
}

Move join_defer_table(Join *join, lua_State *L) {
  Stage *stage = &join->holding.stage;
  Problem problem;
  uint32_t left = join_table_count(&join->table) - join->deferred_rows;
  holding_reset_scratch(&join->holding);
  if (!defer_rows(join, L, left < BATCH_LANES ? left : BATCH_LANES, &problem))
    return stage_fail_with(stage, L, &problem);
  if (left <= BATCH_LANES) {
    join_table_free(&join->table);
    stage->holder.kept = 0;
  }
  return MOVE_AGAIN;
}

/* The lanes before one whose key can never match still give their results. */
static Move refuse_left(Join *join, lua_State *L, const Batch *batch, Lane lane) {
  Holding *holding = &join->holding;
  if (!deferral_place_problem(&holding->deferral, batch, lane, &join->refusal))
    return stage_fail_no_memory(&holding->stage, L);
  stage_unpack_item(&holding->stage, L, batch, lane);
  stage_keep(&holding->stage, L, SLOT_LEFT);
  return MOVE_AGAIN;
}

/* The error of names that clash shows the left row, and so may any that the right side brings. */
static Batch project_left(Join *join, const Batch *batch) {
  const Projection *right = &join->holding.projection;
  Arena *arena = &join->holding.scratch;
  Merge merge;
  Problem unused;
  bool is_safe = join->only_shape != NULL && projection_fits(right, join->only_shape) &&
                 join_batch_is_whole(join, batch) &&
                 merge_plan(&merge, &join->rule, batch->shape, join->only_shape, arena, &unused);
  return is_safe ? projection_apply(&(Projection){.seen = right->seen}, batch, arena) : *batch;
}

Move join_defer_left(Join *join, lua_State *L, const Batch *batch) {
  Holding *holding = &join->holding;
  KeyProbe own[BATCH_LANES];
  Problem problem;
  Batch front = project_left(join, batch);
  Deferring lanes = {&front, holding_probes(&holding->stage, &join->table.keys),
                     .input = INPUT_LEFT};
  lanes.probes =
      key_table_probes(&join->table.keys, batch->keys, batch->selection, lanes.probes, own);
  front.selection.count = join_check_left(join, batch, &join->refusal);
  if (!holding_pack_items(holding, L, &lanes, &problem) ||
      !holding_defer(holding, L, &lanes, &problem))
    return stage_fail_with(&holding->stage, L, &problem);
  for (uint32_t i = 0; i < front.selection.count && join_wants_first_left(join); i++) {
    stage_unpack_item(&holding->stage, L, batch, batch->selection.lanes[i]);
    if (!join_note_first_left(join, L))
      return stage_fail_no_memory(&holding->stage, L);
  }
  return join->refusal.code == PROBLEM_NONE
             ? holding_spill_on(holding, L)
             : refuse_left(join, L, batch, batch->selection.lanes[front.selection.count]);
}

/* Output */

static bool merge_as_batch(const Join *join, const Text *rights, Arena *arena, Serving *serving) {
  const Batch left = serving->batch;
  Merge merge;
  Problem unused;
  Pairs *pairs = join_batch_is_whole(join, &left) ? ARENA_NEW(arena, Pairs, 1) : NULL;
  if (pairs == NULL ||
      !merge_plan(&merge, &join->rule, left.shape, join->only_shape, arena, &unused))
    return false;
  pairs->left = left;
  pairs->count = left.size;
  for (uint32_t i = 0; i < left.size; i++) {
    pairs->lanes[i] = (Lane)i;
    pairs->rights[i] = rights[i].length > 0 ? rights[i].bytes : NULL;
  }
  serving->findings = left.shape;
  return join_make_batch(join, pairs, &merge, arena, &serving->batch);
}

/* The findings of a merged batch are its left shape. Any other has the right items as its key. */
static bool make_rows(void *owner, Portion *portion, uint32_t done, Serving *serving) {
  enum { FEWEST_TO_MERGE = 16 }; /* Pairs are large */
  const Join *join = owner;
  Arena *arena = &portion->arena;
  Text rights[BATCH_LANES];
  Batch *batch = &serving->batch;
  if (!deferral_unpack(&join->holding.deferral, portion->records + done, portion->count - done,
                       arena, batch, rights))
    return problem_no_memory(&portion->problem);
  if (batch->size >= FEWEST_TO_MERGE && merge_as_batch(join, rights, arena, serving))
    return true;
  Value *cells = ARENA_NEW(arena, Value, batch->size);
  for (uint32_t i = 0; cells != NULL && i < batch->size; i++)
    cells[i] = (Value){.as.bytes = rights[i].length > 0 ? rights[i].bytes : NULL};
  return (cells != NULL && batch_add_key(batch, (Key){.cells = cells}, arena)) ||
         problem_no_memory(&portion->problem);
}

static bool has_stopped_short(const Join *join) {
  return join->holding.stage.failed || join->refusal.code != PROBLEM_NONE;
}

static Move give_next(Join *join, lua_State *L) {
  Holding *holding = &join->holding;
  Batch *unmerged = &join->unmerged;
  Move move = MOVE_AGAIN;
  if (unmerged->selection.count == 0) {
    const Serving *serving = holding_next_serving(holding, L, &move);
    if (serving == NULL)
      return move;
    if (serving->batch.key_count == 0)
      return join_note_merged(join, serving->findings) ? holding_give_serving(holding, serving)
                                                       : stage_fail_no_memory(&holding->stage, L);
    *unmerged = serving->batch;
  }
  Lane lane = selection_take(&unmerged->selection, 1).lanes[0];
  stage_unpack_item(&holding->stage, L, unmerged, lane);
  return join_give_one(join, L, unmerged->keys->cells[lane].as.bytes);
}

Move join_give_spilled(Join *join, lua_State *L) {
  static const Outflow rows_outflow = {holding_has_results, holding_fill_with_results, make_rows};
  Holding *holding = &join->holding;
  Stage *stage = &holding->stage;
  bool filters = how_only_filters(join->how);
  if (holding->outflow == NULL) {
    How without_lone_right = join->how == HOW_FULL ? HOW_LEFT : HOW_INNER;
    bool omits = has_stopped_short(join) && how_keeps_lone_right(join->how);
    join->deferred = (DeferredJoin){&holding->deferral, omits ? without_lone_right : join->how,
                                    &join->dropped, join->table.index.within};
    holding_begin_output(holding, filters ? &entries_outflow : &rows_outflow, false);
  }
  if (!holding_is_solved(holding))
    return holding_solve(holding, L, join->table.is_asof ? &asof_solver : &join_solver,
                         &join->deferred);
  stage->counts.dropped = join->dropped;
  Move move = filters ? holding_serve(holding, L) : give_next(join, L);
  if (move != MOVE_PULL || join->refusal.code == PROBLEM_NONE)
    return move;
  stage_push(stage, L, SLOT_LEFT);
  lua_replace(L, STAGE_ITEM);
  return stage_fail_with(stage, L, &join->refusal);
}
