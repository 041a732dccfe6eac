/* What the stages that hold values in C have in common. */
#ifndef WEIR_STREAM_ROWS_HOLDING_H
#define WEIR_STREAM_ROWS_HOLDING_H

#include "stream/run/stage.h"

/* Fails because `what` the stage holds has outgrown the `memory` of its node. */
Move holding_fail(Stage *stage, lua_State *L, const char *what);

/* What a stage may hold, and what is known of the Lua values that it keeps. */
typedef struct Budget {
  size_t memory;
  size_t weight;     /* of those values, when they were last weighed */
  size_t next_heap;  /* they are weighed again once Lua's heap is larger than this, */
  size_t next_count; /* or there are more of them than this */
} Budget;

/* Reads the `memory` of the node at this absolute index. */
static inline Budget holding_budget(lua_State *L, int node) {
  return (Budget){.memory = (size_t)node_integer(L, node, "memory")};
}

/* Whether these bytes and the values that the stage's holder keeps are too much. */
bool holding_is_over(const Stage *stage, lua_State *L, Budget *budget, size_t bytes);

/* Roughly the bytes that Lua takes for the value at an absolute index, and for what is in it. */
size_t holding_estimate(lua_State *L, int index);

#endif
