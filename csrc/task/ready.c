#include "task/ready.h"

#include "task/clock.h"

double scheduler_next_delay(const Scheduler *scheduler) {
  if (scheduler_has_ready(scheduler) || !ring_is_empty(&scheduler->virtual_clocks))
    return 0;
  const HeapNode *first = scheduler->real->timers;
  return first == NULL ? HUGE_VAL : fmax(first->at - real_time(), 0);
}

void scheduler_push_delay(lua_State *L, const Scheduler *scheduler) {
  double delay = scheduler_next_delay(scheduler);
  if (delay == HUGE_VAL)
    lua_pushnil(L);
  else
    time_push(L, (Time){delay, delay == 0});
}

void scheduler_tell_loop(lua_State *L, Scheduler *scheduler) {
  if (scheduler->is_driving && !scheduler->is_blocking)
    return;
  bool has_ready = scheduler_has_ready(scheduler);
  push_service(L, scheduler, scheduler->is_blocking ? SERVICE_STOP_BLOCKING : SERVICE_HAND_OVER);
  scheduler_push_delay(L, scheduler);
  if (!scheduler_call(L, 1, 1)) {
    scheduler_lose(L, scheduler);
    return;
  }
  scheduler->has_handed_over = has_ready && lua_toboolean(L, -1);
  lua_pop(L, 1);
}

bool scheduler_call(lua_State *L, int arguments, int results) {
  Hook hook = {lua_gethook(L), lua_gethookmask(L), lua_gethookcount(L)};
  bool is_suspended = hook.call != NULL && scheduler_sees_foreign_hook(L);
  if (is_suspended)
    lua_sethook(L, NULL, 0, 0);
  int status = lua_pcall(L, arguments, results, 0);
  if (is_suspended)
    lua_sethook(L, hook.call, hook.mask, hook.count);
  return status == LUA_OK;
}

void scheduler_lose(lua_State *L, const Scheduler *scheduler) {
  push_service(L, scheduler, SERVICE_LOSE);
  lua_insert(L, -2);
  if (!scheduler_call(L, 1, 0))
    lua_pop(L, 1);
}
