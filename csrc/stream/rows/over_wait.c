/* Rows of `over` that wait for their answers. In a portion, these are the extra of each entry. */
#include "batch/rows.h"
#include "stream/rows/over_state.h"

bool over_hold(Over *over, lua_State *L, const Batch *rows, WindowLanes lanes, Problem *problem) {
  Holding *holding = &over->holding;
  for (uint32_t i = 0; rows->original != 0 && i < rows->shape->count * rows->selection.count; i++)
    holder_keep(&holding->stage.holder, rows->columns[i]->cells[rows->selection.lanes[0]]);
  over->is_stuck = false;
  holding_reset_scratch(holding);
  Batch held = projection_apply(&holding->projection, rows, &holding->scratch);
  Deferring entries = {.batch = &held};
  return (answers_expect(&over->answers, rows->selection.count) || problem_no_memory(problem)) &&
         holding_pack_items(holding, L, &entries, problem) &&
         holding_spool(holding, &over->waiting, &entries, NULL, problem) &&
         windows_answer(&over->windows, lanes, &over->answers, problem) &&
         ranks_add(&over->ranks, lanes.keys, lanes.members, lanes.ordinals, problem);
}

static bool has_more(const Holding *holding) {
  const Over *over = (const Over *)holding;
  return !over->is_stuck && !spool_is_empty(&over->waiting);
}

static const char *join_record(Over *over, const char *record, Arena *arena) {
  Text entry = sort_record_item(record), cells = buffer_text(&over->cells);
  SortRecordHead head = {0, (uint32_t)(entry.length + cells.length)};
  char *made = entry.length + cells.length > UINT32_MAX
                   ? NULL
                   : arena_alloc(arena, sizeof head + head.item_length);
  if (made != NULL) {
    memcpy(made, &head, sizeof head);
    memcpy(made + sizeof head, entry.bytes, entry.length);
    memcpy(made + sizeof head + entry.length, cells.bytes, cells.length);
  }
  return made;
}

static bool fill(Holding *holding, Portion *portion, Problem *problem) {
  Over *over = (Over *)holding;
  for (size_t bytes = 0;
       portion->count < BATCH_LANES && bytes < holding->portion_size && has_more(holding);) {
    const char *record = NULL;
    bool is_whole = false;
    buffer_clear(&over->cells);
    if (!answers_take(&over->answers, &over->cells, &is_whole, problem) ||
        (is_whole && !spool_take(&over->waiting, &record, problem)))
      return false;
    over->is_stuck = !is_whole;
    if (over->is_stuck)
      break;
    record = portion->records[portion->count++] = join_record(over, record, &portion->arena);
    if (record == NULL)
      return problem_no_memory(problem);
    bytes += sort_record_size(record);
  }
  return true;
}

static bool make_rows(void *owner, Portion *portion, uint32_t done, Serving *serving) {
  const Over *over = owner;
  const uint32_t width = over->windows.count;
  Arena *arena = &portion->arena;
  Batch *rows = &serving->batch, keys;
  Text extras[BATCH_LANES];
  Edit edit;
  if (!deferral_unpack(&over->holding.deferral, portion->records + done, portion->count - done,
                       arena, rows, extras) ||
      !batch_keep_leading_rows(rows, arena, &portion->problem))
    return problem_no_memory(&portion->problem);
  Column **cells = batch_new_keys(&keys, arena, width, rows->size);
  bool is_made = cells != NULL && edit_plan_columns(&edit, rows->shape, over->fields, width, arena);
  for (uint32_t i = 0; is_made && i < rows->size; i++)
    is_made = packer_unpack_cells(&over->holding.packer, extras[i].bytes, arena, cells, width,
                                  (Lane)i) != NULL;
  return (is_made && edit_apply(&edit, rows, cells, arena)) || problem_no_memory(&portion->problem);
}

/* Threads begin only after the input, as a later row may refer to Lua or have a new shape. */
Move over_give_waiting(Over *over, lua_State *L) {
  static const Outflow outflow = {has_more, fill, make_rows};
  Holding *holding = &over->holding;
  if (holding->outflow == NULL)
    holding_begin_output(holding, &outflow, over->phase != OVER_GIVE);
  if (holding->portion == NULL)
    holding->gives_items = holding->stage.holder.kept > 0;
  if (holding->gives_items)
    holding->portions.threads = 1;
  return holding_serve(holding, L);
}

/* After a failure no group is known to be whole, so only what has been answered can be given. */
static bool work(Over *over, Problem *problem) {
  bool is_done = false;
  if (over->phase == OVER_REGATHER) {
    bool has_worked = over_regather(over, &is_done, problem);
    over->phase = is_done ? OVER_CONCLUDE : OVER_REGATHER;
    return has_worked;
  }
  if (over->phase == OVER_RANK) {
    if (!ranks_conclude(&over->ranks, &over->answers, &is_done, problem))
      return false;
    if (is_done) {
      ranks_free(&over->ranks);
      over->phase = OVER_GIVE;
      over->is_stuck = false;
      over->holding.packer.is_sealed = true;
    }
    return true;
  }
  is_done = over_has_stopped_short(over);
  if ((!is_done && !windows_conclude(&over->windows, &over->answers, &is_done, problem)) ||
      !external_sort_start(&over->deferred, problem))
    return false;
  if (is_done) {
    windows_empty(&over->windows);
    over->phase = over->deferred.front != NULL ? OVER_REGATHER : OVER_RANK;
  }
  return true;
}

Move over_go_on(Over *over, lua_State *L) {
  Stage *stage = &over->holding.stage;
  Problem problem;
  bool gives_nothing = over_has_stopped_short(over) && over->furthest > WINDOW_LEAD;
  if (over->phase == OVER_TAKE)
    over->phase = OVER_CONCLUDE;
  if (!gives_nothing && over->phase != OVER_GIVE)
    return work(over, &problem) ? over_check_size(over, L) : stage_fail_with(stage, L, &problem);
  Move move = gives_nothing ? MOVE_PULL : over_give_waiting(over, L);
  if (move != MOVE_PULL || over->refusal.code == PROBLEM_NONE)
    return move;
  stage_push(stage, L, SLOT_CULPRIT);
  lua_replace(L, STAGE_ITEM);
  return stage_fail_with(stage, L, &over->refusal);
}
