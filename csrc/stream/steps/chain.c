/*
 * The stage, and its batches. The results of the leading kernels are worked out ahead, and hold
 * only while what the kernels took from Lua stays the same. Where Lua code follows, they are
 * therefore handed on one at a time; once something has changed, the rest of the batch starts
 * again.
 */
#include <lauxlib.h>

#include "stream/stages.h"
#include "stream/steps/chain_state.h"
#include "value/builtin.h"
#include "value/error.h"
#include "value/push.h"

static void count_leading_kernels(Chain *chain) {
  chain->is_guarded = false;
  for (chain->ahead = 0;
       chain->ahead < chain->count && chain->steps[chain->ahead].way == WAY_KERNEL; chain->ahead++)
    chain->is_guarded |= step_is_guarded(&chain->steps[chain->ahead]);
}

static void open_chain(Stage *stage, lua_State *L, int node) {
  Chain *chain = (Chain *)stage;
  int nodes = lua_gettop(L) + 1, kits = nodes + 1;
  lua_getfield(L, node, "steps");
  uint32_t count = (uint32_t)lua_rawlen(L, nodes);
  lua_createtable(L, (int)count, 0);
  lua_pushvalue(L, kits);
  stage_keep(stage, L, SLOT_KITS);
  chain->steps = ARENA_NEW(&chain->fixed, Step, count);
  chain->kernels = ARENA_NEW(&chain->fixed, const Kernel *, count);
  chain->views = ARENA_NEW(&chain->fixed, Batch, count + 1);
  if (chain->steps == NULL || chain->kernels == NULL || chain->views == NULL)
    error_raise_no_memory(L);
  for (; chain->count < count; chain->count++) {
    Step *step = &chain->steps[chain->count];
    lua_rawgeti(L, nodes, (lua_Integer)chain->count + 1);
    step_open(step, L, &chain->fixed);
    lua_rawseti(L, kits, (lua_Integer)chain->count + 1);
    chain->kernels[chain->count] = step->way == WAY_KERNEL ? step->box->kernel : NULL;
    chain->keys_end = step->role == ROLE_KEY ? chain->count + 1 : chain->keys_end;
  }
  count_leading_kernels(chain);
  chain->lua_follows = node_flag(L, node, "lua_follows");
  chain->has_state = node_flag(L, node, "has_state");
}

static Move take_item(Stage *stage, lua_State *L) {
  Chain *chain = (Chain *)stage;
  chain->next_step = 0;
  chain->is_pure = false;
  return chain_call_step(chain, L);
}

bool chain_check_step(Chain *chain, lua_State *L, uint32_t number) {
  Step *step = &chain->steps[number];
  Run *run = chain->stage.run;
  if (!step_is_guarded(step) || step->checked_epoch == run->epoch + 1)
    return true;
  step->checked_epoch = run->epoch + 1;
  chain_push_kit(chain, L, number);
  bool holds = step_check(step, L);
  lua_pop(L, 1);
  chain->must_redo |= !holds;
  run->careful |= !holds;
  return holds;
}

static void check_leading_kernels(Chain *chain, lua_State *L) {
  for (uint32_t i = 0; chain->is_guarded && i < chain->ahead; i++)
    chain_check_step(chain, L, i);
}

/* Counts the lanes that the pass did, as far as they were used, and lets go of its results. */
static void settle(Chain *chain) {
  if (chain->pass.survivors == NULL)
    return;
  bool is_cut_short = chain->stage.rest.count > 0 && chain->pass.count == chain->count;
  uint32_t limit = is_cut_short ? chain->stage.rest.lanes[0] : chain->done;
  int64_t entered = selection_count_below(chain->input.selection, limit);
  entered -= selection_count_below(chain->pass.exits, limit);
  for (uint32_t i = 0; i < chain->pass.count; i++) {
    Counts *counts = &chain->steps[i].counts;
    int64_t survived = selection_count_below(chain->pass.survivors[i], limit);
    counts->input += entered;
    counts->output += survived;
    counts->dropped += entered - survived;
    chain->steps[i].has_used_kernel = true;
    entered = survived;
  }
  chain->pass.survivors = NULL;
  chain->results.count = chain->exits.count = 0;
}

static bool keep_lanes(Selection *selection, Arena *arena) {
  selection->lanes = arena_copy(arena, selection->lanes, selection->count * sizeof(Lane));
  return selection->lanes != NULL;
}

