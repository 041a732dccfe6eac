/* What the stages that hold values in C have in common. */
#ifndef WEIR_STREAM_ROWS_HOLDING_H
#define WEIR_STREAM_ROWS_HOLDING_H

#include "stream/run/stage.h"

/* Fails because `what` the stage holds has outgrown the `memory` of its node. */
Move holding_fail(Stage *stage, lua_State *L, const char *what);

/* Puts a new table in a slot. */
void holding_new_table(const Stage *stage, lua_State *L, int slot);

/* Pushes the table in a slot, and returns its absolute index: the `anchors` of value/push.h. */
int holding_push_table(const Stage *stage, lua_State *L, int slot);

/* Whether the table in a slot has no entries. */
bool holding_is_empty(const Stage *stage, lua_State *L, int slot);

/* Roughly the bytes that Lua takes for the value at an absolute index, and for what is in it. */
size_t holding_estimate(lua_State *L, int index);

#endif
