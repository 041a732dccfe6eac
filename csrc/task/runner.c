#include "task/runner.h"

#include "task/clock.h"
#include "task/ready.h"
#include "task/tree.h"
#include "task/watch.h"
#include "value/error.h"

enum { MOST_IDLE_RUNNERS = 256 };

/* Places on the stack of a task's coroutine. */
enum { SCHEDULER = 1, TASK, HANDLER, RESULTS };

Runner *runner_push_new(lua_State *L) {
  Runner *runner = lua_newuserdatauv(L, sizeof *runner, RUNNER_DEADLOCK);
  *runner = (Runner){.timer.sleeper = runner};
  ring_init(&runner->in_line);
  return runner;
}

void runner_withdraw(lua_State *L, Runner *runner) {
  ring_leave(&runner->in_line);
  timer_clear(L, &runner->timer);
  runner->is_served = false;
  if (runner->held_values == 0)
    return;
  push_ref(L, runner->ref);
  for (int value = RUNNER_WHAT; value <= RUNNER_DEADLOCK; value++) {
    if ((runner->held_values & 1U << value) != 0) {
      lua_pushnil(L);
      lua_setiuservalue(L, -2, value);
    }
  }
  runner->held_values = 0;
  lua_pop(L, 1);
}

static void end(lua_State *L, Scheduler *scheduler, Task *task) {
  if (task->runner != NULL)
    runner_withdraw(L, task->runner);
  task->runner = NULL;
  task->phase = PHASE_ENDED;
  task->was_told |= task->is_cancelled && !ring_is_empty(&task->children);
  task_settle(L, scheduler, task);
}

/* A script can get hold of a task's coroutine and resume it. The task then ends in its own turn. */
static int go_on_in_turn(lua_State *L, int status, lua_KFunction go_on) {
  return lua_yieldk(L, 0, (lua_KContext)lua_gettop(L) << 8 | status, go_on);
}

/* The scheduler, if it is the turn of this coroutine's task. */
static Scheduler *check_turn(lua_State *L, int *status, lua_KContext context) {
  if (context != 0) {
    *status = (int)(context & 0xff);
    lua_settop(L, (int)(context >> 8));
  }
  Scheduler *scheduler = lua_touserdata(L, SCHEDULER);
  const Task *running = scheduler->running;
  return running != NULL && running->runner != NULL && running->runner->thread == L ? scheduler
                                                                                    : NULL;
}

static int after_closing(lua_State *L, int status, lua_KContext context) {
  Scheduler *scheduler = check_turn(L, &status, context);
  if (scheduler == NULL)
    return go_on_in_turn(L, status, after_closing);
  if (status != LUA_OK && status != LUA_YIELD)
    task_fail(L, scheduler, scheduler->running);
  end(L, scheduler, scheduler->running);
  return 0;
}

static void keep_results(lua_State *L, Task *task) {
  int last = lua_gettop(L);
  if (last > RESULTS)
    luaL_checkstack(L, LUA_MINSTACK, NULL);
  values_pack(L, RESULTS, last);
  if (!task->has_failed) {
    lua_setiuservalue(L, TASK, TASK_VALUE);
    task->values = last - RESULTS + 1;
  }
}

static int after_body(lua_State *L, int status, lua_KContext context) {
  Scheduler *scheduler = check_turn(L, &status, context);
  if (scheduler == NULL)
    return go_on_in_turn(L, status, after_body);
  Task *task = scheduler->running;
  if (status == LUA_OK || status == LUA_YIELD)
    keep_results(L, task);
  else if (task->is_cancelled && error_has_code(L, -1, "cancelled"))
    task->was_told = true;
  else
    task_fail(L, scheduler, task);
  if (!task->has_notes || task_push_note(L, task, "resources") == LUA_TNIL) {
    end(L, scheduler, task);
    return 0;
  }
  push_service(L, scheduler, SERVICE_CLOSE_RESOURCES);
  lua_pushvalue(L, TASK);
  return after_closing(L, lua_pcallk(L, 1, 0, 0, 0, after_closing), 0);
}

