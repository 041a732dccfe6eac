/* One batch through a list of kernels. It needs no Lua, so any thread can make a pass. */
#ifndef WEIR_BATCH_PASS_H
#define WEIR_BATCH_PASS_H

#include "batch/kernel.h"

typedef struct Pass {
  Batch output;
  Selection exits;
  const Selection *survivors; /* for each kernel, the lanes that it passed on and none let exit */
  uint32_t count;             /* of the kernels */
  bool took_long;             /* as in Exits */
} Pass;

/* False without memory. */
bool pass_run(Pass *pass, const Kernel *const *kernels, size_t count, const Batch *input,
              Arena *arena);

/* The same, but each kernel takes about a millisecond at most, and more lanes may exit. */
bool pass_run_hurried(Pass *pass, const Kernel *const *kernels, size_t count, const Batch *input,
                      Arena *arena);

#endif
