/*
 * The account of a Lua state; see base/memory.h. One thread may run several states, even one from a
 * callback of another, so whatever allocates enters its own after Lua code has run.
 */
#ifndef WEIR_VALUE_ACCOUNT_H
#define WEIR_VALUE_ACCOUNT_H

#include <lua.h>

#include "base/memory.h"

/* Gives the state an account, unless it has one. */
void account_open(lua_State *L);

/* Enters the state's account and returns it. NULL while the state is closing. */
Account *account_enter_state(lua_State *L);

#endif
