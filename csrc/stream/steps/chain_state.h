/*
 * A chain is a series of steps that each treat one item by itself: maps, filters, selectors. Its
 * node has `steps` (see step.h), and `lua_follows`, which says that Lua code may run downstream
 * between two items.
 *
 *   chain.c        A batch goes through the leading kernels at once, perhaps on a worker.
 *   chain_lanes.c  From the first Lua call on, each lane goes through all the steps before the next
 *                  starts. The lanes are then gathered, as far as the consumer can wait for them.
 *   chain_items.c  A lane that no kernel or narrow call can do becomes a Lua item, and goes through
 *                  the functions of the steps that are left. Lanes before it are handed on first.
 *
 * So results, effects and failures keep their order, and nothing past an early stop is ever called.
 */
#ifndef WEIR_STREAM_STEPS_CHAIN_STATE_H
#define WEIR_STREAM_STEPS_CHAIN_STATE_H

#include "batch/pass.h"
#include "stream/run/run.h"
#include "stream/steps/step.h"

enum { SLOT_KITS = SLOT_OWN, SLOT_OUTCOME_OF_CALL };

/* Where the lane in hand is to become an item. */
typedef enum Detour { DETOUR_NONE, DETOUR_BEFORE_STEP, DETOUR_AFTER_CALL, DETOUR_FAILED } Detour;

typedef struct Chain {
  Stage stage;
  Arena fixed; /* what lasts as long as the chain */
  Step *steps;
  const Kernel **kernels;
  uint32_t count;
  uint32_t keys_end; /* the keys stand together before this step; only a writer's select follows */
  uint32_t ahead;    /* how many of the steps are leading kernels */
  bool is_guarded;   /* one of those took something from Lua */
  bool lua_follows;
  bool has_state;     /* in Lua, which a checkpoint can save only between batches */
  uint32_t next_step; /* for the lane or the item in hand */
  bool is_pure;       /* that item has exited, and the calls for its kernels can change nothing */
  /* the batch in hand */
  Arena scratch;
  Batch input;
  Pass pass;
  const Prepared *prepared; /* where the pass came from, if a worker made it */
  Selection results, exits; /* those of the pass that are still to come */
  uint32_t done;            /* lanes below this have left the pass */
  bool must_redo;           /* the others must start again */
  /* its lanes, one at a time */
  Batch *views; /* the input of each step from `ahead` on, and then the output */
  size_t most_held;
  Lane lane, *gathered;
  uint32_t gathered_count;
  Detour detour;
} Chain;

static inline void chain_push_kit(const Chain *chain, lua_State *L, uint32_t number) {
  stage_push(&chain->stage, L, SLOT_KITS);
  lua_rawgeti(L, -1, (lua_Integer)number + 1);
  lua_replace(L, -2);
}

static inline void chain_push_node(const Chain *chain, lua_State *L, uint32_t number) {
  chain_push_kit(chain, L, number);
  lua_rawgeti(L, -1, KIT_NODE);
  lua_replace(L, -2);
}

/* chain.c */

/* Whether a step's way still holds, if Lua code has run since it was last asked. */
bool chain_check_step(Chain *chain, lua_State *L, uint32_t number);

Move chain_give(Chain *chain, lua_State *L, const Batch *output);

/* chain_lanes.c */

/* Prepares the steps from `ahead` on for the output of the pass. False without memory. */
bool chain_bind_lanes(Chain *chain);

Move chain_start_lane(Chain *chain, lua_State *L, Lane lane);
Move chain_give_gathered(Chain *chain, lua_State *L);
Move chain_take_detour(Chain *chain, lua_State *L);

/* chain_items.c */

/* These go on with the item in hand at `next_step`: before it, after its call, or after a failure.
 */
Move chain_call_step(Chain *chain, lua_State *L);
Move chain_after_call(Stage *stage, lua_State *L);    /* with the kit and the result at the top */
Move chain_accept_result(Chain *chain, lua_State *L); /* likewise, once the result has passed */
Move chain_reject(Stage *stage, lua_State *L);

/* Keeps the row at the top, which lacks a step's field, to name its columns later. */
void chain_keep_sample(Chain *chain, lua_State *L, uint32_t number);

#endif
