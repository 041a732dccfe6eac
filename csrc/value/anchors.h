/* Lua's side of batch/references.h. These raise when memory runs out. */
#ifndef WEIR_VALUE_ANCHORS_H
#define WEIR_VALUE_ANCHORS_H

#include <lua.h>

#include "batch/references.h"

/* Puts the value at `index` in a new loose place, and returns that. */
uint32_t anchors_add(lua_State *L, Holder *holder, int index);

/* Lets go of the values in the holder's loose places. */
void anchors_sweep(lua_State *L, Holder *holder);

/* Roughly the bytes that the kept values take in Lua, each table once. It stops past `most`. */
size_t anchors_weigh(lua_State *L, const Holder *holder, size_t most);

/* The bytes of Lua's heap, garbage included; 0 in a finalizer, where Lua does not say. */
static inline size_t heap_size(lua_State *L) {
  int kibibytes = lua_gc(L, LUA_GCCOUNT);
  return kibibytes < 0 ? 0 : (size_t)kibibytes << 10;
}

#endif
