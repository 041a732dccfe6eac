/*
 * A chain is a series of steps that each treat one item by itself: maps, filters, selectors. Its
 * node has `steps` (see step.h), of which all or none have kernels, and `lua_follows`, which says
 * that Lua code may run downstream between two items.
 *
 * A batch goes through the kernels at once. The results are then handed on in slices, and between
 * two slices the lane that exited there is made a Lua item and goes through the steps' functions.
 * So results and failures keep their order, and nothing past an early stop is ever called.
 *
 * Results that were worked out ahead hold only while what the kernels took from Lua stays the
 * same. Where Lua code follows, a slice is therefore one lane; once something has changed, every
 * lane that has yet to be handed on exits, for the rest of the run.
 */
#include <lauxlib.h>

#include "batch/pass.h"
#include "stream/run/run.h"
#include "stream/stages.h"
#include "stream/steps/step.h"
#include "value/builtin.h"
#include "value/error.h"
#include "value/push.h"
#include "value/read.h"
#include "value/row.h"

enum { SLOT_NODES = SLOT_OWN, SLOT_CALLS, SLOT_GUARDED_BOXES };

typedef struct Chain {
  Stage stage;
  Arena fixed; /* the steps and kernels */
  Step *steps;
  const Kernel **kernels;
  uint32_t count;
  uint32_t next_step; /* for the Lua item in hand */
  bool lifted;        /* batches still go through the kernels */
  bool used_kernels;
  bool guarded; /* some kernel took something from Lua */
  bool lua_follows;
  bool pure; /* the Lua item in hand exited, and its calls can change nothing */
  uint64_t checked_epoch;
  /* the batch in hand */
  Arena scratch;
  Batch input;
  Pass pass;
  const Prepared *prepared; /* where the pass came from, if a worker made it */
  Selection results, exits; /* those of the pass that are still to come */
  uint32_t done;            /* lanes below this have been handed on or dropped */
} Chain;

static void push_step_node(const Chain *chain, lua_State *L, uint32_t number) {
  stage_push(&chain->stage, L, SLOT_NODES);
  lua_rawgeti(L, -1, (lua_Integer)number + 1);
  lua_remove(L, -2);
}

static void open_chain(Stage *stage, lua_State *L, int node) {
  Chain *chain = (Chain *)stage;
  int nodes = lua_gettop(L) + 1, calls = nodes + 1, boxes = calls + 1;
  lua_getfield(L, node, "steps");
  lua_newtable(L);
  lua_newtable(L);
  uint32_t count = (uint32_t)lua_rawlen(L, nodes);
  chain->steps = ARENA_NEW(&chain->fixed, Step, count);
  chain->kernels = ARENA_NEW(&chain->fixed, const Kernel *, count);
  if (chain->steps == NULL || chain->kernels == NULL)
    error_raise_no_memory(L);
  for (; chain->count < count; chain->count++) {
    Step *step = &chain->steps[chain->count];
    lua_rawgeti(L, nodes, (lua_Integer)chain->count + 1);
    step_open(step, L, boxes + 1);
    lua_getfield(L, boxes + 1, "call");
    lua_rawseti(L, calls, (lua_Integer)chain->count + 1);
    chain->lifted = step->box != NULL;
    chain->kernels[chain->count] = step->box != NULL ? step->box->kernel : NULL;
    if (step->box != NULL && step->box->is_current != NULL) {
      chain->guarded = true;
      lua_getfield(L, boxes + 1, "kernel");
      lua_rawseti(L, boxes, (lua_Integer)lua_rawlen(L, boxes) + 1);
    }
    lua_settop(L, boxes);
  }
  stage_keep(stage, L, SLOT_GUARDED_BOXES);
  stage_keep(stage, L, SLOT_CALLS);
  stage_keep(stage, L, SLOT_NODES);
  chain->lua_follows = node_flag(L, node, "lua_follows");
}

/* One item in Lua */

static Move call_step(Chain *chain, lua_State *L);

static Move reject_item(Stage *stage, lua_State *L) {
  const Chain *chain = (Chain *)stage;
  push_step_node(chain, L, chain->next_step);
  return run_blame(stage, L, true);
}

/* Keeps the row at the top, which lacks the step's field, to name its columns later. */
static void keep_sample(Chain *chain, lua_State *L, uint32_t number) {
  chain->steps[number].sampled = true;
  push_step_node(chain, L, number);
  lua_insert(L, -2);
  lua_setfield(L, -2, "sample");
  lua_pop(L, 1);
}

static void add_key(Chain *chain, Step *step, lua_State *L) {
  if (step->field.type != VALUE_NIL && !step->found) {
    const Shape *shape = row_shape(L, STAGE_ITEM);
    step->found = !lua_isnil(L, -1);
    if (!step->found && !step->sampled && shape != NULL && shape->complete) {
      lua_pushvalue(L, STAGE_ITEM);
      keep_sample(chain, L, chain->next_step);
    }
  }
  lua_pushboolean(L, lua_type(L, -1) == LUA_TSTRING && step_field_is_untyped(step, L));
  luaL_checkstack(L, LUA_MINSTACK, NULL);
}

