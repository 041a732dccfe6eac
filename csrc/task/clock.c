#include "task/clock.h"

#include "task/line.h"

#define CLOCK_CLASS "weir.private.Clock"

enum { TIMER_FIRE = 1, TIMER_ARGUMENT };

Time time_check(lua_State *L, int index) {
  return (Time){luaL_checknumber(L, index), lua_isinteger(L, index)};
}

void time_push(lua_State *L, Time time) {
  if (time.is_integer && fabs(time.ms) < 0x1p53)
    lua_pushinteger(L, (lua_Integer)time.ms);
  else
    lua_pushnumber(L, time.ms);
}

Clock *clock_push_new(lua_State *L, Scheduler *scheduler) {
  Clock *clock = lua_newuserdatauv(L, sizeof *clock, 0);
  *clock = (Clock){.id = scheduler->clocks_made++, .time = {0, true}};
  ring_init(&clock->listed);
  luaL_setmetatable(L, CLOCK_CLASS);
  return clock;
}

static void list_clock(Scheduler *scheduler, Clock *clock) {
  Link *head = &scheduler->virtual_clocks, *place = head;
  while (place->before != head && RING_MEMBER(place->before, Clock, listed)->id > clock->id)
    place = place->before;
  ring_insert_before(place, &clock->listed);
}

void timer_set(Scheduler *scheduler, Timer *timer, Clock *clock, Time at) {
  assert(timer->clock == NULL && clock->anchor.users > 0);
  if (!(at.ms < HUGE_VAL))
    return;
  if (clock->id != 0 && clock->timers == NULL)
    list_clock(scheduler, clock);
  clock->anchor.users++;
  timer->clock = clock;
  timer->is_integer = at.is_integer;
  timer->node = (HeapNode){.at = at.ms, .order = scheduler->timers_made++};
  clock->timers = heap_insert(clock->timers, &timer->node);
}

void timer_clear(lua_State *L, Timer *timer) {
  Clock *clock = timer->clock;
  if (clock == NULL)
    return;
  timer->clock = NULL;
  clock->timers = heap_remove(clock->timers, &timer->node);
  if (clock->timers == NULL)
    ring_leave(&clock->listed);
  anchor_release(L, &clock->anchor);
  if (timer->sleeper == NULL)
    luaL_unref(L, LUA_REGISTRYINDEX, timer->ref);
}

void clock_fire_first(lua_State *L, Scheduler *scheduler, Clock *clock) {
  Timer *timer = RING_MEMBER(clock->timers, Timer, node);
  if (clock->id != 0 && timer->node.at > clock->time.ms)
    clock->time = (Time){timer->node.at, timer->is_integer};
  if (timer->sleeper != NULL) {
    timer_clear(L, timer);
    runner_serve(scheduler, timer->sleeper);
    return;
  }
  push_value_of(L, timer->ref, TIMER_FIRE);
  push_value_of(L, timer->ref, TIMER_ARGUMENT);
  timer_clear(L, timer);
  if (!scheduler_call(L, 1, 0))
    scheduler_lose(L, scheduler);
}

void clock_fire_due(lua_State *L, Scheduler *scheduler, double now) {
  Clock *real = scheduler->real;
  while (real->timers != NULL && real->timers->at <= now)
    clock_fire_first(L, scheduler, real);
}

/* clock:now() */
static int now(lua_State *L) {
  time_push(L, clock_now(lua_touserdata(L, 1)));
  return 1;
}

/* clock:at(time, fire, argument) */
static int at(lua_State *L) {
  Scheduler *scheduler = scheduler_up(L);
  Clock *clock = lua_touserdata(L, 1);
  Time time = time_check(L, 2);
  lua_settop(L, 4);
  Timer *timer = lua_newuserdatauv(L, sizeof *timer, TIMER_ARGUMENT);
  *timer = (Timer){0};
  if (!(time.ms < HUGE_VAL))
    return 1;
  lua_insert(L, 3);
  lua_setiuservalue(L, 3, TIMER_ARGUMENT);
  lua_setiuservalue(L, 3, TIMER_FIRE);
  lua_pushvalue(L, 3);
  timer->ref = luaL_ref(L, LUA_REGISTRYINDEX);
  anchor_hold(L, &clock->anchor, 1);
  timer_set(scheduler, timer, clock, time);
  anchor_release(L, &clock->anchor);
  if (clock->timers == &timer->node)
    scheduler_tell_loop(L, scheduler);
  return 1;
}

/* clock:cancel(timer) */
static int cancel(lua_State *L) {
  if (lua_isuserdata(L, 2))
    timer_clear(L, lua_touserdata(L, 2));
  return 0;
}

static int new_clock(lua_State *L) {
  clock_push_new(L, scheduler_up(L));
  return 1;
}

static int current_clock(lua_State *L) {
  push_ref(L, scheduler_current(scheduler_up(L))->clock->anchor.ref);
  return 1;
}

static int current_time(lua_State *L) {
  time_push(L, clock_now(scheduler_current(scheduler_up(L))->clock));
  return 1;
}

void clock_register(lua_State *L, Scheduler *scheduler) {
  static const luaL_Reg methods[] = {{"now", now}, {"at", at}, {"cancel", cancel}, {NULL, NULL}};
  static const luaL_Reg functions[] = {
      {"new_clock", new_clock}, {"clock", current_clock}, {"now", current_time}, {NULL, NULL}};
  scheduler_new_class(L, scheduler, CLOCK_CLASS, methods);
  lua_pop(L, 1);
  scheduler_set_functions(L, scheduler, functions);
}
