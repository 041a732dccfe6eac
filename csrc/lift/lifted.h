/* A Lua function as a kernel. */
#ifndef WEIR_LIFT_LIFTED_H
#define WEIR_LIFT_LIFTED_H

#include "lift/builder.h"

/* It is compiled twice: for an item that is a record with columns, and for any other. */
typedef struct Lifted {
  Kernel kernel;
  Program for_rows, for_values; /* one of them may have no operations */
  Arena arena;
} Lifted;

/* Takes a zeroed Lifted, which must be freed either way. False, with the reason, if refused. */
bool lifted_compile(Lifted *lifted, Host *host, const Object *function, Role role,
                    char reason[REASON_SIZE]);

/* For ROLE_FOLD, in place of the kernel: see machine_fold. */
uint32_t lifted_fold(const Lifted *lifted, const Batch *batch, Value *accumulator, Arena *arena);

void lifted_free(Lifted *lifted);

#endif
