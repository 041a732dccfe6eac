/*
 * The facts that a lifted function took from Lua, and whether they still hold. The guards of one
 * function are a Lua list, which also keeps alive all that they speak of. No Lua code ever runs.
 */
#ifndef WEIR_VALUE_GUARD_H
#define WEIR_VALUE_GUARD_H

#include <lua.h>

#include "lift/host.h"

typedef enum GuardKind {
  GUARD_UPVALUE,    /* a function's, by number */
  GUARD_FIELD,      /* of a table, or of one that it inherits from */
  GUARD_TEXT_INDEX, /* the table of the methods of text */
  GUARD_CONTENT,    /* of a table, as a string */
  GUARD_ASSUMPTION,
} GuardKind;

/* The most entries, nested ones included, of a table whose content is guarded. */
enum { GUARD_MOST_ENTRIES = 1 << 20 };

/*
 * Replaces the holder and the key at the top with the fact, and adds it to the list at the absolute
 * index `guards`. False if there is no such fact to be had. The key of a content is its most
 * entries.
 */
bool guard_add(lua_State *L, int guards, GuardKind kind);

bool guards_hold(lua_State *L, int guards);

#endif
