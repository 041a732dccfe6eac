/*
 * The ways to wait. What has happened wins over a cancellation that comes after it, so that nothing
 * is lost that was handed over; the next wait raises instead.
 */
#ifndef WEIR_TASK_WAIT_H
#define WEIR_TASK_WAIT_H

#include "task/state.h"

/*
 * Waits in a line, which must outlast the wait, and then returns what `then` does with the stack as
 * it is now. Only for `return wait_in_line(...)` in a function of `core.tasks`.
 */
int wait_in_line(lua_State *L, Link *line, const char *what, lua_CFunction then);

/* The same, for a line that the value at `owner` keeps alive. */
int wait_in_line_of(lua_State *L, int owner, Link *line, const char *what, lua_CFunction then);

/* The same, until a task has settled. */
int wait_for_task(lua_State *L, Task *task, lua_CFunction then);

/* A `then`. Any other calls it too, to end the wait. */
int wait_return_nothing(lua_State *L);

void wait_register(lua_State *L, Scheduler *scheduler);

#endif
