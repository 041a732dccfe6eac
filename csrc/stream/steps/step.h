/*
 * A step of a chain, and how it treats one item in Lua.
 *
 * Its node has `role` (a name from kernel.h) and `call`, the function that defines it; `kernel`, a
 * KernelBox, if it can run on batches; `narrow` (see narrow.h), if its function can be called on a
 * lane; and for a field selector, `field` and `check_sample`.
 */
#ifndef WEIR_STREAM_STEPS_STEP_H
#define WEIR_STREAM_STEPS_STEP_H

#include "stream/run/stage.h"
#include "stream/steps/narrow.h"
#include "value/kernel_box.h"

/* How a step treats a lane, best first. It falls to the next when a guard no longer holds. */
typedef enum Way {
  WAY_KERNEL,
  WAY_NARROW,
  WAY_ITEM, /* the lane becomes a Lua item, for good */
} Way;

typedef struct Step {
  Role role;
  Way way;
  const KernelBox *box;   /* that vouches for the way, or NULL */
  uint64_t checked_epoch; /* when it last did */
  Narrow *narrow;         /* or NULL */
  Binding *binding;       /* of the kernel, where lanes come one at a time */
  Value field;            /* nil unless this is a field selector */
  bool found;             /* some item has had the field */
  bool sampled;           /* the node's `sample` is a row that lacked it */
  bool has_used_kernel;
  Counts counts;
} Step;

/* A step's *kit* is a list of the Lua values that it needs for each item. */
enum { KIT_NODE = 1, KIT_CALL, KIT_BOX, KIT_NARROW };

/* Reads the node at the top, which must outlive the step, and replaces it with the kit. */
void step_open(Step *step, lua_State *L, Arena *arena);

/* Whether the step's way still holds; if not, it takes the next. The kit is at the top. */
bool step_check(Step *step, lua_State *L);

static inline bool step_is_guarded(const Step *step) {
  return step->box != NULL && step->box->is_current != NULL;
}

Role role_from_name(lua_State *L, int index);

/* Pushes the step's field of the item in hand, unless that would take a call. */
bool step_push_field(const Step *step, lua_State *L);

/* Whether the field that was read from the item in hand is untyped. */
bool step_field_is_untyped(const Step *step, lua_State *L);

/* Pushes a message, if the result at the top is none that the role takes. */
bool step_refuses_result(const Step *step, lua_State *L);

/* Whether the result at the top lets the item go on. */
bool step_keeps(const Step *step, lua_State *L);

#endif
