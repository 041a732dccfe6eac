#include "stream/run/stage.h"

#include <lauxlib.h>

#include "stream/run/resumption.h"
#include "stream/run/run.h"
#include "value/error.h"
#include "value/push.h"

int stage_push_field(const Stage *stage, lua_State *L, const char *name) {
  stage_push(stage, L, SLOT_NODE);
  int type = lua_getfield(L, -1, name);
  lua_remove(L, -2);
  return type;
}

void stage_set_count(const Stage *stage, lua_State *L, const char *name, int64_t count) {
  stage_push(stage, L, SLOT_NODE);
  lua_pushinteger(L, count);
  lua_setfield(L, -2, name);
  lua_pop(L, 1);
}

Move stage_give_item(Stage *stage, lua_State *L) {
  (void)stage;
  lua_copy(L, -1, STAGE_ITEM);
  lua_settop(L, STAGE_ITEM);
  return MOVE_ITEM;
}

Move stage_give_combined(Stage *stage, lua_State *L) {
  stage->run->file = NULL;
  return stage_give_item(stage, L);
}

Move stage_give_batch(Stage *stage, const Batch *batch) {
  stage->prepared = NULL;
  stage->batch = *batch;
  stage->rest = batch->selection;
  return batch->selection.count > 0 ? MOVE_BATCH : MOVE_AGAIN;
}

CellForm stage_takes_data(const Stage *stage, int key) {
  (void)stage;
  (void)key;
  return CELL_DATA;
}

CellForm stage_takes_data_keys(const Stage *stage, int key) {
  (void)stage;
  return key == THE_ITEM ? CELL_UNUSED : CELL_DATA;
}

bool stage_defers_all(const Stage *stage, const Batch *batch, Lane lane) {
  (void)stage;
  (void)batch;
  (void)lane;
  return true;
}

void stage_ask_errands(const Stage *stage, Errands *errands) {
  const Stage *consumer = stage->consumer;
  if (consumer->class->name_errands != NULL)
    consumer->class->name_errands(consumer, errands);
}

const Prepared *stage_take_prepared(const Stage *stage) {
  const Prepared *prepared = stage->input->prepared;
  stage->input->prepared = NULL; /* lanes that are put back come without */
  return prepared;
}

const Prepared *stage_prepared(const Stage *stage, const void *subject) {
  const Prepared *prepared = stage_take_prepared(stage);
  return prepared != NULL && prepared->subject == subject ? prepared : NULL;
}

Move stage_pass_batch(Stage *stage, lua_State *L, const Batch *batch) {
  (void)L;
  return stage_give_batch(stage, batch);
}

Move stage_give_lanes(Stage *stage, lua_State *L, const Batch *batch, Selection lanes) {
  if (batch->original != 0 && lanes.count > 0) {
    stage_unpack_item(stage, L, batch, lanes.lanes[0]);
    return MOVE_ITEM;
  }
  Batch kept = *batch;
  kept.selection = lanes;
  kept.key_count = 0;
  return lanes.count > 0 ? stage_give_batch(stage, &kept) : MOVE_AGAIN;
}

void stage_put_back(Stage *stage, Selection rest) {
  stage->input->counts.output -= rest.count;
  stage->counts.input -= rest.count;
  if (stage->input->relays)
    stage_put_back(stage->input, rest);
  else
    stage->input->rest = rest;
}

Move stage_end(Stage *stage, lua_State *L) {
  (void)stage;
  lua_pushnil(L);
  return MOVE_END;
}

Move stage_call(Stage *stage, int arguments, int results, Handler then, Handler otherwise) {
  stage->run->call = (Call){arguments, results, then, otherwise};
  stage->run->epoch++;
  return MOVE_CALL;
}

Move stage_pull(Stage *stage, lua_State *L) {
  (void)stage;
  (void)L;
  return MOVE_PULL;
}

Move stage_again(Stage *stage, lua_State *L) {
  (void)stage;
  (void)L;
  return MOVE_AGAIN;
}

Move stage_fail_as_it_is(Stage *stage, lua_State *L) {
  (void)stage;
  (void)L;
  return MOVE_FAIL;
}

static Move count_rejection(Stage *stage, lua_State *L) {
  (void)L;
  if (stage->resumption != NULL)
    stage->resumption->rejected++;
  return MOVE_AGAIN;
}

