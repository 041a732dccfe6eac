/*
 * Lua values into C. Tables are read raw, so no Lua code runs. Text is borrowed from Lua's
 * strings: a value lasts while the Lua value is alive and unchanged, or else needs value_copy,
 * or a holder.
 */
#ifndef WEIR_VALUE_READ_H
#define WEIR_VALUE_READ_H

#include <lua.h>

#include "base/problem.h"
#include "batch/references.h"
#include "value/push.h"

enum { MEMO_FIELDS = 64 };

/* The shape of the last table read, so that the next is quick if it is alike. Zeroed, it has none.
 */
typedef struct ShapeMemo {
  const Shape *shape;
  bool is_attached;           /* the shape stands on the arena that it was read into */
  uint8_t order[MEMO_FIELDS]; /* the fields, as a traversal last met them */
  Arena arena;
} ShapeMemo;

/* To be called before that arena is reset. What was read with the memo ends here too. */
void shape_memo_detach(ShapeMemo *memo);

void shape_memo_free(ShapeMemo *memo);

typedef struct Reading {
  Arena *arena;
  Problem *problem;
  int anchors;        /* gains each opaque value (see push.h); with NO_ANCHORS they are refused */
  bool shallow;       /* tables inside the outermost one are opaque, so they keep their identity */
  bool keeps_objects; /* so are tables with a metatable of the user's */
  Holder *holder;     /* if set, gives the places, and the value lasts until it is swept */
  ShapeMemo *memo;    /* for the outermost table, or NULL */
} Reading;

/* Refuses nesting past VALUE_MAX_DEPTH, and so cycles, keys that are not scalars, and tables that
 * are shared so often that no copy could hold them. */
bool value_read(lua_State *L, int index, const Reading *reading, Value *value);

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
