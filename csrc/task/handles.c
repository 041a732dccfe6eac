#include "task/handles.h"

#include "task/ready.h"
#include "task/tree.h"
#include "task/wait.h"

Task *task_push_public(lua_State *L, const Scheduler *scheduler, int body) {
  Task *task = task_push_with_body(L, 0, body);
  push_ref(L, scheduler->task_class);
  lua_setmetatable(L, -2);
  return task;
}

void scheduler_need_loop(lua_State *L, Scheduler *scheduler) {
  if (!scheduler->has_loop) {
    push_service(L, scheduler, SERVICE_NEED_LOOP);
    lua_call(L, 0, 0);
    scheduler->has_loop = true;
  }
}

static Task *task_at(lua_State *L, int index) {
  return lua_touserdata(L, index);
}

static int start(lua_State *L, Scheduler *scheduler, Task *task, Task *parent) {
  task_adopt(L, scheduler, task, parent);
  task_start(scheduler, task);
  scheduler_notify(L, scheduler);
  return 1;
}

/* spawn(f, ...) */
static int spawn(lua_State *L) {
  Scheduler *scheduler = scheduler_up(L);
  if (scheduler->running == NULL)
    scheduler_need_loop(L, scheduler);
  return start(L, scheduler, task_push_public(L, scheduler, 1), scheduler_current(scheduler));
}

static void set_overseer(lua_State *L, int task, int overseer) {
  task_at(L, task)->has_overseer = true;
  lua_pushvalue(L, overseer);
  lua_setiuservalue(L, task, TASK_OVERSEER);
}

/* start_child(overseer, f, ...) */
static int start_child(lua_State *L) {
  Scheduler *scheduler = scheduler_up(L);
  Task *task = task_push_public(L, scheduler, 2);
  set_overseer(L, lua_gettop(L), 1);
  return start(L, scheduler, task, scheduler_current(scheduler));
}

/* start_helper(overseer, f, ...) */
static int start_helper(lua_State *L) {
  Scheduler *scheduler = scheduler_up(L);
  Task *task = task_push_with_body(L, 1, 2), *caller = scheduler_current(scheduler);
  set_overseer(L, lua_gettop(L), 1);
  if (caller->maker != NULL)
    push_value_of(L, caller->ref, TASK_EXTRA);
  else
    push_ref(L, caller->ref);
  task->maker = task_at(L, -1);
  lua_setiuservalue(L, -2, TASK_EXTRA);
  return start(L, scheduler, task, scheduler->outside);
}

/* oversee(task, overseer) */
static int oversee(lua_State *L) {
  set_overseer(L, 1, 2);
  return 0;
}

/* set_clock(task, clock) */
static int set_clock(lua_State *L) {
  Task *task = task_at(L, 1);
  Clock *clock = lua_touserdata(L, 2);
  anchor_hold(L, &clock->anchor, 2);
  anchor_release(L, &task->clock->anchor);
  task->clock = clock;
  return 0;
}

/* cancel(task, cause) */
static int cancel(lua_State *L) {
  lua_settop(L, 2);
  task_cancel(L, scheduler_up(L), task_at(L, 1));
  scheduler_notify(L, scheduler_up(L));
  return 0;
}

/* cancel_all(cause) */
static int cancel_all(lua_State *L) {
  lua_settop(L, 1);
  task_cancel_all(L, scheduler_up(L), false);
  scheduler_notify(L, scheduler_up(L));
  return 0;
}

/* cancel_outside(cause): nil takes it back. Its children are left alone. */
static int cancel_outside(lua_State *L) {
  Scheduler *scheduler = scheduler_up(L);
  Task *outside = scheduler->outside;
  lua_settop(L, 1);
  outside->is_cancelled = !lua_isnil(L, 1);
  set_value_of(L, outside->ref, TASK_CAUSE);
  if (task_must_stop(outside))
    task_wake(scheduler, outside);
  scheduler_notify(L, scheduler);
  return 0;
}

