#include "task/wait.h"

#include "task/clock.h"
#include "task/drive.h"
#include "task/line.h"
#include "task/runner.h"
#include "task/tree.h"
#include "task/watch.h"

#define LINE_CLASS "weir.private.Line"

/* The calling task, which is about to wait. Raises if it cannot. */
static Task *enter(lua_State *L, const Scheduler *scheduler) {
  const Task *running = scheduler->running;
  bool is_yieldable = lua_isyieldable(L);
  if (running == NULL || running->runner == NULL || running->runner->thread != L || !is_yieldable ||
      scheduler->ban != NULL) {
    push_service(L, scheduler, SERVICE_CHECK_WAIT);
    lua_pushboolean(L, is_yieldable);
    lua_call(L, 1, 0);
  }
  return scheduler_current(scheduler);
}

/* A wait that was abandoned in a closed coroutine ends here. */
static Runner *begin_wait(lua_State *L, const Scheduler *scheduler) {
  Task *task = enter(L, scheduler);
  task_check_cancelled(L, task);
  runner_withdraw(L, task->runner);
  return task->runner;
}

static void hold_value(lua_State *L, Runner *runner, int number, int index) {
  lua_pushvalue(L, index);
  set_value_of(L, runner->ref, number);
  runner->held_values |= 1U << number;
}

/* A context has the task and the height of the stack, since a resume may bring values. */
static lua_KContext context_of(const Task *task, int height) {
  return (lua_KContext)((uintptr_t)task->id << 20 | (uintptr_t)height);
}

/* False if a script has resumed the coroutine, which must then go back to sleep. */
static bool is_in_turn(lua_State *L, const Task *running, lua_KContext context) {
  int height = (int)(context & 0xfffff);
  lua_settop(L, height);
  return running != NULL && running->phase == PHASE_RUNNING &&
         context_of(running, height) == context;
}

/* Returns once `outside` has its turn again. Any other task goes on in `go_on`. */
static void switch_away(lua_State *L, Scheduler *scheduler, Task *task, lua_KFunction go_on) {
  if (task == scheduler->outside)
    scheduler_drive(L, scheduler);
  else
    lua_yieldk(L, 0, context_of(task, lua_gettop(L)), go_on);
}

static bool push_deadlock(lua_State *L, Task *task) {
  if (!task->has_deadlock)
    return false;
  task->has_deadlock = false;
  push_value_of(L, task->runner->ref, RUNNER_DEADLOCK);
  return true;
}

static int after_waking(lua_State *L, int status, lua_KContext context);

static int wait_until_served(lua_State *L) {
  Scheduler *scheduler = scheduler_up(L);
  Task *task = scheduler_current(scheduler);
  Runner *runner = task->runner;
  while (!runner->is_served) {
    if (push_deadlock(L, task)) {
      runner_withdraw(L, runner);
      return lua_error(L);
    }
    if (task_must_stop(task)) {
      runner_withdraw(L, runner);
      task_raise_cancellation(L, task);
    }
    task->phase = PHASE_PARKED;
    switch_away(L, scheduler, task, after_waking);
  }
  task->has_deadlock = false;
  return runner->then(L);
}

static int after_waking(lua_State *L, int status, lua_KContext context) {
  (void)status;
  return is_in_turn(L, scheduler_up(L)->running, context) ? wait_until_served(L)
                                                          : lua_yieldk(L, 0, context, after_waking);
}

static int join_line(lua_State *L, Runner *runner, Link *line, const char *what,
                     lua_CFunction then) {
  ring_insert_before(line, &runner->in_line);
  runner->what = what;
  runner->then = then;
  return wait_until_served(L);
}

int wait_in_line(lua_State *L, Link *line, const char *what, lua_CFunction then) {
  return join_line(L, begin_wait(L, scheduler_up(L)), line, what, then);
}

int wait_in_line_of(lua_State *L, int owner, Link *line, const char *what, lua_CFunction then) {
  Runner *runner = begin_wait(L, scheduler_up(L));
  hold_value(L, runner, RUNNER_LINE, owner);
  return join_line(L, runner, line, what, then);
}

