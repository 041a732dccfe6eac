/* weir's own functions that stage logic calls, and that lifting knows by their address. */
#ifndef WEIR_VALUE_BUILTIN_H
#define WEIR_VALUE_BUILTIN_H

#include <lua.h>
#include <stdbool.h>

/* weir.coalesce(x, default) */
int builtin_coalesce(lua_State *L);

/*
 * Whether operators on strings, numbers, booleans, nil and null run no Lua code. Only then is the
 * function behind a lifted step free of side effects for the items that exit.
 */
bool basic_types_are_plain(lua_State *L);

#endif
