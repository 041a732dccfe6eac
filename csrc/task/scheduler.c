/* Makes the scheduler, and tells Lua of its state. */
#include "task/clock.h"
#include "task/drive.h"
#include "task/handles.h"
#include "task/mapping.h"
#include "task/pool.h"
#include "task/ready.h"
#include "task/runner.h"
#include "task/tree.h"
#include "task/wait.h"
#include "task/watch.h"

static const char KEY; /* in the registry */

Scheduler *scheduler_of(lua_State *L) {
  lua_rawgetp(L, LUA_REGISTRYINDEX, &KEY);
  Scheduler *scheduler = lua_touserdata(L, -1);
  lua_pop(L, 1);
  return scheduler;
}

void scheduler_push_poll(lua_State *L, const Scheduler *scheduler) {
  push_service(L, scheduler, SERVICE_POLL);
}

void scheduler_push_descriptor(lua_State *L, const Scheduler *scheduler) {
  push_service(L, scheduler, SERVICE_DESCRIPTOR);
}

/* provide(name, value) */
static int provide(lua_State *L) {
  static const char *const names[SERVICES + 1] = {
      [SERVICE_CHECK_WAIT] = "check_wait",
      [SERVICE_NEED_LOOP] = "need_loop",
      [SERVICE_TURN] = "turn",
      [SERVICE_BLOCK] = "block",
      [SERVICE_STOP_BLOCKING] = "stop_blocking",
      [SERVICE_HAND_OVER] = "hand_over",
      [SERVICE_FINISH_CLOSING] = "finish_closing",
      [SERVICE_SCOPE_OF] = "scope_of",
      [SERVICE_CLOSE_RESOURCES] = "close_resources",
      [SERVICE_LOSE] = "lose",
      [SERVICE_TRACE] = "trace",
      [SERVICE_POLL] = "poll",
      [SERVICE_DESCRIPTOR] = "descriptor",
      [SERVICE_OWN_SOURCE] = "own_source",
      [CAUSE_FAILURE] = "failure",
      [CAUSE_QUOTA] = "quota",
      [CAUSE_INTERRUPT] = "interrupt",
      [CAUSE_GIVING_UP] = "giving_up",
      [ERROR_STRAY_YIELD] = "stray_yield",
  };
  Scheduler *scheduler = scheduler_up(L);
  int service = luaL_checkoption(L, 1, NULL, names), old = scheduler->services[service];
  lua_settop(L, 2);
  scheduler->services[service] = luaL_ref(L, LUA_REGISTRYINDEX);
  luaL_unref(L, LUA_REGISTRYINDEX, old);
  scheduler->is_traced = scheduler->services[SERVICE_TRACE] != LUA_REFNIL;
  return 0;
}

static int has_tasks(lua_State *L) {
  lua_pushboolean(L, scheduler_up(L)->live_count > 0);
  return 1;
}

static int has_ready(lua_State *L) {
  lua_pushboolean(L, scheduler_has_ready(scheduler_up(L)));
  return 1;
}

static int has_lost_failure(lua_State *L) {
  lua_pushboolean(L, scheduler_up(L)->has_lost_failure);
  return 1;
}

static int next_delay(lua_State *L) {
  scheduler_push_delay(L, scheduler_up(L));
  return 1;
}

static int instant(lua_State *L) {
  lua_pushinteger(L, (lua_Integer)scheduler_up(L)->rests);
  return 1;
}

/* situation(): the ban; whether the scheduler is being driven; whether a task runs; its coroutine.
 */
static int situation(lua_State *L) {
  const Scheduler *scheduler = scheduler_up(L);
  const Task *running = scheduler->running;
  lua_pushstring(L, scheduler->ban);
  lua_pushboolean(L, scheduler->is_driving);
  lua_pushboolean(L, running != NULL);
  if (running == NULL || running->runner == NULL)
    return 3;
  push_value_of(L, running->runner->ref, RUNNER_THREAD);
  return 4;
}

/* is_interrupted(task) */
static int is_interrupted(lua_State *L) {
  const Task *task = lua_touserdata(L, 1);
  lua_pushboolean(L, task == scheduler_up(L)->outside && task->phase != PHASE_RUNNING);
  return 1;
}

