/* The core of a pool, for lua/weir/task/pool.lua, which describes its methods. */
#ifndef WEIR_TASK_POOL_H
#define WEIR_TASK_POOL_H

#include "task/state.h"

void pool_register(lua_State *L, Scheduler *scheduler);

#endif