int wait_return_nothing(lua_State *L) {
  runner_withdraw(L, scheduler_current(scheduler_up(L))->runner);
  return 0;
}

static int return_what_was_given(lua_State *L) {
  push_value_of(L, scheduler_current(scheduler_up(L))->runner->ref, RUNNER_VALUE);
  return 1 + wait_return_nothing(L);
}

/* line:wait(what, value) */
static int wait_to_be_served(lua_State *L) {
  lua_settop(L, 3);
  Runner *runner = begin_wait(L, scheduler_up(L));
  hold_value(L, runner, RUNNER_LINE, 1);
  hold_value(L, runner, RUNNER_WHAT, 2);
  if (!lua_isnil(L, 3))
    hold_value(L, runner, RUNNER_VALUE, 3);
  return join_line(L, runner, lua_touserdata(L, 1), lua_tostring(L, 2), return_what_was_given);
}

/* line:first() */
static int first(lua_State *L) {
  const Runner *runner = line_first(lua_touserdata(L, 1));
  push_ref(L, runner == NULL ? LUA_REFNIL : runner->task->ref);
  return 1;
}

/* line:serve(value) */
static int serve(lua_State *L) {
  Runner *runner = line_first(lua_touserdata(L, 1));
  lua_settop(L, 2);
  lua_pushboolean(L, runner != NULL);
  if (runner == NULL)
    return 1;
  push_value_of(L, runner->ref, RUNNER_VALUE);
  hold_value(L, runner, RUNNER_VALUE, 2);
  runner_serve(scheduler_up(L), runner);
  scheduler_notify(L, scheduler_up(L));
  return 2;
}

/* line:serve_all(value) */
static int serve_all(lua_State *L) {
  if (ring_is_empty(lua_touserdata(L, 1)))
    return 0;
  lua_settop(L, 2);
  for (Runner *runner; (runner = line_first(lua_touserdata(L, 1))) != NULL;) {
    hold_value(L, runner, RUNNER_VALUE, 2);
    runner_serve(scheduler_up(L), runner);
  }
  scheduler_notify(L, scheduler_up(L));
  return 0;
}

void line_serve_everyone(lua_State *L, Scheduler *scheduler, Line *line) {
  if (ring_is_empty(line))
    return;
  line_serve_all(scheduler, line);
  scheduler_notify(L, scheduler);
}

static int new_line(lua_State *L) {
  ring_init(lua_newuserdatauv(L, sizeof(Link), 0));
  luaL_setmetatable(L, LINE_CLASS);
  return 1;
}

/* until_time(time) */
static int until_time(lua_State *L) {
  Time time = time_check(L, 1);
  Runner *runner = begin_wait(L, scheduler_up(L));
  timer_set(scheduler_up(L), &runner->timer, runner->task->clock, time);
  runner->what = "the end of a sleep";
  runner->then = wait_return_nothing;
  return wait_until_served(L);
}

int wait_for_task(lua_State *L, Task *task, lua_CFunction then) {
  Runner *runner = begin_wait(L, scheduler_up(L));
  runner->awaited = task->id;
  if (task->outcome != OUTCOME_NONE)
    return then(L);
  return join_line(L, runner, &task->awaiters, NULL, then);
}

/* wait_for(task) */
static int wait_for(lua_State *L) {
  Task *task = lua_touserdata(L, 1);
  return task->outcome == OUTCOME_NONE ? wait_for_task(L, task, wait_return_nothing) : 0;
}

static int wait_for_all(lua_State *L) {
  Scheduler *scheduler = scheduler_up(L);
  if (scheduler->live_count == 0)
    return 0;
  return wait_in_line(L, &scheduler->awaiting_all, "all tasks to end", wait_for_all);
}

static int after_parking(lua_State *L, int status, lua_KContext context) {
  if (status == LUA_YIELD && !is_in_turn(L, scheduler_up(L)->running, context))
    return lua_yieldk(L, 0, context, after_parking);
  return push_deadlock(L, scheduler_current(scheduler_up(L))) + wait_return_nothing(L);
}

