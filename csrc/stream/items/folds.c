/*
 * Stages that fold items with `call(accumulator, item)`, from the node's `accumulator`. That stays
 * in the node, where a reducible source reads and writes it.
 *   scan: gives each running value
 *   reduce: ends with the last, or with a value wrapped by weir.reduced
 *   lifted_reduce: the same, with a Lifted `kernel` that folds batches into a number or a boolean
 */
#include <lauxlib.h>

#include "lift/compiler/lifted.h"
#include "lift/machine/machine.h"
#include "stream/run/run.h"
#include "stream/stages.h"
#include "value/kernel_box.h"
#include "value/read.h"

/* SLOT_BEFORE has the accumulator from before the item in hand. */
enum { SLOT_CALL = SLOT_OWN, SLOT_NAME, SLOT_BEFORE };

typedef struct Folding {
  Stage stage;
  bool was_scalar; /* so the call cannot have changed it */
} Folding;

static void open_fold(Stage *stage, lua_State *L, int node) {
  lua_getfield(L, node, "call");
  stage_keep(stage, L, SLOT_CALL);
  lua_pushliteral(L, "accumulator");
  stage_keep(stage, L, SLOT_NAME);
}

static void push_accumulator(const Stage *stage, lua_State *L) {
  stage_push(stage, L, SLOT_NODE);
  stage_push(stage, L, SLOT_NAME);
  lua_rawget(L, -2);
  lua_remove(L, -2);
}

/* Leaves the new accumulator at the top. */
static void set_accumulator(const Stage *stage, lua_State *L) {
  stage_push(stage, L, SLOT_NODE);
  stage_push(stage, L, SLOT_NAME);
  lua_pushvalue(L, -3);
  lua_rawset(L, -3);
  lua_pop(L, 1);
}

static Move fold(Stage *stage, lua_State *L, Handler then) {
  stage_push(stage, L, SLOT_CALL);
  push_accumulator(stage, L);
  if (stage->resumption != NULL) {
    ((Folding *)stage)->was_scalar = !lua_istable(L, -1);
    lua_pushvalue(L, -1);
    stage_keep(stage, L, SLOT_BEFORE);
  }
  lua_pushvalue(L, STAGE_ITEM);
  return stage_call(stage, 2, 1, then, stage_reject);
}

static bool can_save_fold(const Stage *stage) {
  return !stage->has_taken || ((const Folding *)stage)->was_scalar;
}

static void save_fold(Stage *stage, lua_State *L, Saver *saver) {
  if (stage->has_taken)
    stage_push(stage, L, SLOT_BEFORE);
  else
    push_accumulator(stage, L);
  save_lua(saver, -1);
}

static void restore_fold(Stage *stage, lua_State *L, Loader *loader) {
  load_lua(loader);
  set_accumulator(stage, L);
}

#define SAVES_ACCUMULATOR .save = save_fold, .restore = restore_fold, .can_save = can_save_fold

static Move give_running_value(Stage *stage, lua_State *L) {
  if (lua_isnil(L, -1)) {
    lua_pushliteral(L, "the function returned nil, which is not an item");
    return stage_reject(stage, L);
  }
  set_accumulator(stage, L);
  return stage_give_item(stage, L);
}

static Move scan_item(Stage *stage, lua_State *L) {
  return fold(stage, L, give_running_value);
}

const StageClass scan_stage = {.name = "scan",
                               .size = sizeof(Folding),
                               .open = open_fold,
                               .item = scan_item,
                               SAVES_ACCUMULATOR};

/* Replaces the value at the top with the one that it wraps, if it is reduced. */
static bool unwrap_reduced(lua_State *L) {
  if (!lua_getmetatable(L, -1))
    return false;
  luaL_getmetatable(L, REDUCED_METATABLE);
  bool is_reduced = lua_rawequal(L, -1, -2);
  lua_pop(L, 2);
  if (is_reduced)
    lua_getfield(L, -1, "value");
  return is_reduced;
}

static Move accumulate(Stage *stage, lua_State *L) {
  bool stop = unwrap_reduced(L);
  set_accumulator(stage, L);
  return stop ? MOVE_END : MOVE_PULL;
}

static Move reduce_item(Stage *stage, lua_State *L) {
  return fold(stage, L, accumulate);
}

typedef struct Reduce {
  Folding folding;
  uint32_t reach; /* the lanes to try at once: few after an exit, past which work is wasted */
  bool is_outdated;
  uint64_t checked_epoch;
  Arena scratch;
} Reduce;

static const Lifted *current_fold(Reduce *reduce, lua_State *L) {
  stage_push_field(&reduce->folding.stage, L, "kernel");
  const KernelBox *box = reduce->is_outdated ? NULL : lua_touserdata(L, -1);
  uint64_t epoch = reduce->folding.stage.run->epoch;
  if (box != NULL && box->is_current != NULL && reduce->checked_epoch != epoch)
    reduce->is_outdated = !box->is_current(L, lua_gettop(L));
  reduce->checked_epoch = epoch;
  return box == NULL || reduce->is_outdated ? NULL : (const Lifted *)box->kernel;
}

static Move reduce_batch(Stage *stage, lua_State *L, const Batch *batch) {
  Reduce *reduce = (Reduce *)stage;
  const Lifted *lifted = current_fold(reduce, L);
  push_accumulator(stage, L);
  Value accumulator = value_read_scalar(L, -1);
  Batch front = *batch;
  Selection rest = batch->selection;
  uint32_t done = 0;
  front.selection.count = rest.count <= reduce->reach ? rest.count : reduce->reach + 1;
  arena_reset(&reduce->scratch);
  if (lifted != NULL)
    done = machine_fold(&lifted->program, &front, (Accumulators){.values = &accumulator},
                        &reduce->scratch);
  reduce->reach = done < front.selection.count ? 0 : 2 * done + 1;
  if (done == 0) {
    stage_unpack_first(stage, L, batch);
    return reduce_item(stage, L);
  }
  selection_take(&rest, done);
  stage_put_back(stage, rest);
  value_push(L, accumulator, NO_ANCHORS);
  set_accumulator(stage, L);
  stage_push(stage, L, SLOT_NODE);
  run_note_lifted(L);
  return MOVE_PULL;
}

static void release_reduce(Stage *stage) {
  arena_free(&((Reduce *)stage)->scratch);
}

static Move finish_reduce(Stage *stage, lua_State *L) {
  if (stage->failed)
    return MOVE_PULL;
  push_accumulator(stage, L);
  return MOVE_END;
}

const StageClass reduce_stage = {.name = "reduce",
                                 .size = sizeof(Folding),
                                 .open = open_fold,
                                 .item = reduce_item,
                                 .finish = finish_reduce,
                                 SAVES_ACCUMULATOR};

const StageClass lifted_reduce_stage = {.name = "lifted_reduce",
                                        .size = sizeof(Reduce),
                                        .open = open_fold,
                                        .item = reduce_item,
                                        .batch = reduce_batch,
                                        .finish = finish_reduce,
                                        .release = release_reduce,
                                        SAVES_ACCUMULATOR};
