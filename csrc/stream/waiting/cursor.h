/*
 * The input of a pipe or a cursor: the items that `next(source)` returns, after those put back.
 *   cursor:await(): an item; from the end on, nil and the result, or the failure again
 *   cursor:leftover(item): last in, first out
 */
#ifndef WEIR_STREAM_WAITING_CURSOR_H
#define WEIR_STREAM_WAITING_CURSOR_H

#include <lua.h>

/* Adds `new_cursor(source, next)` to the table at the top. */
void cursor_register(lua_State *L);

#endif
