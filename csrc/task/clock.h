/* Clocks and their timers. Timers that tie fire in the order made. */
#ifndef WEIR_TASK_CLOCK_H
#define WEIR_TASK_CLOCK_H

#include <uv.h>

#include "task/state.h"

static inline double real_time(void) {
  return (double)uv_hrtime() / 1e6;
}

Time time_check(lua_State *L, int index);
void time_push(lua_State *L, Time time);

/* Pushes a clock without users. The first one is the real one. */
Clock *clock_push_new(lua_State *L, Scheduler *scheduler);

static inline Time clock_now(const Clock *clock) {
  return clock->id == 0 ? (Time){real_time(), false} : clock->time;
}

/* The clock must have a user. An infinite time never comes. */
void timer_set(Scheduler *scheduler, Timer *timer, Clock *clock, Time at);

/* It can be repeated. */
void timer_clear(lua_State *L, Timer *timer);

/* Fires the first timer, to whose time a virtual clock jumps. */
void clock_fire_first(lua_State *L, Scheduler *scheduler, Clock *clock);

void clock_fire_due(lua_State *L, Scheduler *scheduler, double now);

void clock_register(lua_State *L, Scheduler *scheduler);

#endif
