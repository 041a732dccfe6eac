/* Calls, which are translated in place: of Lua functions, and of the library's. */
#ifndef WEIR_LIFT_COMPILER_CALL_H
#define WEIR_LIFT_COMPILER_CALL_H

#include "lift/compiler/pack.h"

typedef struct Call {
  Compiler *compiler;
  Symbol function;
  Pack arguments;
  int wanted;        /* results, or ALL_RESULTS */
  int depth;         /* 0 for the function that is being lifted */
  const void *place; /* of the call in its function */
} Call;

/* Gives the paths on which the call returns, each with the wanted `results`. */
Path *call_paths(const Call *call);

/* The same, merged into the path in hand; there is none if the call never returns. */
static inline Pack call_translate(const Call *call) {
  return pack_merge_results(call->compiler, call_paths(call));
}

#endif
