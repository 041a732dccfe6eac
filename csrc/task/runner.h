/* Runs the bodies of tasks, on coroutines that are used again. */
#ifndef WEIR_TASK_RUNNER_H
#define WEIR_TASK_RUNNER_H

#include "task/state.h"

/* Pushes a runner without a thread. */
Runner *runner_push_new(lua_State *L);

/* Takes a runner out of the wait that it is in, if any. */
void runner_withdraw(lua_State *L, Runner *runner);

/* Gives the running task its turn. It never raises. */
void runner_resume(lua_State *L, Scheduler *scheduler, Task *task);

#endif
