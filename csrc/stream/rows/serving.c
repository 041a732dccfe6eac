#include "stream/rows/holding.h"
#include "stream/run/run.h"

void holding_begin_output(Holding *holding, const Outflow *outflow, bool gives_items) {
  holding->outflow = outflow;
  holding->gives_items = gives_items;
  holding->portions =
      (Portions){outflow->make, holding, .threads = gives_items ? 1 : holding->threads};
}

bool portion_copy_record(Portion *portion, const char *record, size_t *bytes, Problem *problem) {
  const char *copy = arena_copy(&portion->arena, record, sort_record_size(record));
  if (copy == NULL)
    return problem_no_memory(problem);
  portion->records[portion->count++] = copy;
  *bytes += sort_record_size(record);
  return true;
}

bool holding_fill_from_merge(Holding *holding, Portion *portion, TapeMerge *merge,
                             bool (*admits)(Holding *, const char *record), Problem *problem) {
  size_t bytes = 0;
  for (int i = 0; i < BATCH_LANES && bytes < holding->portion_size && merge->front != NULL; i++) {
    if ((admits == NULL || admits(holding, merge->front)) &&
        !portion_copy_record(portion, merge->front, &bytes, problem))
      return false;
    if (!tape_merge_advance(merge, problem))
      return false;
  }
  return true;
}

static Move submit_portion(Holding *holding, lua_State *L, Portion *portion) {
  Problem problem;
  Errands errands = {0};
  if (!holding->outflow->fill(holding, portion, &problem))
    return stage_fail_with(&holding->stage, L, &problem);
  stage_ask_errands(&holding->stage, &errands);
  if (portion->count > 0)
    portions_submit(&holding->portions, &errands);
  return MOVE_AGAIN;
}

static Move take_portion(Holding *holding, lua_State *L) {
  Portions *portions = &holding->portions;
  if (holding->portion != NULL && holding->portion->problem.code != PROBLEM_NONE)
    return stage_fail_with(&holding->stage, L, &holding->portion->problem);
  holding->portion = NULL;
  if (!portions_make_room(portions))
    return stage_fail_no_memory(&holding->stage, L);
  Portion *empty = holding->outflow->has_more(holding) ? portions_next_free(portions) : NULL;
  if (empty != NULL)
    return submit_portion(holding, L, empty);
  holding->portion = portions_take(portions);
  if (holding->portion == NULL)
    return MOVE_PULL;
  holding->next = holding->portion->servings;
  return MOVE_AGAIN;
}

const Serving *holding_next_serving(Holding *holding, lua_State *L, Move *move) {
  const Serving *serving = holding->next;
  if (serving != NULL)
    holding->next = serving->next;
  else
    *move = take_portion(holding, L);
  return serving;
}

Move holding_give_serving(Holding *holding, const Serving *serving) {
  Move move = stage_give_batch(&holding->stage, &serving->batch);
  holding->stage.prepared = serving->prepared;
  return move;
}

Move holding_serve(Holding *holding, lua_State *L) {
  Move move = MOVE_AGAIN;
  if (holding->rest.selection.count == 0) {
    const Serving *serving = holding_next_serving(holding, L, &move);
    if (serving == NULL)
      return move;
    if (!holding->gives_items)
      return holding_give_serving(holding, serving);
    holding->rest = serving->batch;
  }
  Value item;
  Lane lane = selection_take(&holding->rest.selection, 1).lanes[0];
  holding_reset_scratch(holding);
  if (!batch_item(&holding->rest, lane, &holding->scratch, &item))
    return stage_fail_no_memory(&holding->stage, L);
  value_push(L, item, STAGE_SLOTS);
  holder_drop(&holding->stage.holder, item);
  holding->stage.run->file = holding->rest.origin.file;
  holding->stage.run->line = batch_line(&holding->rest, lane);
  return stage_give_item(&holding->stage, L);
}
