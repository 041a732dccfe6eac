/* Values and rows into Lua. Tables are made afresh. These raise only when memory runs out. */
#ifndef WEIR_VALUE_PUSH_H
#define WEIR_VALUE_PUSH_H

#include <lua.h>

#include "batch/batch.h"

/*
 * Opaque values are found in `anchors`: the absolute stack index of a table that has each in its
 * place. Only the batches that stream/run/gather.c makes hold any, and those go no further.
 */
enum { NO_ANCHORS = 0 };

void value_push(lua_State *L, Value value, int anchors);

/* Pushes the item in one lane. */
void batch_push_item(lua_State *L, const Batch *batch, Lane lane);

#endif
