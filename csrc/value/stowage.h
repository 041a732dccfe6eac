/*
 * Saving and loading (batch/stored.h) for values that may be or hold tables of Lua's. A table that
 * is reached twice is saved once, so what was shared is shared again. After its tag comes 0 and its
 * content, or else its number: tables count from 1 in the order in which their contents end.
 *
 * Both directions keep a place on Lua's stack, and raise only when memory runs out.
 */
#ifndef WEIR_VALUE_STOWAGE_H
#define WEIR_VALUE_STOWAGE_H

#include <lua.h>

#include "batch/references.h"
#include "batch/stored.h"

typedef struct Stowage Stowage;

/* Pushes a userdata that owns the memory for one saving or loading at a time. */
Stowage *stowage_push_new(lua_State *L);

/* Starts with no bytes. Opaque values have their places in `anchors`; see value/push.h. */
Saver *stowage_begin_saving(Stowage *stowage, lua_State *L, int anchors);

/* For such a saver. Functions, userdata and tables with a metatable of the user's are refused. */
void save_lua(Saver *saver, int index);

/* Opaque values get loose places from the holder, which may be NULL if only load_lua is used. */
Loader *stowage_begin_loading(Stowage *stowage, lua_State *L, Text bytes, Holder *holder);

/* For such a loader: pushes the next value. */
void load_lua(Loader *loader);

/* Lets go of what a large state has left it with. */
void stowage_trim(Stowage *stowage);

#endif
