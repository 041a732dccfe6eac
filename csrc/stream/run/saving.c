#include "stream/run/saving.h"

#include <lauxlib.h>
#include <uv.h>

#include "stream/run/driver.h"
#include "stream/run/gather.h"
#include "stream/run/resumption.h"
#include "stream/run/run_methods.h"

/* Goes through `top` and all that is upstream of it, each stage before its inputs. */
static Stage *next_under(const Stage *top, const Stage *stage) {
  if (stage->first_input != NULL)
    return stage->first_input;
  while (stage != top && stage->next_input == NULL)
    stage = stage->consumer;
  return stage != top ? stage->next_input : NULL;
}

static bool can_save_all(Run *run) {
  for (const Stage *stage = &run->root; stage != NULL; stage = next_under(&run->root, stage)) {
    if (stage->resumption != NULL && !resumption_can_save(stage))
      return false;
  }
  return true;
}

/*
 * A stage's mark counts the lanes that were held back. Once they have gone on, a save would lose
 * them until the consumer has made a mark of its own.
 */
static bool marks_agree(Run *run) {
  for (const Stage *stage = &run->root; stage != NULL; stage = next_under(&run->root, stage)) {
    if (stage->resumption != NULL && stage->consumer != &run->root &&
        stage_taken_since_mark(stage) < 0)
      return false;
  }
  return true;
}

/* What has ended needs no state, but for that which is always at hand. Returns a stage that failed.
 */
static Stage *save_under(Stage *top, lua_State *L, bool has_ended, Problem *problem) {
  for (Stage *stage = top; stage != NULL; stage = next_under(top, stage)) {
    bool with_state = !has_ended || stage->class->can_save == NULL;
    if (stage->class == &gather_stage
            ? !gather_save(stage, L, problem)
            : stage->resumption != NULL && !resumption_save(stage, L, with_state, problem))
      return stage;
  }
  return NULL;
}

static void set_due(Saving *saving, double ms) {
  const double longest = 1e15;
  saving->due_at = uv_hrtime() + (uint64_t)(ms < longest / 1e6 ? ms * 1e6 : longest);
}

/* One that had ended in an earlier run has nothing new to tell. */
static Move close_ended(Stage *stage, lua_State *L) {
  Resumption *resumption = stage->resumption;
  Problem problem;
  Stage *culprit = NULL;
  if (stage->run->saving.is_on && (resumption == NULL || !resumption->has_ended)) {
    if (resumption != NULL) {
      resumption->has_ended = true;
      resumption_note_taken(stage, 0);
    }
    culprit = save_under(stage, L, true, &problem);
  }
  if (culprit == NULL)
    return driver_begin_closing(stage->run, L, stage, false);
  stage->run->saving.is_on = false;
  return stage_fail_with(stage, L, &problem);
}

/* Goes on as the run would have without the save. */
static Move leave_save(Run *run, lua_State *L) {
  Saving *saving = &run->saving;
  Occasion occasion = saving->occasion;
  saving->occasion = OCCASION_NONE;
  saving->flushing = NULL;
  saving->is_on = occasion == OCCASION_DUE;
  run->current = saving->origin;
  if (occasion == OCCASION_DUE)
    return MOVE_AGAIN;
  stage_push(&run->root, L, SLOT_AFTER_SAVE);
  return occasion == OCCASION_END ? driver_begin_closing(run, L, saving->origin, false)
                                  : driver_begin_closing(run, L, &run->root, true);
}

static Move after_save(Stage *stage, lua_State *L) {
  set_due(&stage->run->saving, lua_tonumber(L, -1));
  stage->run->clock_read_at = 0; /* so that the run moves before the next */
  stowage_trim(run_stowage(stage->run, L));
  return leave_save(stage->run, L);
}

static Move fail_to_save(Stage *stage, lua_State *L) {
  (void)stage;
  (void)L;
  return MOVE_FAIL;
}

static Move save_all(Run *run, lua_State *L) {
  static const char *const occasions[] = {
      [OCCASION_DUE] = "due", [OCCASION_END] = "end", [OCCASION_FAILURE] = "failure"};
  Problem problem;
  Stage *culprit = save_under(&run->root, L, false, &problem);
  run->current = culprit != NULL ? culprit : run->saving.origin;
  if (culprit != NULL)
    return stage_fail_with(culprit, L, &problem);
  stage_push(&run->root, L, SLOT_SAVE);
  lua_pushstring(L, occasions[run->saving.occasion]);
  return stage_call(run->current, 1, 1, after_save, fail_to_save);
}

/* Lanes that are held back belong to no mark, so they go on first. */
static Move go_on_saving(Run *run, lua_State *L) {
  lua_settop(L, STAGE_ITEM - 1);
  lua_pushnil(L);
  run->file = NULL;
  for (Stage *stage = &run->root; stage != NULL; stage = next_under(&run->root, stage)) {
    run->current = run->saving.flushing = stage;
    Move move = stage->class->flush != NULL ? stage->class->flush(stage, L) : MOVE_PULL;
    if (move != MOVE_PULL)
      return move;
  }
  run->saving.flushing = NULL;
  if (can_save_all(run) && marks_agree(run))
    return save_all(run, L);
  run->clock_read_at = 0;
  return leave_save(run, L);
}

static Move begin_save(Run *run, lua_State *L, Occasion occasion) {
  run->saving.occasion = occasion;
  run->saving.origin = run->current;
  return can_save_all(run) ? go_on_saving(run, L) : leave_save(run, L);
}

bool saving_takes_turn(Stage *stage, lua_State *L, Move *move) {
  Run *run = stage->run;
  if (run->saving.occasion != OCCASION_NONE) {
    if (stage != run->saving.flushing || stage->rest.count > 0)
      return false;
    *move = go_on_saving(run, L);
    return true;
  }
  if (!can_save_all(run))
    return false;
  *move = begin_save(run, L, OCCASION_DUE);
  return true;
}

Move saving_end(Stage *stage, lua_State *L) {
  bool saves_first =
      stage->resumption != NULL && stage_push_field(stage, L, "saves_at_end") != LUA_TNIL;
  lua_pop(L, stage->resumption != NULL);
  if (!saves_first)
    return close_ended(stage, L);
  stage_keep(&stage->run->root, L, SLOT_AFTER_SAVE);
  return begin_save(stage->run, L, OCCASION_END);
}

/* A failure while the run is being saved is not saved in its turn, and hides no earlier one. */
Move saving_fail(Run *run, lua_State *L) {
  Saving *saving = &run->saving;
  Occasion interrupted = saving->occasion;
  if (interrupted != OCCASION_FAILURE)
    stage_keep(&run->root, L, SLOT_AFTER_SAVE);
  if (interrupted == OCCASION_NONE)
    return begin_save(run, L, OCCASION_FAILURE);
  saving->occasion = OCCASION_FAILURE;
  return leave_save(run, L);
}

int run_save_with(lua_State *L) {
  Run *run = luaL_checkudata(L, STAGE_RUN, RUN_METATABLE);
  set_due(&run->saving, luaL_checknumber(L, 3));
  lua_getiuservalue(L, STAGE_RUN, 1);
  lua_pushvalue(L, 2);
  lua_rawseti(L, -2, run->root.first_slot + SLOT_SAVE);
  run->saving.is_on = true;
  return 0;
}
