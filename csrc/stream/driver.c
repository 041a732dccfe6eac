/*
 * The stages of a run form a tree with the caller at its root. The driver walks it: a pull goes up
 * to an input, and items, ends and failures come down to the consumer. A stage that ends or fails
 * is closed with everything above it, sources first, before its consumer hears of it.
 *
 * All of the walk's state is in the Run, so it can stop at a call that yields, and go on later.
 */
#include "stream/driver.h"

#include <lauxlib.h>
#include <uv.h>

#include "stream/run.h"
#include "value/error.h"

enum {
  PAUSE_NANOSECONDS = 10 * 1000 * 1000,
  MOST_PULLS_PER_CLOCK = 16,
};

static int drive(lua_State *L, Move move);

/* The root keeps the outcome of whatever is closing, and in the end that of the run. */
static Move begin_closing(Run *run, lua_State *L, Stage *stage, bool failed) {
  stage_keep(&run->root, L, SLOT_OUTCOME);
  run->root.failed = failed;
  run->current = run->closing = stage;
  return MOVE_CLOSE;
}

/* Cancellation is not a failure of the stream: nothing downstream may handle it or go on. */
static Move fail(Run *run, lua_State *L) {
  bool cancelled = error_has_code(L, -1, "cancelled");
  return begin_closing(run, L, cancelled ? &run->root : run->current, true);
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

static Move abandon_run(Stage *stage, lua_State *L) {
  return begin_closing(stage->run, L, &stage->run->root, true);
}

/* The clock is read less often while items prove quick. */
static bool pause_is_due(Run *run) {
  if (--run->until_clock > 0)
    return false;
  bool due = uv_hrtime() >= run->pause_at;
  run->pulls_per_clock =
      due ? 1 : run->pulls_per_clock + (run->pulls_per_clock < MOST_PULLS_PER_CLOCK);
  run->until_clock = run->pulls_per_clock;
  return due;
}

/* The most items that any stage has given, for a progress bar. */
static int64_t count_widest(const Stage *stage) {
  int64_t most = 0;
  for (; stage != NULL; stage = stage->input)
    most = stage->counts.output > most ? stage->counts.output : most;
  return most;
}

static Move ask(Stage *stage, lua_State *L) {
  clear_stack(L);
  stage->run->file = NULL;
  if (pause_is_due(stage->run)) {
    run_push_service(L, SERVICE_PAUSE);
    lua_pushinteger(L, count_widest(&stage->run->root));
    return stage_call(stage, 1, 1, ask_again, abandon_run);
  }
  if (stage->rest.count > 0)
    return MOVE_BATCH;
  return stage->class->pull != NULL ? stage->class->pull(stage, L) : MOVE_PULL;
}

static Move pull(Stage *stage, lua_State *L) {
  if (stage->input == NULL) {
    stage_push(stage, L, SLOT_OUTCOME);
    return stage->failed ? MOVE_FAIL : MOVE_END;
  }
  stage->run->current = stage->input;
  return ask(stage->input, L);
}

static Stage *move_down(Stage *stage, uint32_t items) {
  stage->counts.output += items;
  stage->consumer->counts.input += items;
  stage->run->current = stage->consumer;
  return stage->consumer;
}

static Move deliver_item(Stage *stage, lua_State *L) {
  Stage *consumer = move_down(stage, 1);
  return consumer->class->item(consumer, L);
}

static Move deliver_batch(Stage *stage, lua_State *L) {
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
  bool returned = status == LUA_OK || status == LUA_YIELD;
  return (returned ? run->call.then : run->call.otherwise)(run->current, L);
}

static int resume_drive(lua_State *L, int status, lua_KContext turn) {
  return drive(L, return_from_call(L, status, turn));
}

static Move call(Run *run, lua_State *L) {
  lua_KContext turn = (lua_KContext)run->turn;
  run->calling = true;
  int status = lua_pcallk(L, run->call.arguments, run->call.results, 0, turn, resume_drive);
  return return_from_call(L, status, turn);
}

/* Returns the item that reached the root, or nil once the run has finished. */
static int drive(lua_State *L, Move move) {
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
      move = begin_closing(run, L, run->current, false);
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

static Run *enter(lua_State *L) {
  lua_getiuservalue(L, STAGE_RUN, 1);
  lua_insert(L, STAGE_SLOTS);
  return lua_touserdata(L, STAGE_RUN);
}

/* (run) */
static int drive_to_next_item(lua_State *L) {
  Run *run = enter(L);
  run->current = &run->root;
  run->epoch++;
  return drive(L, MOVE_PULL);
}

/* (run, failed, err) */
static int drive_to_close(lua_State *L) {
  Run *run = enter(L);
  bool failed = lua_toboolean(L, -2);
  return drive(L, begin_closing(run, L, &run->root, failed));
}

static Move leave_with_item(Stage *stage, lua_State *L) {
  (void)stage;
  (void)L;
  return MOVE_LEAVE;
}

static const StageClass root_class = {.item = leave_with_item};

/* The first error is raised once; after it the run is simply over. */
static int give_outcome(lua_State *L, Run *run, bool may_raise) {
  lua_settop(L, STAGE_RUN);
  enter(L);
  lua_pushnil(L);
  stage_push(&run->root, L, SLOT_OUTCOME);
  if (!run->root.failed)
    return 2;
  run->root.failed = false;
  lua_pushnil(L);
  stage_keep(&run->root, L, SLOT_OUTCOME);
  return may_raise ? lua_error(L) : 0;
}

/* Both entry points drive under a protected call, with (run, turn) below it on the stack. */
static int protect(lua_State *L, Run *run, int arguments, lua_KFunction then, bool may_raise) {
  run->driving = true;
  run->calling = false;
  lua_pushinteger(L, (lua_Integer)++run->turn);
  lua_replace(L, 2);
  return then(L, lua_pcallk(L, arguments, 1, 0, may_raise, then), may_raise);
}

static bool was_taken_over(lua_State *L, const Run *run) {
  return run->turn != (uint64_t)lua_tointeger(L, 2);
}

static int after_close(lua_State *L, int status, lua_KContext may_raise) {
  Run *run = lua_touserdata(L, STAGE_RUN);
  if (was_taken_over(L, run))
    return 0;
  run->driving = false;
  if (status != LUA_OK && status != LUA_YIELD) {
    driver_collect(L);
    return may_raise ? lua_error(L) : 0;
  }
  return give_outcome(L, run, may_raise);
}

/* Closes with the error, or nil, at the top. */
static int close_run(lua_State *L, Run *run, bool failed, bool may_raise) {
  lua_pushcfunction(L, drive_to_close);
  lua_pushvalue(L, STAGE_RUN);
  lua_pushboolean(L, failed);
  lua_pushvalue(L, -4);
  return protect(L, run, 3, after_close, may_raise);
}

static int after_next(lua_State *L, int status, lua_KContext unused) {
  (void)unused;
  Run *run = lua_touserdata(L, STAGE_RUN);
  bool raised = status != LUA_OK && status != LUA_YIELD;
  if (was_taken_over(L, run))
    return raised ? lua_error(L) : 1;
  if (raised)
    return close_run(L, run, true, true);
  run->driving = false;
  return run->finished ? give_outcome(L, run, true) : 1;
}

int driver_next(lua_State *L) {
  Run *run = luaL_checkudata(L, STAGE_RUN, RUN_METATABLE);
  if (run->driving)
    return error_raise_usage(L, "this run is already being read, by a callback or another task");
  if (run->finished)
    return give_outcome(L, run, true);
  lua_settop(L, 2);
  lua_pushcfunction(L, drive_to_next_item);
  lua_pushvalue(L, STAGE_RUN);
  return protect(L, run, 1, after_next, true);
}

int driver_place(lua_State *L) {
  const Run *run = luaL_checkudata(L, STAGE_RUN, RUN_METATABLE);
  lua_pushstring(L, run->file);
  lua_pushinteger(L, run->line);
  return 2;
}

int driver_close(lua_State *L) {
  Run *run = luaL_checkudata(L, STAGE_RUN, RUN_METATABLE);
  if (run->finished)
    return 0;
  if (run->driving && !run->calling)
    return error_raise_usage(L, "a finalizer cannot close a run that is under way");
  lua_settop(L, 2);
  bool failed = !lua_isnil(L, 2);
  return close_run(L, run, failed, !failed);
}

/* (run, item) */
static int drive_from_source(lua_State *L) {
  enter(L)->calling = false;
  return drive(L, MOVE_ITEM);
}

/* An error that escapes the drive ends the run, and unwinds the function on its way. */
static int after_feed(lua_State *L, int status, lua_KContext context) {
  Run *run = lua_touserdata(L, STAGE_RUN);
  bool raised = status != LUA_OK && status != LUA_YIELD;
  if (was_taken_over(L, run))
    return raised ? lua_error(L) : 0;
  Stage *source = lua_touserdata(L, (int)context);
  if (raised) {
    enter(L);
    lua_pushvalue(L, -1);
    begin_closing(run, L, &run->root, true);
    source->must_close = false;
  }
  reducible_regain(source);
  return raised ? lua_error(L) : 0;
}

int driver_feed(lua_State *L) {
  enum { SOURCE = 3 };
  Run *run = luaL_checkudata(L, STAGE_RUN, RUN_METATABLE);
  if (run->finished || run->current->pushing_turn != run->turn)
    return error_raise_usage(L, "the run is over");
  lua_settop(L, 2);
  lua_pushlightuserdata(L, run->current);
  lua_pushcfunction(L, drive_from_source);
  lua_pushvalue(L, STAGE_RUN);
  lua_pushvalue(L, 2);
  lua_pushinteger(L, (lua_Integer)run->turn);
  lua_replace(L, 2);
  return after_feed(L, lua_pcallk(L, 2, 0, 0, SOURCE, after_feed), SOURCE);
}

int driver_collect(lua_State *L) {
  Run *run = luaL_checkudata(L, STAGE_RUN, RUN_METATABLE);
  for (Stage *stage = &run->root; run->root.first_input != NULL;) {
    while (stage->first_input != NULL)
      stage = stage->first_input;
    Stage *consumer = stage->consumer;
    run_remove_stage(stage, NULL);
    stage = consumer;
  }
  run->finished = true;
  run->turn++;
  return 0;
}

int driver_new_run(lua_State *L) {
  luaL_checktype(L, 1, LUA_TTABLE);
  lua_settop(L, 1 + SERVICE_COUNT);
  lua_createtable(L, SERVICE_COUNT + 4 * SLOTS_PER_STAGE, 0);
  lua_insert(L, 1);
  for (int service = SERVICE_COUNT; service > 0; service--)
    lua_rawseti(L, 1, service);
  Run *run = lua_newuserdatauv(L, sizeof *run, 1);
  *run = (Run){.root = {.class = &root_class, .run = run, .first_slot = SERVICE_COUNT + 1},
               .slot_count = SERVICE_COUNT + SLOT_OWN,
               .pause_at = uv_hrtime() + PAUSE_NANOSECONDS,
               .until_clock = 1};
  luaL_setmetatable(L, RUN_METATABLE);
  lua_insert(L, STAGE_RUN);
  lua_pushvalue(L, STAGE_SLOTS);
  lua_setiuservalue(L, STAGE_RUN, 1);
  run_add_input(&run->root, L);
  lua_settop(L, STAGE_RUN);
  return 1;
}
