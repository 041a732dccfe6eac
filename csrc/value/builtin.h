/* The functions that lifting knows by their address: the standard library's, and weir's own. */
#ifndef WEIR_VALUE_BUILTIN_H
#define WEIR_VALUE_BUILTIN_H

#include <lua.h>

#include "lift/host.h"

/* weir.coalesce(x, default) */
int builtin_coalesce(lua_State *L);

/*
 * Whether operators on strings, numbers, booleans, nil and null run no Lua code. Only then is the
 * function behind a lifted step free of side effects for the items that exit.
 */
bool basic_types_are_plain(lua_State *L);

/* The number in lift/compiler/library.h of the value at `index`, or -1. */
int builtin_number(lua_State *L, int index);

/* (name, function): says which Lua function of weir's is the builtin with that name. */
int builtin_declare(lua_State *L);

/* The metamethod that an assumption about arithmetic on text speaks of. */
const char *builtin_event_name(Assumption arithmetic);

/* Whether the value at `index` is the string library's own such metamethod. */
bool builtin_is_text_arithmetic(lua_State *L, int index, Assumption arithmetic);

#endif
