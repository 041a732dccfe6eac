/*
 * Lua values into C. Tables are read raw, so no Lua code runs. Text is borrowed from Lua's
 * strings: a value lasts while the Lua value is alive and unchanged, or else needs value_copy.
 */
#ifndef WEIR_VALUE_READ_H
#define WEIR_VALUE_READ_H

#include <lua.h>

#include "base/problem.h"
#include "value/push.h"

typedef struct Reading {
  Arena *arena;
  Problem *problem;
  int anchors;        /* gains each opaque value (see push.h); with NO_ANCHORS they are refused */
  bool shallow;       /* tables inside the outermost one are opaque, so they keep their identity */
  bool keeps_objects; /* so are tables with a metatable of the user's */
} Reading;

/* Refuses nesting past VALUE_MAX_DEPTH, and so cycles, keys that are not scalars, and tables that
 * are shared so often that no copy could hold them. */
bool value_read(lua_State *L, int index, const Reading *reading, Value *value);

/*
 * A quicker value_read for a table without a metatable that has just the fields of a plain shape,
 * all of them scalars. `template` is the absolute index of that shape's. False for any other value.
 */
bool value_read_alike(lua_State *L, int index, int template, Arena *arena, Value *value);

/* Gives a table, a function or a userdata as an opaque value that nothing anchors. */
Value value_read_scalar(lua_State *L, int index);

/* Whether the keys of the table at `index` are 1 to n; true of an empty table. */
bool table_is_sequence(lua_State *L, int index);

/* Whether the table at `index` has a metatable of the user's. */
bool table_is_object(lua_State *L, int index);

#define STREAM_METATABLE "weir.Stream"

bool is_stream(lua_State *L, int index);

static inline bool is_null(lua_State *L, int index) {
  return lua_islightuserdata(L, index) && lua_touserdata(L, index) == NULL;
}

/* What a predicate means by the result at `index`: nil, false and null say no. */
static inline bool says_yes(lua_State *L, int index) {
  return lua_toboolean(L, index) && !is_null(L, index);
}

/* The string argument at `index`; any other raises. */
Text check_text(lua_State *L, int index);

#endif
