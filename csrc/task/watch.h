/*
 * Stops a task that does not stop by itself: past its quota, interrupted, or still cleaning up when
 * a shutdown gives up. Such a task is cancelled, and a count hook raises that in the user's code.
 * If it runs on for GRACE_MS more, it is killed: the hook then raises at every instruction of the
 * user's, so no `pcall` helps. weir's own Lua is never interrupted.
 */
#ifndef WEIR_TASK_WATCH_H
#define WEIR_TASK_WATCH_H

#include "task/state.h"

/* Around each turn of the running task. Its thread gets the hook of `L`, or one that calls that. */
void watch_begin_turn(lua_State *L, Scheduler *scheduler, lua_State *thread, bool is_first);
void watch_end_turn(lua_State *L, Scheduler *scheduler);

/* Cancels or kills the running task, if it is time to. */
void watch_look(lua_State *L, Scheduler *scheduler);

void watch_register(lua_State *L, Scheduler *scheduler);

#endif
