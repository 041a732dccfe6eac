/*
 * The facts that a lifted function took from Lua, and whether they still hold. The guards of one
 * function are a Lua list, which also keeps alive all that they speak of. No Lua code ever runs.
 */
#ifndef WEIR_VALUE_GUARD_H
#define WEIR_VALUE_GUARD_H

#include <lua.h>

#include <stdbool.h>

typedef enum GuardKind {
  GUARD_UPVALUE,   /* a function's, by number */
  GUARD_FIELD,     /* of a table, or of one that it inherits from */
  GUARD_METAFIELD, /* of any value */
  GUARD_CONTENT,   /* of a table, as bytes */
  GUARD_C_LOCALE,
} GuardKind;

/* The most entries, nested ones included, of a table whose content is guarded. */
enum { GUARD_MOST_ENTRIES = 1 << 20 };

/*
 * Replaces the holder and the key at the top with the fact, and adds it to the list at the absolute
 * index `guards`. False if there is no such fact to be had. The key of a content is its most
 * entries.
 */
bool guard_add(lua_State *L, int guards, GuardKind kind);

typedef struct Guards Guards;

/*
 * Replaces the list at the top with a value that keeps the result alive, and in which the guards
 * are quick to check: that may be needed for every item. NULL if there are none.
 */
const Guards *guards_close(lua_State *L);

bool guards_hold(lua_State *L, const Guards *guards);

#endif
