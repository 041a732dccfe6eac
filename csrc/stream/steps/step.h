/*
 * A step of a chain, and how it treats one item in Lua.
 *
 * Its node has `role` (a name from kernel.h) and `call`, the function that defines it; `kernel`, a
 * KernelBox, if it runs on batches; and for a field selector `field` and `check_sample`.
 */
#ifndef WEIR_STREAM_STEPS_STEP_H
#define WEIR_STREAM_STEPS_STEP_H

#include "stream/run/stage.h"
#include "value/kernel_box.h"

typedef struct Step {
  Role role;
  const KernelBox *box; /* NULL if there is no kernel */
  Value field;          /* nil unless this is a field selector */
  bool found;           /* some item has had the field */
  bool sampled;         /* the node's `sample` is a row that lacked it */
  Counts counts;
} Step;

/* Reads the node at the absolute index `node`, which must outlive the step. */
void step_open(Step *step, lua_State *L, int node);

Role role_from_name(lua_State *L, int index);

/* Pushes the step's field of the item in hand, unless that would take a call. */
bool step_push_field(const Step *step, lua_State *L);

/* Whether the field that was read from the item in hand is untyped. */
bool step_field_is_untyped(const Step *step, lua_State *L);

#endif
