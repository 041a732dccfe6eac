/* Memory in C for a function that may raise. */
#ifndef WEIR_VALUE_SCRATCH_H
#define WEIR_VALUE_SCRATCH_H

#include <lua.h>

#include "base/arena.h"
#include "base/buffer.h"

typedef struct Scratch {
  Arena arena;
  Buffer bytes;
} Scratch;

/*
 * For `return scratch_call(...)`: calls a function of one result with the caller's first
 * `arguments` and a Scratch, which is freed however it ends.
 */
int scratch_call(lua_State *L, lua_CFunction function, int arguments);

#endif
