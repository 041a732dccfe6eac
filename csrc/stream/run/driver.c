/*
 * The stages of a run form a tree with the caller at its root. The driver walks it: a pull goes up
 * to an input, and items, ends and failures come down to the consumer. A stage that ends or fails
 * is closed with everything above it, sources first, before its consumer hears of it.
 *
 * All of the walk's state is in the Run, so it can stop at a call that yields, and go on later.
 */
#include "stream/run/driver.h"

#include <uv.h>

#include "stream/run/gather.h"
#include "stream/run/resumption.h"
#include "value/error.h"

enum { MOST_PULLS_PER_CLOCK = 16, QUICK_NANOSECONDS = 250 * 1000 };

Move driver_begin_closing(Run *run, lua_State *L, Stage *stage, bool failed) {
  stage_keep(&run->root, L, SLOT_OUTCOME);
  run->root.failed = failed;
  run->current = run->closing = stage;
  return MOVE_CLOSE;
}

/* Nothing downstream may handle the error, or go on. */
static Move abandon_run(Stage *stage, lua_State *L) {
  Run *run = stage->run;
  return run->saving.is_on ? saving_fail(run, L) : driver_begin_closing(run, L, &run->root, true);
}

/* Cancellation is not a failure of the stream; and with a checkpoint, what is held stays held. */
static Move fail(Run *run, lua_State *L) {
  const Stage *stage = run->current;
  bool is_saved = stage->resumption != NULL || run->saving.occasion != OCCASION_NONE ||
                  (stage->class == &gather_stage && stage->consumer->resumption != NULL);
  if ((run->saving.is_on && is_saved) || error_has_code(L, -1, "cancelled"))
    return abandon_run(run->current, L);
  return driver_begin_closing(run, L, run->current, true);
}

static Move end(Run *run, lua_State *L) {
  return run->saving.is_on ? saving_end(run->current, L)
                           : driver_begin_closing(run, L, run->current, false);
}

static Move go_on_closing(Stage *stage, lua_State *L) {
  (void)stage;
  (void)L;
  return MOVE_CLOSE;
}

Move run_fail_in_cleanup(Stage *stage, lua_State *L) {
  Stage *root = &stage->run->root;
  if (!root->failed)
    stage_keep(root, L, SLOT_OUTCOME);
  root->failed = true;
  return MOVE_CLOSE;
}

static Move call_close(Stage *stage, lua_State *L) {
  const Stage *root = &stage->run->root;
  stage->must_close = false;
  run_push_service(L, SERVICE_CLOSE);
  stage_push(stage, L, SLOT_NODE);
  lua_pushboolean(L, root->failed);
  stage_push(root, L, SLOT_OUTCOME);
  return stage_call(stage, 3, 0, go_on_closing, run_fail_in_cleanup);
}

static Move tell_of_finish(Stage *consumer, lua_State *L) {
  const Stage *root = &consumer->run->root;
  stage_push(root, L, SLOT_OUTCOME);
  stage_keep(consumer, L, SLOT_OUTCOME);
  consumer->failed = root->failed;
  return consumer->class->finish != NULL ? consumer->class->finish(consumer, L) : MOVE_PULL;
}

static void clear_stack(lua_State *L) {
  lua_settop(L, STAGE_ITEM - 1);
  lua_pushnil(L);
}

static Move close_one_stage(Run *run, lua_State *L) {
  Stage *stage = run->current;
  while (stage->first_input != NULL)
    stage = stage->first_input;
  run->current = stage;
  clear_stack(L);
  if (stage == &run->root) {
    buffer_free(&run->references.links);
    run->finished = true;
    return MOVE_LEAVE;
  }
  if (stage->must_close)
    return call_close(stage, L);
  if (stage->pushing_turn == run->turn)
    return MOVE_LEAVE; /* closing goes on when its function has returned */
  bool is_last = stage == run->closing;
  Stage *consumer = stage->consumer;
  run_remove_stage(stage, L);
  run->current = consumer;
  return is_last ? tell_of_finish(consumer, L) : MOVE_CLOSE;
}

static Move ask_again(Stage *stage, lua_State *L) {
  stage->run->epoch -= !lua_toboolean(L, -1); /* nobody else had a turn */
  stage->run->pause_at = uv_hrtime() + PAUSE_NANOSECONDS;
  return MOVE_AGAIN;
}

/* The clock is read less often while items prove quick. */
static bool pause_is_due(Run *run) {
  if (--run->until_clock > 0)
    return false;
  uint64_t now = uv_hrtime();
  bool due = now >= run->pause_at || scheduler_wants_pause(run->scheduler, now);
  bool is_slow = now - run->clock_read_at > QUICK_NANOSECONDS;
  run->clock_read_at = now;
  run->pulls_per_clock =
      due || is_slow ? 1 : run->pulls_per_clock + (run->pulls_per_clock < MOST_PULLS_PER_CLOCK);
  run->until_clock = run->pulls_per_clock + due; /* the pull that paused is not stopped again */
  return due;
}

/* The most items that any stage has given, for a progress bar. */
static int64_t count_widest(const Stage *stage) {
  int64_t most = 0;
  for (; stage != NULL; stage = stage->input)
    most = stage->counts.output > most ? stage->counts.output : most;
  return most;
}

static Move pause_run(Stage *stage, lua_State *L) {
  run_push_service(L, SERVICE_PAUSE);
  lua_pushinteger(L, count_widest(&stage->run->root));
  return stage_call(stage, 1, 1, ask_again, abandon_run);
}

