/* One lane through the steps of a chain that follow its leading kernels. */
#include <assert.h>

#include "stream/steps/chain_state.h"

enum { MOST_BYTES_FOR_LANES = 4 << 20 }; /* then the rest of the batch starts afresh */

/* On the stack during a narrow call; its argument follows. */
enum { KIT = STAGE_ITEM + 1 };

bool chain_bind_lanes(Chain *chain) {
  Arena *arena = &chain->scratch;
  chain->gathered = ARENA_NEW(arena, Lane, chain->results.count);
  Batch view = chain->pass.output;
  for (uint32_t i = chain->ahead; chain->gathered != NULL && i < chain->count; i++) {
    Step *step = &chain->steps[i];
    chain->views[i] = view;
    if (step->way == WAY_ITEM)
      break;
    if (step->way == WAY_NARROW
            ? !narrow_bind(step->narrow, &view, arena)
            : (step->binding = chain->kernels[i]->bind(chain->kernels[i], &view, arena)) == NULL)
      return false;
  }
  chain->views[chain->count] = view;
  chain->most_held = arena->held + MOST_BYTES_FOR_LANES;
  return chain->gathered != NULL;
}

Move chain_give_gathered(Chain *chain, lua_State *L) {
  Batch *output = &chain->views[chain->count];
  output->selection = (Selection){chain->gathered, chain->gathered_count};
  chain->gathered_count = 0;
  return chain_give(chain, L, output);
}

Move chain_take_detour(Chain *chain, lua_State *L) {
  Stage *stage = &chain->stage;
  const Step *step = &chain->steps[chain->next_step];
  Detour detour = chain->detour;
  chain->detour = DETOUR_NONE;
  chain->is_pure = false;
  stage_unpack(stage, L, &chain->views[chain->next_step], chain->lane);
  if (detour == DETOUR_BEFORE_STEP)
    return chain_call_step(chain, L);
  chain_push_kit(chain, L, chain->next_step);
  int kit = lua_gettop(L);
  narrow_repeat_writes(step->narrow, L, kit, STAGE_ITEM);
  stage_push(stage, L, SLOT_OUTCOME_OF_CALL);
  if (narrow_is_stand_in(step->narrow, L, kit, kit + 1))
    lua_copy(L, STAGE_ITEM, kit + 1);
  return detour == DETOUR_FAILED ? chain_reject(stage, L) : chain_after_call(stage, L);
}

static Move detour(Chain *chain, lua_State *L, Detour where) {
  if (where != DETOUR_BEFORE_STEP)
    stage_keep(&chain->stage, L, SLOT_OUTCOME_OF_CALL);
  chain->detour = where;
  return chain->gathered_count > 0 ? chain_give_gathered(chain, L) : chain_take_detour(chain, L);
}

static Move go_on(Chain *chain, lua_State *L);

static Move after_failure(Stage *stage, lua_State *L) {
  return detour((Chain *)stage, L, DETOUR_FAILED);
}

/* A new item that takes the row's place has no need of the row. */
static Move go_on_with_result(Chain *chain, lua_State *L) {
  const Step *step = &chain->steps[chain->next_step];
  int result = lua_gettop(L);
  if (chain->gathered_count > 0 || !role_makes_item(step->role) || lua_rawequal(L, KIT + 1, result))
    return detour(chain, L, DETOUR_AFTER_CALL);
  lua_replace(L, KIT + 1);
  if (step_refuses_result(step, L))
    return detour(chain, L, DETOUR_FAILED);
  chain->is_pure = false;
  chain->stage.run->file = chain->input.origin.file;
  chain->stage.run->line = batch_line(&chain->input, chain->lane);
  return chain_accept_result(chain, L);
}

static Move after_call(Stage *stage, lua_State *L) {
  Chain *chain = (Chain *)stage;
  Step *step = &chain->steps[chain->next_step];
  int result = lua_gettop(L);
  assert(result == KIT + 2);
  if (!step_keeps(step, L)) {
    step->counts.dropped++;
    return MOVE_AGAIN;
  }
  if ((step->role == ROLE_MAP && lua_isnil(L, result)) ||
      !narrow_take_result(step->narrow, L, KIT, chain->lane)) {
    lua_settop(L, result);
    return go_on_with_result(chain, L);
  }
  step->counts.output++;
  chain->next_step++;
  return go_on(chain, L);
}

static Move call_narrowly(Chain *chain, lua_State *L, Step *step) {
  lua_settop(L, STAGE_ITEM);
  chain_push_kit(chain, L, chain->next_step);
  if (!narrow_push_argument(step->narrow, L, KIT, chain->lane))
    return detour(chain, L, DETOUR_BEFORE_STEP);
  lua_rawgeti(L, KIT, KIT_CALL);
  lua_pushvalue(L, KIT + 1);
  step->counts.input++;
  return stage_call(&chain->stage, 1, 1, after_call, after_failure);
}

static Move go_on(Chain *chain, lua_State *L) {
  for (; chain->next_step < chain->count; chain->next_step++) {
    Step *step = &chain->steps[chain->next_step];
    if (step->way == WAY_ITEM ||
        (step_is_guarded(step) && !chain_check_step(chain, L, chain->next_step)))
      return detour(chain, L, DETOUR_BEFORE_STEP);
    if (step->way == WAY_NARROW)
      return call_narrowly(chain, L, step);
    LaneFate fate = binding_run_lane(step->binding, chain->lane);
    if (fate == LANE_EXITED)
      return detour(chain, L, DETOUR_BEFORE_STEP);
    step->has_used_kernel = true;
    step->counts.input++;
    *(fate == LANE_KEPT ? &step->counts.output : &step->counts.dropped) += 1;
    if (fate == LANE_DROPPED)
      return MOVE_AGAIN;
  }
  chain->gathered[chain->gathered_count++] = chain->lane;
  return stage_may_defer(&chain->stage, &chain->views[chain->count], chain->lane)
             ? MOVE_AGAIN
             : chain_give_gathered(chain, L);
}

Move chain_start_lane(Chain *chain, lua_State *L, Lane lane) {
  chain->lane = lane;
  chain->next_step = chain->ahead;
  chain->must_redo = chain->scratch.held > chain->most_held;
  return go_on(chain, L);
}
