/* Runs the tasks that are ready, and waits for the next thing to happen when none is. */
#ifndef WEIR_TASK_DRIVE_H
#define WEIR_TASK_DRIVE_H

#include "task/state.h"

/*
 * Returns when `outside`, which is parked or ready, has its turn. If a call of luv's loop raises,
 * so does this, and `outside` is then in no wait.
 */
void scheduler_drive(lua_State *L, Scheduler *scheduler);

void drive_register(lua_State *L, Scheduler *scheduler);

#endif
