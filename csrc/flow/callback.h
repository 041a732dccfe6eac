/*
 * A stage's functions. One that was lifted runs through the kernel that a stream would use, a row
 * at a time, since a change goes all the way down before the next. A row that exits goes to Lua.
 */
#ifndef WEIR_FLOW_CALLBACK_H
#define WEIR_FLOW_CALLBACK_H

#include "batch/kernel.h"

typedef struct Callback {
  const Kernel *kernel; /* or NULL */
  Role role;
  uint64_t checked_epoch; /* the flow's, when the kernel was last known to be current */
  /* for rows of one shape */
  Binding *binding; /* or NULL */
  Batch input, output;
  Arena arena;
  size_t most_bytes; /* that the arena may give out before it is reset */
} Callback;

/*
 * What the function would return, but a boolean for a filter. It stands on the item, and on the
 * callback until its next run. False if the item exits.
 */
bool callback_run(Callback *callback, Value item, Value *result);

#endif
