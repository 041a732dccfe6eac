/* The ready queues, and the scheduler's calls of Lua. */
#ifndef WEIR_TASK_READY_H
#define WEIR_TASK_READY_H

#include "task/state.h"

static inline bool scheduler_has_ready(const Scheduler *scheduler) {
  return !ring_is_empty(&scheduler->round) || !ring_is_empty(&scheduler->next_round);
}

static inline void task_make_ready(Scheduler *scheduler, Task *task) {
  ring_insert_before(&scheduler->next_round, &task->queued);
  task->phase = PHASE_READY;
}

static inline void task_wake(Scheduler *scheduler, Task *task) {
  if (task->phase == PHASE_PARKED)
    task_make_ready(scheduler, task);
}

/* Starts a held task. */
static inline void task_start(Scheduler *scheduler, Task *task) {
  assert(task->phase == PHASE_HELD);
  ring_leave(&task->queued);
  task->has_started = true;
  task_make_ready(scheduler, task);
}

/* Tells luv's loop when there is next something to do, unless the scheduler is running anyway. */
void scheduler_tell_loop(lua_State *L, Scheduler *scheduler);

/* Whatever may have made a task ready calls this before it returns to Lua. It never raises. */
static inline void scheduler_notify(lua_State *L, Scheduler *scheduler) {
  bool is_asleep = scheduler->is_driving ? scheduler->is_blocking : !scheduler->has_handed_over;
  if (is_asleep && scheduler_has_ready(scheduler))
    scheduler_tell_loop(L, scheduler);
}

/* Until there is something to do, in milliseconds; HUGE_VAL for never. */
double scheduler_next_delay(const Scheduler *scheduler);

/* The same for Lua, with nil for never. */
void scheduler_push_delay(lua_State *L, const Scheduler *scheduler);

/* As lua_pcall, for a function of weir's own, which a host's hook must not cut short. */
bool scheduler_call(lua_State *L, int arguments, int results);

#endif
