#include "stream/rows/shaper.h"

#include "batch/rows.h"
#include "stream/run/run.h"

static bool read_original(Shaper *shaper, Stage *stage, lua_State *L, bool goes_deep, Batch *batch,
                          Problem *problem) {
  Batch made;
  if (!batch_new(&made, &shaper->arena, NULL, batch->size))
    return problem_no_memory(problem);
  batch->columns = made.columns;
  stage_unpack_item(stage, L, batch, batch->selection.lanes[0]);
  goes_deep = goes_deep && lua_istable(L, STAGE_ITEM) && !table_is_object(L, STAGE_ITEM);
  Reading reading = {&shaper->arena, problem,        STAGE_SLOTS,  !goes_deep,
                     goes_deep,      &stage->holder, &shaper->memo};
  return value_read(L, STAGE_ITEM, &reading, &made.columns[0]->cells[batch->selection.lanes[0]]);
}

bool shaper_take(Shaper *shaper, Stage *stage, lua_State *L, uint32_t most, bool goes_deep,
                 Batch *batch, Problem *problem) {
  const Batch given = *batch;
  Selection rest = given.selection;
  shape_memo_detach(&shaper->memo);
  arena_reset(&shaper->arena);
  batch->selection.count = rest.count < most ? rest.count : most;
  bool is_taken =
      (batch->original == 0 || read_original(shaper, stage, L, goes_deep, batch, problem)) &&
      batch_keep_leading_rows(batch, &shaper->arena, problem);
  selection_take(&rest, batch->selection.count);
  if (rest.count > 0)
    stage_put_back(stage, rest);
  if (!is_taken)
    stage_unpack_item(stage, L, &given, given.selection.lanes[0]);
  return is_taken;
}

bool shaper_has_plan(Shaper *shaper, const Shape *shape) {
  if (shaper->edit.from != NULL && shape_equal(shaper->edit.from, shape))
    return true;
  shaper->edit = (Edit){0};
  arena_reset(&shaper->plans);
  return false;
}

Move shaper_give(Shaper *shaper, Stage *stage, lua_State *L, const Batch *batch) {
  Batch keyless = *batch;
  keyless.key_count = 0;
  if (batch->original == 0 || batch->selection.count == 0)
    return stage_give_batch(stage, &keyless);
  shaper->rest = keyless;
  return shaper_give_rest(shaper, stage, L);
}

Move shaper_give_rest(Shaper *shaper, Stage *stage, lua_State *L) {
  Lane lane = selection_take(&shaper->rest.selection, 1).lanes[0];
  Value item;
  if (!batch_item(&shaper->rest, lane, &shaper->arena, &item))
    return stage_fail_no_memory(stage, L);
  stage->run->file = shaper->rest.origin.file;
  stage->run->line = batch_line(&shaper->rest, lane);
  value_push(L, item, STAGE_SLOTS);
  return stage_give_item(stage, L);
}

void shaper_free(Shaper *shaper) {
  shape_memo_free(&shaper->memo);
  arena_free(&shaper->arena);
  arena_free(&shaper->plans);
}
