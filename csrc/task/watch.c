#include "task/watch.h"

#include <string.h>
#include <time.h>

#include "task/clock.h"
#include "task/ready.h"
#include "task/tree.h"

enum { GRACE_MS = 5, INSTRUCTIONS_PER_LOOK = 1000 };

static double processor_time(void) {
  struct timespec time = {0};
  (void)clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return (double)time.tv_sec * 1e3 + (double)time.tv_nsec / 1e6;
}

static void cancel_for(lua_State *L, Scheduler *scheduler, Task *task, Service cause) {
  push_service(L, scheduler, cause);
  task_cancel(L, scheduler, task);
}

/* The running task has earned a stop, and with `kills` its grace is over too. */
static void stop_running(lua_State *L, Scheduler *scheduler, Service cause, bool kills) {
  Task *task = scheduler->running;
  if (task->phase == PHASE_ENDED)
    return;
  scheduler->watch.raises = true;
  cancel_for(L, scheduler, task, cause);
  task->is_killed |= kills;
  if (task_must_stop(task))
    task_wake(scheduler, task);
}

/* Returns the processor time until one of the running task's quotas next needs a look. */
static double charge(lua_State *L, Scheduler *scheduler, double used) {
  double least = HUGE_VAL;
  for (Quota *quota = scheduler->running->quota; quota != NULL; quota = quota->outer) {
    if (quota->task == NULL)
      continue;
    quota->left -= used;
    if (quota->left <= 0 && !quota->is_used_up) {
      quota->left = 0; /* the grace begins now */
      quota->is_used_up = true;
      quota->has_expired = !quota->task->is_cancelled;
      cancel_for(L, scheduler, quota->task, CAUSE_QUOTA);
    }
    least = fmin(least, quota->left > 0 ? quota->left : quota->left + GRACE_MS);
    scheduler->watch.raises |= quota->is_used_up;
    if (quota->left + GRACE_MS <= 0)
      stop_running(L, scheduler, CAUSE_QUOTA, true);
  }
  return least;
}

/* Processor time passes no faster than real time, which is cheaper to read. */
static void charge_until_now(lua_State *L, Scheduler *scheduler) {
  Watch *watch = &scheduler->watch;
  double before = watch->charged_at;
  watch->charged_at = processor_time();
  double left = charge(L, scheduler, watch->charged_at - before);
  watch->look_at = left > 0 ? real_time() + left : HUGE_VAL;
}

static void give_up(lua_State *L, Scheduler *scheduler) {
  scheduler->watch.has_given_up |= scheduler->live_count > 0;
  scheduler->watch.give_up_at = HUGE_VAL;
  push_service(L, scheduler, CAUSE_GIVING_UP);
  task_cancel_all(L, scheduler, true);
}

void watch_look(lua_State *L, Scheduler *scheduler) {
  Watch *watch = &scheduler->watch;
  if (scheduler->running == NULL || !watch->is_on)
    return;
  double now = real_time();
  if (atomic_exchange(&watch->is_interrupted, false))
    watch->interrupted_at = fmin(watch->interrupted_at, processor_time());
  if (watch->interrupted_at < HUGE_VAL)
    stop_running(L, scheduler, CAUSE_INTERRUPT,
                 processor_time() >= watch->interrupted_at + GRACE_MS);
  if (now >= watch->give_up_at)
    give_up(L, scheduler);
  if (now >= watch->look_at)
    charge_until_now(L, scheduler);
}

static bool is_own_code(lua_State *L, const Scheduler *scheduler, lua_Debug *event) {
  size_t length;
  push_service(L, scheduler, SERVICE_OWN_SOURCE);
  const char *prefix = lua_tolstring(L, -1, &length);
  lua_pop(L, 1);
  lua_getinfo(L, "S", event);
  return strncmp(event->source, prefix, length) == 0;
}

static void on_event(lua_State *L, lua_Debug *event);

static void set_hook(lua_State *thread, Hook hook) {
  if (lua_gethook(thread) != hook.call || lua_gethookmask(thread) != hook.mask ||
      lua_gethookcount(thread) != hook.count)
    lua_sethook(thread, hook.call, hook.mask, hook.count);
}

static void set_own_hook(lua_State *thread, const Scheduler *scheduler) {
  Hook hosts = scheduler->watch.hosts;
  int count = scheduler->running->is_killed ? 1 : INSTRUCTIONS_PER_LOOK;
  if ((hosts.mask & LUA_MASKCOUNT) != 0 && hosts.count > 0 && hosts.count < count)
    count = hosts.count;
  set_hook(thread, (Hook){on_event, hosts.mask | LUA_MASKCOUNT, count});
}

static void call_hosts_hook(lua_State *L, Watch *watch, lua_Debug *event) {
  if (event->event == LUA_HOOKCOUNT) {
    if ((watch->hosts.mask & LUA_MASKCOUNT) == 0 || (watch->until_hosts -= lua_gethookcount(L)) > 0)
      return;
    watch->until_hosts = watch->hosts.count;
  }
  if (watch->hosts.call != NULL)
    watch->hosts.call(L, event);
}

