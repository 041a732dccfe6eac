/* What Lua may do with a task, and ask of one. */
#ifndef WEIR_TASK_HANDLES_H
#define WEIR_TASK_HANDLES_H

#include "task/state.h"

/* Pushes a task that a script may be given, with the body at `body` and arguments up to the top. */
Task *task_push_public(lua_State *L, const Scheduler *scheduler, int body);

/* A task outside any other runs on luv's loop, so this loads that. */
void scheduler_need_loop(lua_State *L, Scheduler *scheduler);

void handles_register(lua_State *L, Scheduler *scheduler);

#endif