/* Uses the result at the top. False if the item goes no further. */
static bool apply_result(Chain *chain, Step *step, lua_State *L) {
  bool kept = step->role == ROLE_FILTER ? says_yes(L, -1)
                                        : step->role != ROLE_FILTER_MAP || !lua_isnil(L, -1);
  if (step->role == ROLE_KEY)
    add_key(chain, step, L);
  else if (step->role == ROLE_MAP || step->role == ROLE_FILTER_MAP)
    lua_replace(L, STAGE_ITEM);
  else
    lua_pop(L, 1);
  *(kept ? &step->counts.output : &step->counts.dropped) += 1;
  chain->next_step++;
  return kept;
}

static Move after_step(Stage *stage, lua_State *L) {
  Chain *chain = (Chain *)stage;
  Step *step = &chain->steps[chain->next_step];
  if (step->role == ROLE_MAP && lua_isnil(L, -1)) {
    lua_pushliteral(L, "the function returned nil; return the item, or use filter_map to drop it");
    return reject_item(stage, L);
  }
  return apply_result(chain, step, L) ? call_step(chain, L) : MOVE_AGAIN;
}

static Move call_step(Chain *chain, lua_State *L) {
  while (chain->next_step < chain->count) {
    Step *step = &chain->steps[chain->next_step];
    step->counts.input++;
    if (!step_push_field(step, L)) {
      stage_push(&chain->stage, L, SLOT_CALLS);
      lua_rawgeti(L, -1, (lua_Integer)chain->next_step + 1);
      lua_copy(L, -1, -2);
      lua_copy(L, STAGE_ITEM, -1);
      Move move = stage_call(&chain->stage, 1, 1, after_step, reject_item);
      chain->stage.run->epoch -= chain->pure;
      return move;
    }
    apply_result(chain, step, L);
  }
  return MOVE_ITEM;
}

static Move start_item(Chain *chain, lua_State *L, bool pure) {
  chain->next_step = 0;
  chain->pure = pure;
  return call_step(chain, L);
}

static Move take_item(Stage *stage, lua_State *L) {
  return start_item((Chain *)stage, L, false);
}

/* A batch through the kernels */

/* Counts the lanes that the kernels did, as far as they were used, and lets go of the results. */
static void settle(Chain *chain) {
  if (chain->pass.survivors == NULL)
    return;
  uint32_t limit = chain->stage.rest.count > 0 ? chain->stage.rest.lanes[0] : chain->done;
  int64_t entered = selection_count_below(chain->input.selection, limit);
  entered -= selection_count_below(chain->pass.exits, limit);
  for (uint32_t i = 0; i < chain->count; i++) {
    Counts *counts = &chain->steps[i].counts;
    int64_t survived = selection_count_below(chain->pass.survivors[i], limit);
    *counts = (Counts){counts->input + entered, counts->output + survived,
                       counts->dropped + entered - survived};
    entered = survived;
  }
  chain->pass.survivors = NULL;
  chain->results.count = 0;
}

static bool kernels_are_current(const Chain *chain, lua_State *L) {
  bool current = true;
  stage_push(&chain->stage, L, SLOT_GUARDED_BOXES);
  int boxes = lua_gettop(L);
  for (lua_Integer i = 1; current && lua_rawgeti(L, boxes, i) != LUA_TNIL; i++) {
    const KernelBox *box = lua_touserdata(L, -1);
    current = box->is_current(L, boxes + 1);
    lua_settop(L, boxes);
  }
  lua_settop(L, boxes - 1);
  return current;
}

static void check_guards(Chain *chain, lua_State *L) {
  Run *run = chain->stage.run;
  if (!chain->lifted || !chain->guarded || chain->checked_epoch == run->epoch)
    return;
  chain->checked_epoch = run->epoch;
  if (kernels_are_current(chain, L))
    return;
  chain->lifted = false;
  run->careful = true;
  if (chain->pass.survivors != NULL) {
    settle(chain);
    chain->exits = chain->input.selection;
    selection_take(&chain->exits, selection_count_below(chain->exits, chain->done));
  }
}

static Move pull_chain(Stage *stage, lua_State *L) {
  Chain *chain = (Chain *)stage;
  check_guards(chain, L);
  uint32_t next_exit = chain->exits.count > 0 ? chain->exits.lanes[0] : BATCH_LANES;
  if (chain->results.count > 0 && chain->results.lanes[0] < next_exit) {
    bool singly = chain->guarded && (chain->lua_follows || stage->run->careful);
    Batch *slice = &chain->pass.output;
    slice->selection = selection_take(
        &chain->results, singly ? 1 : selection_count_below(chain->results, next_exit));
    chain->done = slice->selection.lanes[slice->selection.count - 1] + 1U;
    Move move = stage_give_batch(stage, slice);
    if (chain->prepared != NULL &&
        slice->selection.count == chain->prepared->pass.output.selection.count)
      stage->prepared = chain->prepared;
    return move;
  }
  if (chain->exits.count > 0) {
    chain->done = next_exit + 1;
    stage_unpack(stage, L, &chain->input, selection_take(&chain->exits, 1).lanes[0]);
    return start_item(chain, L, chain->lifted && chain->guarded && basic_types_are_plain(L));
  }
  chain->done = BATCH_LANES;
  settle(chain);
  return MOVE_PULL;
}

