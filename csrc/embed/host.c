#include <limits.h>
#include <lua.h>
#include <math.h>

#include "embed/weir.h"
#include "task/task.h"

/* Nothing here takes memory outside a protected call. */
static Scheduler *find_scheduler(lua_State *L) {
  return lua_checkstack(L, LUA_MINSTACK) ? scheduler_of(L) : NULL;
}

/* Calls a function that returns a number or nil, which is -1. */
static int call_for_number(lua_State *L, const Scheduler *scheduler, int arguments,
                           int on_failure) {
  if (lua_pcall(L, arguments, 1, 0) != LUA_OK) {
    scheduler_lose(L, scheduler);
    return on_failure;
  }
  int number = lua_isnil(L, -1) ? -1 : (int)fmin(ceil(lua_tonumber(L, -1)), INT_MAX);
  lua_pop(L, 1);
  return number;
}

int weir_poll(lua_State *L, double budget) {
  const Scheduler *scheduler = find_scheduler(L);
  if (scheduler == NULL)
    return WEIR_FAILED;
  scheduler_push_poll(L, scheduler);
  lua_pushnumber(L, fmax(budget, 0));
  return call_for_number(L, scheduler, 1, WEIR_FAILED);
}

int weir_descriptor(lua_State *L) {
  const Scheduler *scheduler = find_scheduler(L);
  if (scheduler == NULL)
    return WEIR_FAILED;
  scheduler_push_descriptor(L, scheduler);
  return call_for_number(L, scheduler, 0, WEIR_FAILED);
}

weir_interrupter *weir_allow_interrupts(lua_State *L) {
  Scheduler *scheduler = find_scheduler(L);
  if (scheduler != NULL)
    scheduler_allow_interrupts(scheduler);
  return (weir_interrupter *)scheduler;
}

void weir_interrupt(weir_interrupter *interrupter) {
  if (interrupter != NULL)
    scheduler_interrupt((Scheduler *)interrupter);
}
