#include "task/drive.h"

#include "task/clock.h"
#include "task/ready.h"
#include "task/runner.h"

enum { MS_BETWEEN_TURNS = 1 };

static bool is_out_of_budget(const Scheduler *scheduler) {
  return scheduler->poll_ends < HUGE_VAL && real_time() >= scheduler->poll_ends;
}

/* Runs the tasks of one round, or up to `outside`. */
static void run_round(lua_State *L, Scheduler *scheduler) {
  if (ring_is_empty(&scheduler->round))
    ring_append_all(&scheduler->round, &scheduler->next_round);
  do {
    Task *task = RING_MEMBER(scheduler->round.after, Task, queued);
    assert(task->phase == PHASE_READY);
    ring_leave(&task->queued);
    task->phase = PHASE_RUNNING;
    task->is_deferred = false;
    scheduler->switches++;
    if (task == scheduler->outside)
      return;
    scheduler->pause_at = scheduler->poll_ends;
    runner_resume(L, scheduler, task);
    scheduler_assert_invariants(scheduler);
  } while (!ring_is_empty(&scheduler->round) && !is_out_of_budget(scheduler));
}

/* The newest virtual clock moves, once no task could run before that. */
static bool move_virtual_clock(lua_State *L, Scheduler *scheduler) {
  if (scheduler_has_ready(scheduler) || !ring_is_empty(&scheduler->deferred) ||
      ring_is_empty(&scheduler->virtual_clocks))
    return false;
  Clock *clock = RING_MEMBER(scheduler->virtual_clocks.before, Clock, listed);
  scheduler->rests += clock->timers->at > clock->time.ms;
  clock_fire_first(L, scheduler, clock);
  return true;
}

/* Does what can be done without blocking, and says whether there was anything. */
static bool advance(lua_State *L, Scheduler *scheduler) {
  double now = real_time();
  clock_fire_due(L, scheduler, now);
  if (now - scheduler->turned_at >= MS_BETWEEN_TURNS) {
    push_service(L, scheduler, SERVICE_TURN);
    lua_call(L, 0, 0);
    scheduler->turned_at = real_time();
  }
  bool has_moved = move_virtual_clock(L, scheduler);
  if (!scheduler_has_ready(scheduler))
    return has_moved;
  run_round(L, scheduler);
  return true;
}

static void block(lua_State *L, Scheduler *scheduler) {
  push_service(L, scheduler, SERVICE_BLOCK);
  scheduler_push_delay(L, scheduler);
  lua_call(L, 1, 0);
}

/* sleep_in(turn): calls a function that blocks until luv's loop is stopped. */
static int sleep_in(lua_State *L) {
  Scheduler *scheduler = scheduler_up(L);
  scheduler->rests++;
  scheduler->is_blocking = true;
  lua_call(L, lua_gettop(L) - 1, 0);
  scheduler->is_blocking = false;
  return 0;
}

/* Each of these steps gets the scheduler. */

static int step_until_outside_runs(lua_State *L) {
  Scheduler *scheduler = lua_touserdata(L, 1);
  while (scheduler->outside->phase != PHASE_RUNNING) {
    if (!advance(L, scheduler))
      block(L, scheduler);
  }
  return 0;
}

static int step_once(lua_State *L) {
  advance(L, lua_touserdata(L, 1));
  return 0;
}

static int step_idly(lua_State *L) {
  push_service(L, lua_touserdata(L, 1), SERVICE_TURN);
  lua_call(L, 0, 0);
  return 0;
}

static int step_within_budget(lua_State *L) {
  Scheduler *scheduler = lua_touserdata(L, 1);
  while (advance(L, scheduler) && !is_out_of_budget(scheduler))
    continue;
  return 0;
}

/* Before control goes back to the program. The turn that closes handles may make tasks ready. */
static void hand_over(lua_State *L, Scheduler *scheduler) {
  scheduler_tell_loop(L, scheduler);
  push_service(L, scheduler, SERVICE_FINISH_CLOSING);
  if (!scheduler_call(L, 0, 0))
    scheduler_lose(L, scheduler);
}

static void drive(lua_State *L, Scheduler *scheduler, lua_CFunction step) {
  assert(!scheduler->is_driving && scheduler->running == NULL);
  scheduler->is_driving = true;
  lua_pushcfunction(L, step);
  lua_pushlightuserdata(L, scheduler);
  int status = lua_pcall(L, 1, 0, 0);
  scheduler->is_driving = scheduler->is_blocking = scheduler->has_budget = false;
  scheduler->poll_ends = HUGE_VAL;
  ring_append_all(&scheduler->next_round, &scheduler->deferred);
  if (status != LUA_OK) {
    ring_leave(&scheduler->outside->queued);
    runner_withdraw(L, scheduler->outside->runner);
    scheduler->outside->phase = PHASE_RUNNING;
  }
  hand_over(L, scheduler);
  scheduler_assert_invariants(scheduler);
  if (status != LUA_OK)
    lua_error(L);
}

void scheduler_drive(lua_State *L, Scheduler *scheduler) {
  drive(L, scheduler, step_until_outside_runs);
}

/* poll([budget]) */
static int poll_tasks(lua_State *L) {
  Scheduler *scheduler = scheduler_up(L);
  scheduler->turned_at = -HUGE_VAL;
  if (!lua_isnoneornil(L, 1)) {
    scheduler->poll_ends = real_time() + luaL_checknumber(L, 1);
    scheduler->has_budget = true;
  }
  drive(L, scheduler, scheduler->has_budget ? step_within_budget : step_once);
  return 0;
}

/* advance(): for luv's loop to call. */
static int advance_for_loop(lua_State *L) {
  if (!scheduler_up(L)->is_driving)
    drive(L, scheduler_up(L), step_once);
  return 0;
}

/* turn_idly(): turns luv's loop, and runs no task. */
static int turn_idly(lua_State *L) {
  drive(L, scheduler_up(L), step_idly);
  return 0;
}

static int tell_loop(lua_State *L) {
  hand_over(L, scheduler_up(L));
  return 0;
}

void drive_register(lua_State *L, Scheduler *scheduler) {
  static const luaL_Reg functions[] = {{"poll", poll_tasks},     {"advance", advance_for_loop},
                                       {"sleep_in", sleep_in},   {"turn_idly", turn_idly},
                                       {"tell_loop", tell_loop}, {NULL, NULL}};
  scheduler_set_functions(L, scheduler, functions);
}