static inline Move ask_stage(Stage *stage, lua_State *L) {
  if (stage->rest.count > 0)
    return MOVE_BATCH;
  return stage->class->pull != NULL ? stage->class->pull(stage, L) : MOVE_PULL;
}

/* There is no pause within a save. */
static Move ask_with_checkpoint(Stage *stage, lua_State *L) {
  Run *run = stage->run;
  const Resumption *resumption = stage->resumption;
  bool is_saving = run->saving.occasion != OCCASION_NONE;
  Move move = MOVE_AGAIN;
  if (resumption != NULL && resumption->damage.code != PROBLEM_NONE) {
    run->saving.is_on = false;
    return stage_fail_with(stage, L, &resumption->damage);
  }
  if (resumption != NULL && stage->class->mark != NULL && stage->rest.count == 0 && !is_saving)
    stage->class->mark(stage);
  bool is_due = run->saving.is_on && run->clock_read_at >= run->saving.due_at;
  if ((is_saving || is_due) && saving_takes_turn(stage, L, &move))
    return move;
  if (!is_saving && pause_is_due(run))
    return pause_run(stage, L);
  return resumption != NULL && resumption->has_ended ? stage_end(stage, L) : ask_stage(stage, L);
}

static Move ask(Stage *stage, lua_State *L) {
  clear_stack(L);
  stage->run->file = NULL;
  if (stage->run->saving.is_on || stage->resumption != NULL)
    return ask_with_checkpoint(stage, L);
  return pause_is_due(stage->run) ? pause_run(stage, L) : ask_stage(stage, L);
}

static Move pull(Stage *stage, lua_State *L) {
  if (stage->input == NULL) {
    stage_push(stage, L, SLOT_OUTCOME);
    return stage->failed ? MOVE_FAIL : MOVE_END;
  }
  if (stage->resumption != NULL && stage->class->form == NULL)
    stage_mark(stage); /* or else its gather does */
  stage->run->current = stage->input;
  return ask(stage->input, L);
}

static Stage *move_down(Stage *stage, uint32_t items) {
  stage->counts.output += items;
  stage->consumer->counts.input += items;
  stage->consumer->has_taken = true;
  stage->run->current = stage->consumer;
  return stage->consumer;
}

/* Of so many items, how many an earlier run has used. They count as given. */
static uint32_t drop_used(Stage *stage, uint32_t items) {
  if (stage->resumption == NULL || stage->resumption->to_drop <= 0)
    return 0;
  uint32_t used = stage->resumption->to_drop < items ? (uint32_t)stage->resumption->to_drop : items;
  stage->resumption->to_drop -= used;
  stage->counts.output += used;
  stage->prepared = NULL;
  return used;
}

static Move deliver_item(Stage *stage, lua_State *L) {
  if (drop_used(stage, 1) > 0)
    return MOVE_AGAIN;
  Stage *consumer = move_down(stage, 1);
  return consumer->class->item(consumer, L);
}

static Move deliver_batch(Stage *stage, lua_State *L) {
  if (selection_take(&stage->rest, drop_used(stage, stage->rest.count)).count > 0)
    return MOVE_AGAIN;
  if (stage->consumer->class->batch == NULL) {
    stage_unpack(stage, L, &stage->batch, selection_take(&stage->rest, 1).lanes[0]);
    return MOVE_ITEM;
  }
  stage->batch.selection = selection_take(&stage->rest, BATCH_LANES);
  Stage *consumer = move_down(stage, stage->batch.selection.count);
  clear_stack(L);
  return consumer->class->batch(consumer, L, &stage->batch);
}

/* `turn` tells a drive that wakes up whether a `close` has taken the run over meanwhile. */
static Move return_from_call(lua_State *L, int status, lua_KContext turn) {
  Run *run = lua_touserdata(L, STAGE_RUN);
  if (run->turn != (uint64_t)turn) {
    if (status != LUA_OK && status != LUA_YIELD)
      lua_error(L);
    clear_stack(L);
    return MOVE_LEAVE;
  }
  run->calling = false;
  account_enter(run->account);
  bool returned = status == LUA_OK || status == LUA_YIELD;
  return (returned ? run->call.then : run->call.otherwise)(run->current, L);
}

static int resume_drive(lua_State *L, int status, lua_KContext turn) {
  Run *run = lua_touserdata(L, STAGE_RUN);
  if (scheduler_wants_pause(run->scheduler, 0))
    run->until_clock = 1;
  return driver_drive(L, return_from_call(L, status, turn));
}

static Move call(Run *run, lua_State *L) {
  lua_KContext turn = (lua_KContext)run->turn;
  run->calling = true;
  int status = lua_pcallk(L, run->call.arguments, run->call.results, 0, turn, resume_drive);
  return return_from_call(L, status, turn);
}

int driver_drive(lua_State *L, Move move) {
  Run *run = lua_touserdata(L, STAGE_RUN);
  for (;;) {
    switch (move) {
    case MOVE_PULL:
      move = pull(run->current, L);
      break;
    case MOVE_AGAIN:
      move = ask(run->current, L);
      break;
    case MOVE_ITEM:
      move = deliver_item(run->current, L);
      break;
    case MOVE_BATCH:
      move = deliver_batch(run->current, L);
      break;
    case MOVE_CALL:
      move = call(run, L);
      break;
    case MOVE_END:
      move = end(run, L);
      break;
    case MOVE_FAIL:
      move = fail(run, L);
      break;
    case MOVE_CLOSE:
      move = close_one_stage(run, L);
      break;
    case MOVE_LEAVE:
      lua_settop(L, STAGE_ITEM);
      return 1;
    }
  }
}
