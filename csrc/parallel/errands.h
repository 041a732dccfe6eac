/* What the stages after a reader do to every batch without Lua, so that any thread can do it. */
#ifndef WEIR_PARALLEL_ERRANDS_H
#define WEIR_PARALLEL_ERRANDS_H

#include "batch/pass.h"
#include "format/encoder.h"

/* First a pass through the kernels, then the encoding of its output. Both are optional. */
typedef struct Errands {
  const Kernel *const *kernels;
  size_t kernel_count;
  const Encoder *encoder;
} Errands;

/* The errands' results for one batch. They last as long as the batch does. */
typedef struct Prepared {
  Pass pass;
  Text encoded; /* of all of the pass's output; its `bytes` are NULL if that was not done */
} Prepared;

#endif
