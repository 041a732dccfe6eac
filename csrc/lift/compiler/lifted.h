/* A Lua function as a kernel. */
#ifndef WEIR_LIFT_COMPILER_LIFTED_H
#define WEIR_LIFT_COMPILER_LIFTED_H

#include "batch/kernel.h"
#include "lift/compiler/compiler.h"

typedef struct Lifted {
  Kernel kernel; /* but for ROLE_FOLD, whose program is for machine_fold */
  Program program;
  Arena arena;
} Lifted;

/* Takes a zeroed Lifted, which must be freed either way. False, with the reason, if refused. */
bool lifted_compile(Lifted *lifted, Host *host, const Object *function, Role role,
                    char reason[REASON_SIZE]);

void lifted_free(Lifted *lifted);

#endif