/* fail(task, err) */
static int fail(lua_State *L) {
  Scheduler *scheduler = scheduler_up(L);
  lua_settop(L, 2);
  task_fail(L, scheduler,
            task_at(L, 1)->outcome == OUTCOME_NONE ? task_at(L, 1) : scheduler->outside);
  scheduler_notify(L, scheduler);
  return 0;
}

static int current(lua_State *L) {
  push_ref(L, scheduler_current(scheduler_up(L))->ref);
  return 1;
}

/* id(task) */
static int id(lua_State *L) {
  lua_pushinteger(L, (lua_Integer)task_at(L, 1)->id);
  return 1;
}

/* status(task) */
static int status(lua_State *L) {
  static const char *const names[] = {[OUTCOME_NONE] = "running",
                                      [OUTCOME_DONE] = "done",
                                      [OUTCOME_FAILED] = "failed",
                                      [OUTCOME_CANCELLED] = "cancelled"};
  const Task *task = task_at(L, 1);
  bool is_pending = task->runner == NULL && task->phase != PHASE_ENDED;
  lua_pushstring(L, is_pending ? "pending" : names[task->outcome]);
  return 1;
}

/* is_ready(task) */
static int is_ready(lua_State *L) {
  lua_pushboolean(L, task_at(L, 1)->phase == PHASE_READY && !task_at(L, 1)->is_deferred);
  return 1;
}

/* has_settled(task) */
static int has_settled(lua_State *L) {
  lua_pushboolean(L, task_at(L, 1)->outcome != OUTCOME_NONE);
  return 1;
}

/* failure(task): whether it has one, and the error. */
static int failure(lua_State *L) {
  lua_pushboolean(L, task_at(L, 1)->has_failed);
  if (!task_at(L, 1)->has_failed)
    return 1;
  lua_getiuservalue(L, 1, TASK_VALUE);
  return 2;
}

/* cancellation(task): its cause, and whether it is in a shield. */
static int cancellation(lua_State *L) {
  lua_getiuservalue(L, 1, TASK_CAUSE);
  lua_pushboolean(L, task_at(L, 1)->shields > 0);
  return 2;
}

static int must_stop(lua_State *L) {
  lua_pushboolean(L, task_must_stop(scheduler_current(scheduler_up(L))));
  return 1;
}

static int check_cancelled(lua_State *L) {
  task_check_cancelled(L, scheduler_current(scheduler_up(L)));
  return 0;
}

/* results(task) */
static int results(lua_State *L) {
  const Task *task = task_at(L, 1);
  lua_getiuservalue(L, 1, task->outcome == OUTCOME_CANCELLED ? TASK_CAUSE : TASK_VALUE);
  if (task->outcome != OUTCOME_DONE)
    return lua_error(L);
  values_unpack(L, task->values);
  return task->values;
}

static int after_awaiting(lua_State *L) {
  wait_return_nothing(L);
  task_at(L, 1)->was_awaited = true;
  return results(L);
}

/* await(task): as wait_for and then results. */
static int await(lua_State *L) {
  Task *task = task_at(L, 1);
  if (task->outcome == OUTCOME_NONE)
    return wait_for_task(L, task, after_awaiting);
  task->was_awaited = true;
  return results(L);
}

/* is_another(value): whether it is a task that a script may have, and not the calling one. */
static int is_another(lua_State *L) {
  const Scheduler *scheduler = scheduler_up(L);
  bool is_object = lua_type(L, 1) == LUA_TUSERDATA && lua_getmetatable(L, 1);
  push_ref(L, scheduler->task_class);
  lua_pushboolean(L, is_object && lua_rawequal(L, -1, -2) && task_at(L, 1) != scheduler->running);
  return 1;
}

/* was_awaited(task) */
static int was_awaited(lua_State *L) {
  lua_pushboolean(L, task_at(L, 1)->was_awaited);
  return 1;
}

/* notes([task]) */
static int notes(lua_State *L) {
  if (lua_isnoneornil(L, 1)) {
    lua_settop(L, 0);
    current(L);
  }
  if (lua_getiuservalue(L, 1, TASK_NOTES) == LUA_TNIL) {
    lua_newtable(L);
    lua_pushvalue(L, -1);
    lua_setiuservalue(L, 1, TASK_NOTES);
    task_at(L, 1)->has_notes = true;
  }
  return 1;
}