/* The input is closed first, and the lanes must still be there to be counted. */
static bool take_prepared_pass(Chain *chain, Pass *pass) {
  *pass = chain->prepared->pass;
  pass->output.origin = chain->input.origin; /* a worker does not know its place in the file */
  Selection *survivors =
      arena_copy(&chain->scratch, pass->survivors, pass->count * sizeof *survivors);
  bool kept = survivors != NULL && keep_lanes(&pass->exits, &chain->scratch) &&
              keep_lanes(&pass->output.selection, &chain->scratch);
  for (uint32_t i = 0; kept && i < pass->count; i++)
    kept = keep_lanes(&survivors[i], &chain->scratch);
  pass->survivors = survivors;
  return kept;
}

static bool make_pass(Chain *chain, Pass *pass) {
  if (chain->prepared != NULL)
    return take_prepared_pass(chain, pass);
  if (scheduler_has_budget(chain->stage.run->scheduler))
    return pass_run_hurried(pass, chain->kernels, chain->ahead, &chain->input, &chain->scratch);
  return pass_run(pass, chain->kernels, chain->ahead, &chain->input, &chain->scratch);
}

/* False without memory. */
static bool start_batch(Chain *chain) {
  Pass pass;
  count_leading_kernels(chain);
  chain->must_redo = false;
  chain->done = 0;
  if (chain->prepared != NULL && (chain->ahead == 0 || chain->prepared->pass.count != chain->ahead))
    chain->prepared = NULL;
  arena_reset(&chain->scratch);
  if (!keep_lanes(&chain->input.selection, &chain->scratch) || !make_pass(chain, &pass))
    return false;
  chain->pass = pass;
  chain->exits = pass.exits;
  chain->results = pass.output.selection;
  return chain->ahead == chain->count || chain->results.count == 0 || chain_bind_lanes(chain);
}

static bool redo_rest(Chain *chain) {
  Lane lanes[BATCH_LANES];
  Selection rest = chain->input.selection;
  settle(chain);
  selection_take(&rest, selection_count_below(rest, chain->done));
  chain->input.selection =
      (Selection){memcpy(lanes, rest.lanes, rest.count * sizeof *lanes), rest.count};
  chain->prepared = NULL;
  bool is_started = start_batch(chain);
  if (!is_started)
    chain->input.selection = selection_all(0);
  return is_started;
}

static bool any_present(const Value *cells, Selection selection) {
  for (uint32_t i = 0; i < selection.count; i++) {
    if (cells[selection.lanes[i]].type != VALUE_NIL)
      return true;
  }
  return false;
}

/* Notes whether the selectors' fields were there. */
Move chain_give(Chain *chain, lua_State *L, const Batch *output) {
  for (uint32_t key = 0; key < output->key_count; key++) {
    uint32_t number = chain->keys_end - output->key_count + key;
    Step *step = &chain->steps[number];
    if (step->field.type == VALUE_NIL || step->found)
      continue;
    step->found = any_present(output->keys[key].cells, output->selection);
    if (!step->found && !step->sampled) {
      batch_push_item(L, output, output->selection.lanes[0]);
      chain_keep_sample(chain, L, number);
    }
  }
  return stage_give_batch(&chain->stage, output);
}

static Move give_results(Chain *chain, lua_State *L, uint32_t next_exit) {
  bool singly = chain->is_guarded && (chain->lua_follows || chain->stage.run->careful);
  Batch *slice = &chain->pass.output;
  slice->selection = selection_take(&chain->results,
                                    singly ? 1 : selection_count_below(chain->results, next_exit));
  chain->done = slice->selection.lanes[slice->selection.count - 1] + 1U;
  Move move = chain_give(chain, L, slice);
  if (chain->prepared != NULL &&
      slice->selection.count == chain->prepared->pass.output.selection.count)
    chain->stage.prepared = chain->prepared->next;
  return move;
}

/* A Lua object's metamethods could do anything. */
static bool holds_lua_object(const Batch *batch, Lane lane) {
  for (uint32_t i = 0; i < batch_width(batch); i++) {
    if (column_cells(batch->columns[i])[lane].type == VALUE_OPAQUE)
      return true;
  }
  return false;
}

static Move start_exit(Chain *chain, lua_State *L) {
  Lane lane = selection_take(&chain->exits, 1).lanes[0];
  chain->done = lane + 1U;
  chain->next_step = 0;
  stage_unpack(&chain->stage, L, &chain->input, lane);
  chain->is_pure =
      chain->is_guarded && !holds_lua_object(&chain->input, lane) && basic_types_are_plain(L);
  return chain_call_step(chain, L);
}