/* pcall_banned(why, f, ...) */
static int pcall_banned(lua_State *L) {
  Scheduler *scheduler = scheduler_up(L);
  const char *before = scheduler->ban;
  scheduler->ban = luaL_checkstring(L, 1);
  int status = lua_pcall(L, lua_gettop(L) - 2, LUA_MULTRET, 0);
  scheduler->ban = before;
  luaL_checkstack(L, 1, NULL);
  lua_pushboolean(L, status == LUA_OK);
  lua_replace(L, 1);
  return lua_gettop(L);
}

static int call_protected(lua_State *L) {
  lua_pushvalue(L, lua_upvalueindex(2));
  lua_insert(L, 1);
  if (lua_pcall(L, lua_gettop(L) - 1, 0, 0) != LUA_OK)
    scheduler_lose(L, scheduler_up(L));
  return 0;
}

/* protect(f). It is in C so that no hook can raise before the protection begins. */
static int protect(lua_State *L) {
  lua_pushvalue(L, lua_upvalueindex(1));
  lua_pushvalue(L, 1);
  lua_pushcclosure(L, call_protected, 2);
  return 1;
}

static Scheduler *push_new_scheduler(lua_State *L) {
  Scheduler *scheduler = lua_newuserdatauv(L, sizeof *scheduler, 0);
  *scheduler = (Scheduler){.switches_at_pause = UINT64_MAX,
                           .poll_ends = HUGE_VAL,
                           .pause_at = HUGE_VAL,
                           .watch.give_up_at = HUGE_VAL};
  Link *rings[] = {&scheduler->round,       &scheduler->next_round,     &scheduler->deferred,
                   &scheduler->doomed,      &scheduler->virtual_clocks, &scheduler->idle_runners,
                   &scheduler->awaiting_all};
  for (size_t i = 0; i < sizeof rings / sizeof *rings; i++)
    ring_init(rings[i]);
  for (int service = 0; service < SERVICES; service++)
    scheduler->services[service] = LUA_REFNIL;
  return scheduler;
}

static void make_outside(lua_State *L, Scheduler *scheduler) {
  Task *outside = scheduler->outside = task_push_blank(L, sizeof *outside, 0, 0, 0);
  outside->ref = luaL_ref(L, LUA_REGISTRYINDEX);
  outside->phase = PHASE_RUNNING;
  outside->runner = runner_push_new(L);
  outside->runner->task = outside;
  outside->runner->ref = luaL_ref(L, LUA_REGISTRYINDEX);
  outside->clock = scheduler->real = clock_push_new(L, scheduler);
  anchor_hold(L, &scheduler->real->anchor, -1);
  lua_pop(L, 1);
  luaL_newmetatable(L, TASK_CLASS);
  scheduler->task_class = luaL_ref(L, LUA_REGISTRYINDEX);
}

void scheduler_register(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"provide", provide},
      {"has_tasks", has_tasks},
      {"has_ready", has_ready},
      {"has_lost_failure", has_lost_failure},
      {"next_delay", next_delay},
      {"instant", instant},
      {"situation", situation},
      {"is_interrupted", is_interrupted},
      {"pcall_banned", pcall_banned},
      {"protect", protect},
      {NULL, NULL},
  };
  int core = lua_gettop(L);
  Scheduler *scheduler = scheduler_of(L);
  bool is_new = scheduler == NULL;
  if (is_new)
    scheduler = push_new_scheduler(L);
  lua_newtable(L);
  scheduler_set_functions(L, scheduler, functions);
  clock_register(L, scheduler);
  drive_register(L, scheduler);
  handles_register(L, scheduler);
  mapping_register(L, scheduler);
  pool_register(L, scheduler);
  wait_register(L, scheduler);
  watch_register(L, scheduler);
  if (is_new) {
    make_outside(L, scheduler);
    lua_insert(L, -2);
    lua_rawsetp(L, LUA_REGISTRYINDEX, &KEY);
  }
  push_ref(L, scheduler->outside->ref);
  lua_setfield(L, -2, "outside");
  push_ref(L, scheduler->real->anchor.ref);
  lua_setfield(L, -2, "real");
  push_ref(L, scheduler->task_class);
  lua_setfield(L, -2, "metatable");
  lua_setfield(L, core, "tasks");
}
