/*
 * Calls a Lua function on a lane, without making a table of its row. One table stands in for every
 * row, with only the fields that the function uses; what it writes there, or returns, goes into new
 * columns. lift/effects.h has shown that the function cannot tell.
 *
 * It is described by a table with `box`, a KernelBox for the guards; `fields`, a list of which the
 * first `written` are written, unless the function needs a whole row; `returns_item`; and `record`,
 * the sorted keys of the new table that it returns, if it returns no other.
 */
#ifndef WEIR_STREAM_STEPS_NARROW_H
#define WEIR_STREAM_STEPS_NARROW_H

#include <lua.h>

#include "batch/kernel.h"

typedef struct Narrow Narrow;

/* Reads the description at the top, and adds to the kit below it, from `first` on. May raise. */
Narrow *narrow_open(lua_State *L, Role role, int first, Arena *arena);

/* As Kernel.bind; false without memory. */
bool narrow_bind(Narrow *narrow, Batch *batch, Arena *arena);

/* The others take the absolute index of the kit. */

/* Pushes the argument for a lane. False, with anything pushed, if it must be a whole item. */
bool narrow_push_argument(const Narrow *narrow, lua_State *L, int kit, Lane lane);

/*
 * Puts what the call gave into the lane, given the argument after the kit and the result at the
 * top. False, with anything pushed, if that takes a Lua item.
 */
bool narrow_take_result(const Narrow *narrow, lua_State *L, int kit, Lane lane);

/* Whether the value at `index` is the table that stands in for rows. */
bool narrow_is_stand_in(const Narrow *narrow, lua_State *L, int kit, int index);

/* Writes to the whole row at `row` what the last call wrote. */
void narrow_repeat_writes(const Narrow *narrow, lua_State *L, int kit, int row);

#endif
