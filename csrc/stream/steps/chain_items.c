/* A Lua item through the functions of a chain's steps. */
#include <lauxlib.h>

#include "stream/steps/chain_state.h"

Move chain_reject(Stage *stage, lua_State *L) {
  const Chain *chain = (Chain *)stage;
  chain_push_node(chain, L, chain->next_step);
  return run_blame(stage, L, true);
}

void chain_keep_sample(Chain *chain, lua_State *L, uint32_t number) {
  chain->steps[number].sampled = true;
  chain_push_node(chain, L, number);
  lua_insert(L, -2);
  lua_setfield(L, -2, "sample");
  lua_pop(L, 1);
}

static void add_key(Chain *chain, Step *step, lua_State *L) {
  if (step->field.type != VALUE_NIL && !step->found) {
    step->found = !lua_isnil(L, -1);
    if (!step->found && !step->sampled) {
      lua_pushvalue(L, STAGE_ITEM);
      chain_keep_sample(chain, L, chain->next_step);
    }
  }
  lua_pushboolean(L, lua_type(L, -1) == LUA_TSTRING && step_field_is_untyped(step, L));
  luaL_checkstack(L, LUA_MINSTACK, NULL);
}

/* Uses the result at the top. False if the item goes no further. */
static bool apply_result(Chain *chain, Step *step, lua_State *L) {
  bool kept = step_keeps(step, L);
  if (step->role == ROLE_KEY)
    add_key(chain, step, L);
  else if (role_makes_item(step->role))
    lua_replace(L, STAGE_ITEM);
  else
    lua_pop(L, 1);
  *(kept ? &step->counts.output : &step->counts.dropped) += 1;
  chain->next_step++;
  return kept;
}

Move chain_accept_result(Chain *chain, lua_State *L) {
  lua_replace(L, -2);
  return apply_result(chain, &chain->steps[chain->next_step], L) ? chain_call_step(chain, L)
                                                                 : MOVE_AGAIN;
}

Move chain_after_call(Stage *stage, lua_State *L) {
  Chain *chain = (Chain *)stage;
  return step_refuses_result(&chain->steps[chain->next_step], L) ? chain_reject(stage, L)
                                                                 : chain_accept_result(chain, L);
}

Move chain_call_step(Chain *chain, lua_State *L) {
  while (chain->next_step < chain->count) {
    Step *step = &chain->steps[chain->next_step];
    step->counts.input++;
    if (!step_push_field(step, L)) {
      chain_push_kit(chain, L, chain->next_step);
      lua_rawgeti(L, -1, KIT_CALL);
      lua_pushvalue(L, STAGE_ITEM);
      Move move = stage_call(&chain->stage, 1, 1, chain_after_call, chain_reject);
      chain->is_pure = chain->is_pure && step->way == WAY_KERNEL;
      chain->stage.run->epoch -= chain->is_pure;
      return move;
    }
    apply_result(chain, step, L);
  }
  return MOVE_ITEM;
}