/* whereabouts(): notes(), current(), the coroutine, is_interrupted(task), cancellation(task). */
static int whereabouts(lua_State *L) {
  const Scheduler *scheduler = scheduler_up(L);
  const Task *task = scheduler_current(scheduler);
  notes(L);
  lua_pushvalue(L, 1);
  lua_pushthread(L);
  lua_pushboolean(L, task == scheduler->outside && task->phase != PHASE_RUNNING);
  lua_getiuservalue(L, 1, TASK_CAUSE);
  return 5;
}

/* note(task, name) */
static int note(lua_State *L) {
  if (lua_getiuservalue(L, 1, TASK_NOTES) != LUA_TNIL)
    lua_getfield(L, -1, lua_tostring(L, 2));
  return 1;
}

/* list_parked(): parents before their children. */
static int list_parked(lua_State *L) {
  const Scheduler *scheduler = scheduler_up(L);
  lua_createtable(L, (int)scheduler->live_count + 1, 0);
  lua_Integer count = 0;
  for (const Task *task = scheduler->outside; task != NULL;
       task = task_walk(scheduler->outside, task, true)) {
    if (task->phase == PHASE_PARKED) {
      push_ref(L, task->ref);
      lua_rawseti(L, -2, ++count);
    }
  }
  return 1;
}

/* waits_for(task): of a parked one, and its coroutine. */
static int waits_for(lua_State *L) {
  const Runner *runner = task_at(L, 1)->runner;
  if (task_at(L, 1)->phase != PHASE_PARKED)
    return 0;
  push_value_of(L, runner->ref, RUNNER_THREAD);
  if (runner->what != NULL)
    lua_pushstring(L, runner->what);
  else
    lua_pushfstring(L, "task %I", (lua_Integer)runner->awaited);
  lua_insert(L, -2);
  return 2;
}

static int after_shield(lua_State *L, int status, lua_KContext unused) {
  (void)unused;
  Task *task = task_at(L, 1);
  task->shields--;
  task->insists = false;
  /* A run that only ever waits in shields must hear of it. */
  if (task_must_stop(task) && !task->was_told)
    scheduler_up(L)->pause_at = 0;
  return status == LUA_OK || status == LUA_YIELD ? lua_gettop(L) - 1 : lua_error(L);
}

/* shield(f, ...) */
static int shield(lua_State *L) {
  current(L);
  lua_insert(L, 1);
  task_at(L, 1)->shields++;
  return after_shield(L, lua_pcallk(L, lua_gettop(L) - 2, LUA_MULTRET, 0, 0, after_shield), 0);
}

/* insist(f, ...) */
static int insist(lua_State *L) {
  scheduler_current(scheduler_up(L))->insists = true;
  return shield(L);
}

void handles_register(lua_State *L, Scheduler *scheduler) {
  static const luaL_Reg functions[] = {
      {"spawn", spawn},
      {"start_child", start_child},
      {"start_helper", start_helper},
      {"oversee", oversee},
      {"set_clock", set_clock},
      {"cancel", cancel},
      {"cancel_all", cancel_all},
      {"cancel_outside", cancel_outside},
      {"fail", fail},
      {"current", current},
      {"id", id},
      {"status", status},
      {"is_ready", is_ready},
      {"has_settled", has_settled},
      {"failure", failure},
      {"cancellation", cancellation},
      {"must_stop", must_stop},
      {"check_cancelled", check_cancelled},
      {"results", results},
      {"await", await},
      {"is_another", is_another},
      {"was_awaited", was_awaited},
      {"notes", notes},
      {"whereabouts", whereabouts},
      {"note", note},
      {"list_parked", list_parked},
      {"waits_for", waits_for},
      {"shield", shield},
      {"insist", insist},
      {NULL, NULL},
  };
  scheduler_set_functions(L, scheduler, functions);
}