/* The coroutines that a task makes inherit this hook, and may outlive the task. */
static void on_event(lua_State *L, lua_Debug *event) {
  Scheduler *scheduler = scheduler_of(L);
  Task *task = scheduler->running;
  if (task == NULL || !scheduler->watch.is_on)
    return;
  if (event->event == LUA_HOOKCOUNT) {
    if (!task->is_killed)
      watch_look(L, scheduler);
    set_own_hook(L, scheduler);
    bool raises = task->is_killed || (scheduler->watch.raises && task_must_stop(task));
    if (raises && !is_own_code(L, scheduler, event)) {
      if (task->runner != NULL)
        set_own_hook(task->runner->thread, scheduler);
      task_raise_cancellation(L, task);
    }
  }
  call_hosts_hook(L, &scheduler->watch, event);
}

bool scheduler_sees_foreign_hook(lua_State *L) {
  lua_Hook hook = lua_gethook(L);
  return hook != NULL && (hook != on_event || scheduler_of(L)->watch.hosts.call != NULL);
}

void watch_begin_turn(lua_State *L, Scheduler *scheduler, lua_State *thread, bool is_first) {
  Watch *watch = &scheduler->watch;
  const Task *task = scheduler->running;
  lua_Hook hosts = lua_gethook(L), own = lua_gethook(thread);
  watch->is_on = task->quota != NULL || task->is_killed || watch->allows_interrupts ||
                 watch->give_up_at < HUGE_VAL;
  if (!watch->is_on && hosts == NULL && own == NULL)
    return;
  watch->hosts = hosts == NULL || hosts == on_event
                     ? (Hook){0}
                     : (Hook){hosts, lua_gethookmask(L), lua_gethookcount(L)};
  if (!watch->is_on) {
    if (is_first || own == NULL || own == on_event) /* or else the task has set its own */
      set_hook(thread, watch->hosts);
    return;
  }
  atomic_store(&watch->is_interrupted, false);
  watch->raises = false;
  watch->interrupted_at = watch->look_at = HUGE_VAL;
  if (task->quota != NULL) {
    watch->charged_at = processor_time();
    double left = charge(L, scheduler, 0);
    watch->look_at = left > 0 ? real_time() + left : HUGE_VAL;
  }
  set_own_hook(thread, scheduler);
}

void watch_end_turn(lua_State *L, Scheduler *scheduler) {
  if (scheduler->running->quota != NULL)
    charge_until_now(L, scheduler);
  scheduler->watch.is_on = false;
}

bool scheduler_wants_pause(const Scheduler *scheduler, uint64_t now) {
  const Watch *watch = &scheduler->watch;
  double ms = (double)now / 1e6;
  if (scheduler->running == NULL)
    return false;
  return ms >= scheduler->pause_at ||
         (watch->is_on &&
          (atomic_load(&watch->is_interrupted) || ms >= fmin(watch->look_at, watch->give_up_at)));
}

bool scheduler_has_budget(const Scheduler *scheduler) {
  return scheduler->has_budget;
}

void scheduler_allow_interrupts(Scheduler *scheduler) {
  scheduler->watch.allows_interrupts = true;
}

void scheduler_interrupt(Scheduler *scheduler) {
  _Static_assert(ATOMIC_BOOL_LOCK_FREE == 2, "a signal handler can take no lock");
  atomic_store(&scheduler->watch.is_interrupted, true);
}

/* new_quota(ms) */
static int new_quota(lua_State *L) {
  *(Quota *)lua_newuserdatauv(L, sizeof(Quota), 0) = (Quota){.left = lua_tonumber(L, 1)};
  return 1;
}

/* set_quota(task, quota): the task's use of its outer quota passes to this one. */
static int set_quota(lua_State *L) {
  Task *task = lua_touserdata(L, 1);
  Quota *quota = lua_touserdata(L, 2);
  anchor_hold(L, &quota->anchor, 2);
  quota->outer = task->quota;
  quota->task = task;
  task->quota = quota;
  return 0;
}

/* has_expired(quota) */
static int has_expired(lua_State *L) {
  lua_pushboolean(L, ((const Quota *)lua_touserdata(L, 1))->has_expired);
  return 1;
}

/* source(): that of the calling function, for which a sandbox may have no `debug`. */
static int source(lua_State *L) {
  lua_Debug frame;
  lua_pushstring(L, lua_getstack(L, 1, &frame) && lua_getinfo(L, "S", &frame) ? frame.source : "");
  return 1;
}

static int give_up_now(lua_State *L) {
  give_up(L, scheduler_up(L));
  return 0;
}

/* give_up_at(time): returns whether any task was given up on since the last call. */
static int give_up_at(lua_State *L) {
  Watch *watch = &scheduler_up(L)->watch;
  lua_pushboolean(L, watch->has_given_up);
  watch->has_given_up = false;
  watch->give_up_at = luaL_checknumber(L, 1);
  return 1;
}

void watch_register(lua_State *L, Scheduler *scheduler) {
  static const luaL_Reg functions[] = {
      {"new_quota", new_quota},
      {"set_quota", set_quota},
      {"has_expired", has_expired},
      {"give_up_at", give_up_at},
      {"give_up", give_up_now},
      {"source", source},
      {NULL, NULL},
  };
  scheduler_set_functions(L, scheduler, functions);
}
