/*
 * The batch form of a step that treats each item by itself: a lifted function, a field selector,
 * `select`. Every such step also has a Lua function, which defines it. A kernel does the lanes
 * for which it is sure to give that function's result, and lets the others *exit*; those are then
 * run through the function, so a kernel never reports bad data itself.
 */
#ifndef WEIR_BATCH_KERNEL_H
#define WEIR_BATCH_KERNEL_H

#include "batch/batch.h"

/* What a step's result is for. */
typedef enum Role {
  ROLE_MAP,        /* the new item; nil is an error */
  ROLE_FILTER,     /* whether to keep the item */
  ROLE_FILTER_MAP, /* the new item; nil drops it */
  ROLE_TAP,        /* nothing */
  ROLE_KEY,        /* the next key of the item */
  ROLE_FOLD,       /* the next accumulator; only a reduce has such a function, and it is no step */
} Role;

/* The lanes that have exited, in no order. */
typedef struct Exits {
  Lane lanes[BATCH_LANES];
  uint32_t count;
} Exits;

typedef struct Kernel Kernel;

struct Kernel {
  /*
   * Rewrites the view `*batch` as the step's output, in which items keep their lanes. A lane that
   * exits leaves the selection and is added to `exits`, once. Neither the input's cells nor the
   * kernel are written to, so threads may share a kernel; all memory comes from `arena`. Returns
   * false when that ran out.
   */
  bool (*run)(const Kernel *kernel, Batch *batch, Exits *exits, Arena *arena);
};

static inline void exits_add(Exits *exits, Lane lane) {
  exits->lanes[exits->count++] = lane;
}

/* Lets every selected lane exit. */
void exits_add_all(Exits *exits, Batch *batch);

/* Gives the batch one more key. False without memory. */
bool batch_add_key(Batch *batch, Key key, Arena *arena);

#endif