/* park(what) */
static int park(lua_State *L) {
  Runner *runner = begin_wait(L, scheduler_up(L));
  hold_value(L, runner, RUNNER_WHAT, 1);
  runner->what = lua_tostring(L, 1);
  runner->task->phase = PHASE_PARKED;
  switch_away(L, scheduler_up(L), runner->task, after_parking);
  return after_parking(L, LUA_OK, 0);
}

/* wake(task [, deadlock]) */
static int wake(lua_State *L) {
  Task *task = lua_touserdata(L, 1);
  if (task->phase == PHASE_PARKED && !lua_isnoneornil(L, 2)) {
    hold_value(L, task->runner, RUNNER_DEADLOCK, 2);
    task->has_deadlock = true;
  }
  task_wake(scheduler_up(L), task);
  scheduler_notify(L, scheduler_up(L));
  return 0;
}

static int after_yielding(lua_State *L, int status, lua_KContext context) {
  const Scheduler *scheduler = scheduler_up(L);
  if (status == LUA_YIELD && !is_in_turn(L, scheduler->running, context))
    return lua_yieldk(L, 0, context, after_yielding);
  task_check_cancelled(L, scheduler_current(scheduler));
  return 0;
}

static int give_way(lua_State *L, bool defers) {
  Scheduler *scheduler = scheduler_up(L);
  Task *task = enter(L, scheduler);
  task_check_cancelled(L, task);
  task->phase = PHASE_READY;
  task->is_deferred = defers && scheduler->has_budget;
  ring_insert_before(task->is_deferred ? &scheduler->deferred : &scheduler->next_round,
                     &task->queued);
  switch_away(L, scheduler, task, after_yielding);
  return after_yielding(L, LUA_OK, 0);
}

static int yield(lua_State *L) {
  return give_way(L, false);
}

static int yield_to_host(lua_State *L) {
  return give_way(L, true);
}

/* begin_pause(): the switches so far, and whether the caller is due to give others a turn. */
static int begin_pause(lua_State *L) {
  Scheduler *scheduler = scheduler_up(L);
  double now = real_time();
  bool is_late = scheduler->running != NULL && now >= scheduler->pause_at;
  if (is_late)
    scheduler->pause_at = HUGE_VAL;
  watch_look(L, scheduler);
  lua_pushinteger(L, (lua_Integer)scheduler->switches);
  lua_pushboolean(L, is_late || scheduler->switches == scheduler->switches_at_pause);
  return 2;
}

/* end_pause(): the switches so far. Raises if the caller has been cancelled. */
static int end_pause(lua_State *L) {
  Scheduler *scheduler = scheduler_up(L);
  scheduler->switches_at_pause = scheduler->switches;
  task_check_cancelled(L, scheduler_current(scheduler));
  lua_pushinteger(L, (lua_Integer)scheduler->switches);
  return 1;
}

static int fire_due(lua_State *L) {
  clock_fire_due(L, scheduler_up(L), real_time());
  scheduler_notify(L, scheduler_up(L));
  return 0;
}

static int enter_task(lua_State *L) {
  push_ref(L, enter(L, scheduler_up(L))->ref);
  return 1;
}

void wait_register(lua_State *L, Scheduler *scheduler) {
  static const luaL_Reg methods[] = {
      {"wait", wait_to_be_served}, {"first", first}, {"serve", serve},
      {"serve_all", serve_all},    {NULL, NULL},
  };
  static const luaL_Reg functions[] = {
      {"new_line", new_line},
      {"until_time", until_time},
      {"wait_for", wait_for},
      {"wait_for_all", wait_for_all},
      {"enter", enter_task},
      {"park", park},
      {"wake", wake},
      {"yield", yield},
      {"yield_to_host", yield_to_host},
      {"begin_pause", begin_pause},
      {"end_pause", end_pause},
      {"fire_due", fire_due},
      {NULL, NULL},
  };
  scheduler_new_class(L, scheduler, LINE_CLASS, methods);
  lua_pop(L, 1);
  scheduler_set_functions(L, scheduler, functions);
}
