/* What the rest of the core may know of tasks. state.h has the design. */
#ifndef WEIR_TASK_TASK_H
#define WEIR_TASK_TASK_H

#include <lua.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct Scheduler Scheduler;
typedef struct Link Line; /* the userdata of one */

/* Adds `tasks` to the table at the top. lua/weir/task/scheduler.lua describes its functions. */
void scheduler_register(lua_State *L);

/* NULL until weir has been loaded. */
Scheduler *scheduler_of(lua_State *L);

/* Whether a run must pause at once. The time is uv_hrtime's, or 0 for whatever the time. */
bool scheduler_wants_pause(const Scheduler *scheduler, uint64_t now);

/* Whether this is a poll with a budget. */
bool scheduler_has_budget(const Scheduler *scheduler);

/* Whether the coroutine has a hook that is not weir's own. */
bool scheduler_sees_foreign_hook(lua_State *L);

/* Serves all who wait in a line. It never raises. */
void line_serve_everyone(lua_State *L, Scheduler *scheduler, Line *line);

/*
 * With a mapping, an item, its file and its line at the top: pushes the item's job, and returns
 * whether there is room for another.
 */
bool mapping_add(lua_State *L, Scheduler *scheduler, bool is_blocked);

/* Pops a failure that no caller can receive, and has it logged. It never raises. */
void scheduler_lose(lua_State *L, const Scheduler *scheduler);

/* These push the functions behind weir_poll and weir_descriptor. */
void scheduler_push_poll(lua_State *L, const Scheduler *scheduler);
void scheduler_push_descriptor(lua_State *L, const Scheduler *scheduler);

/* From now on, tasks run under a hook that looks for interrupts. */
void scheduler_allow_interrupts(Scheduler *scheduler);

/* Safe on any thread, and in a signal handler. */
void scheduler_interrupt(Scheduler *scheduler);

#endif
