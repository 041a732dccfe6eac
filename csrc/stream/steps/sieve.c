/*
 * A filter or a tap that runs in Lua, but only reads some fields of its item; see lift/reads.h. Its
 * node has one of `steps`, whose `reads` names them. The function is called on one table that
 * stands in for every row, and a row that it keeps goes on as a lane of its batch, so later stages
 * stay in C. Lanes go on one at a time, which keeps the order of calls, results and failures.
 */
#include <lauxlib.h>

#include "lift/reads.h"
#include "stream/run/run.h"
#include "stream/stages.h"
#include "stream/steps/step.h"
#include "value/builtin.h"
#include "value/push.h"
#include "value/read.h"

enum { SLOT_STEP = SLOT_OWN, SLOT_CALL, SLOT_NAMES, SLOT_STAND_IN };

typedef struct Sieve {
  Stage stage;
  Step step;
  Reads reads;
  const Value *cells[MOST_READS]; /* of each name in the batch in hand; NULL if it has none */
  Batch lane;                     /* that batch, with the lane in hand selected */
  Selection rest;
  bool stands_in; /* for the item in hand */
} Sieve;

static void open_sieve(Stage *stage, lua_State *L, int node) {
  Sieve *sieve = (Sieve *)stage;
  lua_getfield(L, node, "steps");
  lua_rawgeti(L, -1, 1);
  int step = lua_gettop(L);
  step_open(&sieve->step, L, step);
  lua_getfield(L, step, "reads");
  for (; lua_rawgeti(L, step + 1, sieve->reads.count + 1) != LUA_TNIL; lua_pop(L, 1))
    sieve->reads.names[sieve->reads.count++] = value_read_scalar(L, -1);
  lua_pop(L, 1);
  stage_keep(stage, L, SLOT_NAMES);
  lua_getfield(L, step, "call");
  stage_keep(stage, L, SLOT_CALL);
  lua_createtable(L, 0, (int)sieve->reads.count);
  stage_keep(stage, L, SLOT_STAND_IN);
  stage_keep(stage, L, SLOT_STEP);
  lua_pop(L, 1);
}

static Move after_call(Stage *stage, lua_State *L) {
  Sieve *sieve = (Sieve *)stage;
  bool kept = sieve->step.role != ROLE_FILTER || says_yes(L, -1);
  lua_pop(L, 1);
  *(kept ? &sieve->step.counts.output : &sieve->step.counts.dropped) += 1;
  if (!kept)
    return MOVE_AGAIN;
  return sieve->stands_in ? stage_give_batch(stage, &sieve->lane) : MOVE_ITEM;
}

static Move reject_item(Stage *stage, lua_State *L) {
  const Sieve *sieve = (Sieve *)stage;
  if (sieve->stands_in) {
    batch_push_item(L, &sieve->lane, sieve->lane.selection.lanes[0]);
    lua_replace(L, STAGE_ITEM);
  }
  stage_push(stage, L, SLOT_STEP);
  return run_blame(stage, L, true);
}

static Move call(Sieve *sieve, lua_State *L, bool stands_in) {
  sieve->stands_in = stands_in;
  sieve->step.counts.input++;
  stage_push(&sieve->stage, L, SLOT_CALL);
  lua_pushvalue(L, STAGE_ITEM);
  return stage_call(&sieve->stage, 1, 1, after_call, reject_item);
}

static Move take_item(Stage *stage, lua_State *L) {
  return call((Sieve *)stage, L, false);
}

/* False if a cell is a table, which the function could change. */
static bool push_stand_in(const Sieve *sieve, lua_State *L, Lane lane) {
  lua_settop(L, STAGE_ITEM - 1);
  stage_push(&sieve->stage, L, SLOT_STAND_IN);
  stage_push(&sieve->stage, L, SLOT_NAMES);
  for (uint32_t i = 0; i < sieve->reads.count; i++) {
    Value cell = sieve->cells[i] != NULL ? sieve->cells[i][lane] : value_nil();
    if (cell.type > VALUE_TEXT)
      return false;
    lua_rawgeti(L, STAGE_ITEM + 1, (lua_Integer)i + 1);
    value_push(L, cell, NO_ANCHORS);
    lua_rawset(L, STAGE_ITEM);
  }
  lua_pop(L, 1);
  return true;
}

static Move pull_sieve(Stage *stage, lua_State *L) {
  Sieve *sieve = (Sieve *)stage;
  if (sieve->rest.count == 0)
    return MOVE_PULL;
  sieve->lane.selection = selection_take(&sieve->rest, 1);
  Lane lane = sieve->lane.selection.lanes[0];
  if (sieve->lane.shape == NULL || !push_stand_in(sieve, L, lane)) {
    stage_unpack(stage, L, &sieve->lane, lane);
    return call(sieve, L, false);
  }
  stage->run->file = sieve->lane.origin.file;
  stage->run->line = batch_line(&sieve->lane, lane);
  return call(sieve, L, true);
}

static Move take_batch(Stage *stage, lua_State *L, const Batch *batch) {
  Sieve *sieve = (Sieve *)stage;
  sieve->lane = *batch;
  sieve->rest = batch->selection;
  for (uint32_t i = 0; batch->shape != NULL && i < sieve->reads.count; i++) {
    int field = shape_find(batch->shape, sieve->reads.names[i]);
    sieve->cells[i] = field < 0 ? NULL : column_cells(batch->columns[field]);
  }
  return pull_sieve(stage, L);
}

static void report_sieve(Stage *stage, lua_State *L) {
  stage_push(stage, L, SLOT_STEP);
  run_report(L, ((Sieve *)stage)->step.counts);
}

const StageClass sieve_stage = {
    .name = "sieve",
    .size = sizeof(Sieve),
    .open = open_sieve,
    .pull = pull_sieve,
    .item = take_item,
    .batch = take_batch,
    .report = report_sieve,
};
