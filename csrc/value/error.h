/* weir's errors: tables with a code, a message and a place. lua/weir/errors.lua words them. */
#ifndef WEIR_VALUE_ERROR_H
#define WEIR_VALUE_ERROR_H

#include <lua.h>

#include "base/problem.h"

#define ERROR_METATABLE "weir.error"

void error_push(lua_State *L, const Problem *problem);

/* The type allows `return error_raise(...)`. */
_Noreturn int error_raise(lua_State *L, const Problem *problem);
_Noreturn int error_raise_no_memory(lua_State *L);
_Noreturn int error_raise_usage(lua_State *L, const char *message);

/* Whether the value at `index` is one of weir's errors, with this code. */
bool error_has_code(lua_State *L, int index, const char *code);

#endif