Move run_blame(Stage *stage, lua_State *L, bool skippable) {
  const Run *run = stage->run;
  if (skippable && stage->resumption != NULL && stage->resumption->to_pass_over > 0) {
    stage->resumption->to_pass_over--;
    return count_rejection(stage, L);
  }
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  run_push_service(L, SERVICE_FAIL);
  lua_insert(L, -3);
  lua_pushboolean(L, skippable);
  lua_pushvalue(L, STAGE_ITEM);
  lua_pushstring(L, run->file);
  lua_pushinteger(L, run->line);
  return stage_call(stage, 6, 0, count_rejection, stage_fail_as_it_is);
}

Move stage_fail(Stage *stage, lua_State *L) {
  stage_push(stage, L, SLOT_NODE);
  return run_blame(stage, L, false);
}

Move stage_reject(Stage *stage, lua_State *L) {
  stage_push(stage, L, SLOT_NODE);
  return run_blame(stage, L, true);
}

Move stage_fail_with(Stage *stage, lua_State *L, const Problem *problem) {
  error_push(L, problem);
  return stage_fail(stage, L);
}

Move stage_reject_with(Stage *stage, lua_State *L, const Problem *problem) {
  error_push(L, problem);
  return stage_reject(stage, L);
}

Move stage_fail_no_memory(Stage *stage, lua_State *L) {
  Problem problem;
  problem_no_memory(&problem);
  return stage_fail_with(stage, L, &problem);
}

void stage_unpack_item(Stage *stage, lua_State *L, const Batch *batch, Lane lane) {
  lua_settop(L, STAGE_ITEM - 1);
  if (batch->original != 0)
    lua_rawgeti(L, STAGE_SLOTS, batch->original);
  else if (batch->shape == NULL)
    value_push(L, column_cells(batch->columns[0])[lane], STAGE_SLOTS);
  else
    batch_push_item(L, batch, lane);
  stage->run->file = batch->origin.file;
  stage->run->line = batch_line(batch, lane);
}

void stage_unpack(Stage *stage, lua_State *L, const Batch *batch, Lane lane) {
  stage_unpack_item(stage, L, batch, lane);
  if (batch->key_count > 0)
    luaL_checkstack(L, 2 * (int)batch->key_count + LUA_MINSTACK, NULL);
  for (uint32_t i = 0; i < batch->key_count; i++) {
    value_push(L, batch->keys[i].cells[lane], STAGE_SLOTS);
    lua_pushboolean(L, batch->keys[i].untyped);
  }
}

void stage_unpack_first(Stage *stage, lua_State *L, const Batch *batch) {
  Selection rest = batch->selection;
  stage_unpack(stage, L, batch, selection_take(&rest, 1).lanes[0]);
  stage_put_back(stage, rest);
}

Move stage_call_on_item(Stage *stage, lua_State *L, int slot, Handler then) {
  stage_push(stage, L, slot);
  lua_pushvalue(L, STAGE_ITEM);
  return stage_call(stage, 1, 1, then, stage_reject);
}

static Move add_planned_input(Stage *stage, lua_State *L) {
  run_add_input(stage, L);
  return stage->run->opened(stage, L);
}

Move stage_open_input(Stage *stage, lua_State *L, Handler then) {
  enum { DEEPEST = 50000 };
  if (stage->nesting > DEEPEST) {
    Problem problem;
    problem_set(&problem, PROBLEM_LIMIT,
                "streams are nested more than %d deep; does one open itself?", DEEPEST);
    return stage_fail_with(stage, L, &problem);
  }
  run_push_service(L, SERVICE_PLAN);
  lua_insert(L, -2);
  stage_push(stage, L, SLOT_NODE);
  stage->run->opened = then;
  return stage_call(stage, 2, 1, add_planned_input, stage_fail);
}

void stage_set_peeked(const Stage *stage, lua_State *L, bool peeked) {
  stage_push(stage, L, SLOT_NODE);
  lua_pushboolean(L, peeked);
  lua_setfield(L, -2, "peeked");
  lua_pop(L, 1);
}

/* The stages in between have pulled, and may be asked again. */
Move stage_report_quiet(Stage *stage, lua_State *L) {
  Stage *waiting = stage->consumer;
  stage->run->until_clock = 1;
  while (waiting != NULL && waiting->class->quiet == NULL)
    waiting = waiting->consumer;
  if (waiting == NULL)
    return MOVE_AGAIN;
  stage->run->current = waiting;
  return waiting->class->quiet(waiting, L);
}

void stage_register(lua_State *L, const StageClass *class) {
  luaL_getsubtable(L, -1, "stages");
  lua_pushlightuserdata(L, (void *)class);
  lua_setfield(L, -2, class->name);
  lua_pop(L, 1);
}