static Move pull_chain(Stage *stage, lua_State *L) {
  Chain *chain = (Chain *)stage;
  if (chain->detour != DETOUR_NONE)
    return chain_take_detour(chain, L);
  if (chain->pass.survivors == NULL)
    return MOVE_PULL;
  check_leading_kernels(chain, L);
  uint32_t next_exit = chain->exits.count > 0 ? chain->exits.lanes[0] : BATCH_LANES;
  if (!chain->must_redo && chain->results.count > 0 && chain->results.lanes[0] < next_exit) {
    if (chain->ahead == chain->count)
      return give_results(chain, L, next_exit);
    chain->done = chain->results.lanes[0] + 1U;
    return chain_start_lane(chain, L, selection_take(&chain->results, 1).lanes[0]);
  }
  if (chain->gathered_count > 0)
    return chain_give_gathered(chain, L);
  if (chain->must_redo)
    return redo_rest(chain) ? MOVE_AGAIN : stage_fail_no_memory(stage, L);
  if (chain->exits.count > 0)
    return start_exit(chain, L);
  chain->done = BATCH_LANES;
  settle(chain);
  return MOVE_PULL;
}

static Move take_batch(Stage *stage, lua_State *L, const Batch *batch) {
  Chain *chain = (Chain *)stage;
  check_leading_kernels(chain, L);
  chain->input = *batch;
  chain->prepared = stage_prepared(stage, chain->kernels);
  return start_batch(chain) ? pull_chain(stage, L) : stage_fail_no_memory(stage, L);
}

static bool run_pass(const Errand *errand, const Batch *batch, Prepared *prepared, Arena *arena) {
  return pass_run(&prepared->pass, errand->subject, errand->count, batch, arena);
}

static void name_errands(const Stage *stage, Errands *errands) {
  const Chain *chain = (const Chain *)stage;
  if (errands_add(errands, (Errand){run_pass, chain->kernels, chain->ahead}) &&
      chain->ahead == chain->count)
    stage_ask_errands(stage, errands);
}

/* At the end, each selector whose field no row had may object to its name. */
static Move check_next_sample(Stage *stage, lua_State *L) {
  Chain *chain = (Chain *)stage;
  for (uint32_t i = 0; !stage->failed && i < chain->count; i++) {
    if (chain->steps[i].sampled && !chain->steps[i].found) {
      chain->steps[i].sampled = false;
      chain->next_step = i;
      chain_push_node(chain, L, i);
      lua_getfield(L, -1, "check_sample");
      lua_insert(L, -2);
      return stage_call(stage, 1, 0, check_next_sample, chain_reject);
    }
  }
  return MOVE_PULL;
}

static void report_chain(Stage *stage, lua_State *L) {
  Chain *chain = (Chain *)stage;
  settle(chain);
  for (uint32_t i = 0; i < chain->count; i++) {
    const Step *step = &chain->steps[i];
    chain_push_node(chain, L, i);
    if (step->field.type == VALUE_NIL && step->way == WAY_KERNEL && step->has_used_kernel)
      run_note_lifted(L);
    run_report(L, step->counts);
  }
}

/* For a checkpoint: whether each selector has found its field. */
static void save_chain(Stage *stage, lua_State *L, Saver *saver) {
  (void)L;
  const Chain *chain = (Chain *)stage;
  for (uint32_t i = 0; i < chain->count; i++) {
    if (chain->steps[i].field.type != VALUE_NIL)
      save_number(saver, chain->steps[i].found);
  }
}

static void restore_chain(Stage *stage, lua_State *L, Loader *loader) {
  (void)L;
  Chain *chain = (Chain *)stage;
  for (uint32_t i = 0; i < chain->count; i++) {
    if (chain->steps[i].field.type != VALUE_NIL)
      chain->steps[i].found = load_number(loader) != 0;
  }
}

static void mark_chain(Stage *stage) {
  const Chain *chain = (Chain *)stage;
  const Selection lanes = chain->input.selection;
  if (chain->pass.survivors == NULL)
    stage_mark(stage);
  else if (chain->detour == DETOUR_NONE)
    stage_mark_within(stage, lanes.count - selection_count_below(lanes, chain->done),
                      chain->gathered_count);
}

static bool can_save_chain(const Stage *stage) {
  return !((const Chain *)stage)->has_state || !stage->has_taken;
}

static Move flush_chain(Stage *stage, lua_State *L) {
  Chain *chain = (Chain *)stage;
  return chain->gathered_count > 0 ? chain_give_gathered(chain, L) : MOVE_PULL;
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
    .save = save_chain,
    .restore = restore_chain,
    .can_save = can_save_chain,
    .mark = mark_chain,
    .flush = flush_chain,
    .report = report_chain,
    .release = release_chain,
};
