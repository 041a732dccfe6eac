/*
 * The core of map_concurrent, for lua/weir/concurrent/mapping.lua, which describes its methods.
 * Each item is a job: a held child of the task that adds it, started when there is a place.
 */
#ifndef WEIR_TASK_MAPPING_H
#define WEIR_TASK_MAPPING_H

#include "task/state.h"

void mapping_register(lua_State *L, Scheduler *scheduler);

#endif
