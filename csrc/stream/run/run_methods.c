#include "stream/run/run_methods.h"

#include <lauxlib.h>
#include <uv.h>

#include "stream/run/driver.h"
#include "value/account.h"
#include "value/error.h"

static Run *enter(lua_State *L) {
  lua_getiuservalue(L, STAGE_RUN, 1);
  lua_insert(L, STAGE_SLOTS);
  Run *run = lua_touserdata(L, STAGE_RUN);
  run->account = account_enter_state(L);
  return run;
}

/* (run) */
static int drive_to_next_item(lua_State *L) {
  Run *run = enter(L);
  run->current = &run->root;
  run->epoch++;
  return driver_drive(L, MOVE_PULL);
}

/* (run, failed, err) */
static int drive_to_close(lua_State *L) {
  Run *run = enter(L);
  bool failed = lua_toboolean(L, -2);
  return driver_drive(L, driver_begin_closing(run, L, &run->root, failed));
}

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
    run_collect(L);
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

int run_next(lua_State *L) {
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

int run_place(lua_State *L) {
  const Run *run = luaL_checkudata(L, STAGE_RUN, RUN_METATABLE);
  lua_pushstring(L, run->file);
  lua_pushinteger(L, run->line);
  return 2;
}

int run_close(lua_State *L) {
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
  return driver_drive(L, MOVE_ITEM);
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
    driver_begin_closing(run, L, &run->root, true);
    source->must_close = false;
  }
  reducible_regain(source);
  return raised ? lua_error(L) : 0;
}

int run_feed(lua_State *L) {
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

int run_collect(lua_State *L) {
  run_abandon(luaL_checkudata(L, STAGE_RUN, RUN_METATABLE));
  return 0;
}

static Move leave_with_item(Stage *stage, lua_State *L) {
  (void)stage;
  (void)L;
  return MOVE_LEAVE;
}

static const StageClass root_class = {.item = leave_with_item};

int run_new(lua_State *L) {
  luaL_checktype(L, 1, LUA_TTABLE);
  lua_settop(L, 1 + SERVICE_COUNT);
  lua_createtable(L, SERVICE_COUNT + 4 * SLOTS_PER_STAGE, 0);
  lua_insert(L, 1);
  for (int service = SERVICE_COUNT; service > 0; service--)
    lua_rawseti(L, 1, service);
  Run *run = lua_newuserdatauv(L, sizeof *run, 1);
  *run = (Run){.root = {.class = &root_class, .run = run, .first_slot = SERVICE_COUNT + 1},
               .account = account_enter_state(L),
               .scheduler = scheduler_of(L),
               .references = {.table = STAGE_SLOTS, .used = SERVICE_COUNT + SLOTS_PER_STAGE},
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