/* The body runs protected, so its `<close>` variables can still wait as an error unwinds it. */
static int run_body(lua_State *L) {
  const Scheduler *scheduler = lua_touserdata(L, SCHEDULER);
  Task *task = scheduler->running;
  if (scheduler->is_traced)
    push_service(L, scheduler, SERVICE_TRACE);
  else
    lua_pushnil(L);
  if (task->is_cancelled) {
    task->was_told = true;
    return after_body(L, LUA_OK, 0);
  }
  lua_getiuservalue(L, TASK, TASK_VALUE);
  task_take_arguments(L, task, TASK);
  int handler = scheduler->is_traced ? HANDLER : 0;
  return after_body(L, lua_pcallk(L, task->values, LUA_MULTRET, handler, 0, after_body), 0);
}

/* (scheduler) */
static int make_idle_runner(lua_State *L) {
  Scheduler *scheduler = lua_touserdata(L, 1);
  Runner *runner = runner_push_new(L);
  runner->thread = lua_newthread(L);
  lua_setiuservalue(L, -2, RUNNER_THREAD);
  runner->ref = luaL_ref(L, LUA_REGISTRYINDEX);
  ring_insert_before(&scheduler->idle_runners, &runner->in_line);
  scheduler->idle_count++;
  return 0;
}

/* NULL, with the error at the top, if there is no memory for one. */
static Runner *take_runner(lua_State *L, Scheduler *scheduler) {
  if (scheduler->idle_count == 0) {
    lua_pushcfunction(L, make_idle_runner);
    lua_pushlightuserdata(L, scheduler);
    if (!scheduler_call(L, 1, 0))
      return NULL;
  }
  Runner *runner = RING_MEMBER(scheduler->idle_runners.before, Runner, in_line);
  ring_leave(&runner->in_line);
  scheduler->idle_count--;
  return runner;
}

static void put_away(lua_State *L, Scheduler *scheduler, Runner *runner, bool is_sound) {
  runner->task = NULL;
  if (is_sound && scheduler->idle_count < MOST_IDLE_RUNNERS) {
    ring_insert_before(&scheduler->idle_runners, &runner->in_line);
    scheduler->idle_count++;
  } else {
    luaL_unref(L, LUA_REGISTRYINDEX, runner->ref);
  }
}

/* For a task whose coroutine has died, or could not be made, with the error at the top. */
static void end_abruptly(lua_State *L, Scheduler *scheduler, Task *task) {
  if (task->phase == PHASE_ENDED) { /* a return hook has raised */
    scheduler_lose(L, scheduler);
    return;
  }
  ring_leave(&task->queued);
  task->phase = PHASE_RUNNING;
  task_fail(L, scheduler, task);
  end(L, scheduler, task);
}

static void take_turn(lua_State *L, Scheduler *scheduler, Task *task) {
  Runner *runner = task->runner;
  bool is_first = runner == NULL;
  if (is_first && (runner = take_runner(L, scheduler)) == NULL) {
    end_abruptly(L, scheduler, task);
    return;
  }
  lua_State *thread = runner->thread;
  if (is_first) {
    task->runner = runner;
    runner->task = task;
    lua_pushcfunction(thread, run_body);
    lua_pushlightuserdata(thread, scheduler);
    push_ref(thread, task->ref);
  }
  watch_begin_turn(L, scheduler, thread, is_first);
  int results, status = lua_resume(thread, L, is_first ? 2 : 0, &results);
  watch_end_turn(L, scheduler);
  if (status == LUA_YIELD) {
    if (results > 0)
      lua_pop(thread, results);
    if (task->phase == PHASE_RUNNING) {
      push_service(L, scheduler, ERROR_STRAY_YIELD);
      task_fail(L, scheduler, task);
      task_make_ready(scheduler, task);
    }
    return;
  }
  if (status != LUA_OK) {
    lua_xmove(thread, L, 1);
    end_abruptly(L, scheduler, task);
  }
  put_away(L, scheduler, runner, status == LUA_OK);
}

void runner_resume(lua_State *L, Scheduler *scheduler, Task *task) {
  scheduler->running = task;
  take_turn(L, scheduler, task);
  scheduler->running = NULL;
  if (task->outcome != OUTCOME_NONE)
    task_release(L, scheduler, task);
}
