/* The loop that advances a run. See stage.h for the protocol. */
#ifndef WEIR_STREAM_RUN_DRIVER_H
#define WEIR_STREAM_RUN_DRIVER_H

#include "stream/run/run.h"

/* How long a run goes on before it gives others a turn. */
enum { PAUSE_NANOSECONDS = 10 * 1000 * 1000 };

/* Returns the item that reached the root, or nil once the run has finished. */
int driver_drive(lua_State *L, Move move);

/* Closes a stage with the outcome at the top, which the root keeps meanwhile. */
Move driver_begin_closing(Run *run, lua_State *L, Stage *stage, bool failed);

#endif
