/*
 * A stage's functions. One that was lifted runs through the kernel that a stream would use, on one
 * row or on a batch of them. A row that exits goes to Lua.
 */
#ifndef WEIR_FLOW_CALLBACK_H
#define WEIR_FLOW_CALLBACK_H

#include "batch/kernel.h"
#include "flow/store.h"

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

/* The shape of the batch that an item would be in. */
static inline const Shape *callback_shape(Value item) {
  return item.type == VALUE_RECORD ? item.as.record->shape : NULL;
}

/* Runs it on items of one shape, each in the lane of its number. False without memory. */
bool callback_run_many(const Callback *callback, const Item *items, uint32_t count, Arena *arena,
                       Batch *output, Exits *exits);

#endif