static bool any_present(const Value *cells, Selection selection) {
  for (uint32_t i = 0; i < selection.count; i++) {
    if (cells[selection.lanes[i]].type != VALUE_NIL)
      return true;
  }
  return false;
}

/* What add_key notes of fields, for a batch. The keys are the last steps. */
static void note_fields(Chain *chain, lua_State *L) {
  const Batch *output = &chain->pass.output;
  for (uint32_t key = 0; output->selection.count > 0 && key < output->key_count; key++) {
    uint32_t number = chain->count - output->key_count + key;
    Step *step = &chain->steps[number];
    if (step->field.type == VALUE_NIL || step->found)
      continue;
    step->found = any_present(output->keys[key].cells, output->selection);
    if (!step->found && !step->sampled && output->shape != NULL && output->shape->complete) {
      batch_push_item(L, output, output->selection.lanes[0]);
      keep_sample(chain, L, number);
    }
  }
}

static bool keep_lanes(Selection *selection, Arena *arena) {
  selection->lanes = arena_copy(arena, selection->lanes, selection->count * sizeof(Lane));
  return selection->lanes != NULL;
}

/* The input is closed first, and the lanes must still be there to be counted. */
static bool take_prepared_pass(Chain *chain, Pass *pass) {
  *pass = chain->prepared->pass;
  Selection *survivors =
      arena_copy(&chain->scratch, pass->survivors, chain->count * sizeof *survivors);
  bool kept = survivors != NULL && keep_lanes(&pass->exits, &chain->scratch);
  for (uint32_t i = 0; kept && i < chain->count; i++)
    kept = keep_lanes(&survivors[i], &chain->scratch);
  pass->survivors = survivors;
  return kept;
}

static bool make_pass(Chain *chain, Pass *pass) {
  arena_reset(&chain->scratch);
  if (!keep_lanes(&chain->input.selection, &chain->scratch))
    return false;
  return chain->prepared != NULL
             ? take_prepared_pass(chain, pass)
             : pass_run(pass, chain->kernels, chain->count, &chain->input, &chain->scratch);
}

static Move take_batch(Stage *stage, lua_State *L, const Batch *batch) {
  Chain *chain = (Chain *)stage;
  check_guards(chain, L);
  chain->input = *batch;
  chain->prepared = stage_prepared(stage);
  chain->exits = batch->selection;
  chain->done = 0;
  if (chain->lifted) {
    Pass pass;
    if (!make_pass(chain, &pass))
      return stage_fail_no_memory(stage, L);
    chain->pass = pass;
    chain->used_kernels = true;
    chain->exits = pass.exits;
    chain->results = pass.output.selection;
    note_fields(chain, L);
  }
  return pull_chain(stage, L);
}

static void name_errands(const Stage *stage, Errands *errands) {
  const Chain *chain = (const Chain *)stage;
  if (!chain->lifted || errands->kernel_count > 0)
    return;
  *errands = (Errands){.kernels = chain->kernels, .kernel_count = chain->count};
  stage_ask_errands(stage, errands);
}

/* At the end, each selector whose field no row had may object to its name. */
static Move check_next_sample(Stage *stage, lua_State *L) {
  Chain *chain = (Chain *)stage;
  for (uint32_t i = 0; !stage->failed && i < chain->count; i++) {
    if (chain->steps[i].sampled && !chain->steps[i].found) {
      chain->steps[i].sampled = false;
      chain->next_step = i;
      push_step_node(chain, L, i);
      lua_getfield(L, -1, "check_sample");
      lua_insert(L, -2);
      return stage_call(stage, 1, 0, check_next_sample, reject_item);
    }
  }
  return MOVE_PULL;
}

static void report_chain(Stage *stage, lua_State *L) {
  Chain *chain = (Chain *)stage;
  settle(chain);
  for (uint32_t i = 0; i < chain->count; i++) {
    push_step_node(chain, L, i);
    if (chain->steps[i].field.type == VALUE_NIL && chain->lifted && chain->used_kernels)
      run_note_lifted(L);
    run_report(L, chain->steps[i].counts);
  }
}

static void release_chain(Stage *stage) {
  Chain *chain = (Chain *)stage;
  arena_free(&chain->fixed);
  arena_free(&chain->scratch);
}

const StageClass chain_stage = {
    .name = "chain",
    .size = sizeof(Chain),
    .open = open_chain,
    .pull = pull_chain,
    .item = take_item,
    .batch = take_batch,
    .finish = check_next_sample,
    .name_errands = name_errands,
    .report = report_chain,
    .release = release_chain,
};
