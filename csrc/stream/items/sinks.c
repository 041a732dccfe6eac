/*
 * Sinks: stages that give nothing, and end with a result.
 *   collect, drain, last
 *   first: `skips_null`, as `last` always does
 *   all: one key, the predicate's result
 *   to_map: one key, or two if the second is the value
 */
#include <math.h>

#include "stream/stages.h"
#include "value/read.h"

enum { SLOT_RESULT = SLOT_OWN };

static Move end_with_result(Stage *stage, lua_State *L) {
  if (stage->failed)
    return MOVE_PULL;
  stage_push(stage, L, SLOT_RESULT);
  return MOVE_END;
}

static void start_table(Stage *stage, lua_State *L, int node) {
  (void)node;
  lua_newtable(L);
  stage_keep(stage, L, SLOT_RESULT);
}

static void save_result(Stage *stage, lua_State *L, Saver *saver) {
  stage_push(stage, L, SLOT_RESULT);
  save_lua(saver, -1);
}

static void restore_result(Stage *stage, lua_State *L, Loader *loader) {
  load_lua(loader);
  load_expect(loader, lua_istable(L, -1) || stage->class->open == NULL);
  stage_keep(stage, L, SLOT_RESULT);
}

/* Each pulls as soon as its result has changed, so it is never saved in between. */
#define SAVES_RESULT .save = save_result, .restore = restore_result

static Move collect_item(Stage *stage, lua_State *L) {
  stage_push(stage, L, SLOT_RESULT);
  lua_pushvalue(L, STAGE_ITEM);
  lua_rawseti(L, -2, stage->counts.input);
  return MOVE_PULL;
}

const StageClass collect_stage = {.name = "collect",
                                  .size = sizeof(Stage),
                                  .open = start_table,
                                  .item = collect_item,
                                  .finish = end_with_result,
                                  SAVES_RESULT};

static Move map_item(Stage *stage, lua_State *L) {
  int value = lua_gettop(L) > stage_key(1) ? stage_key(1) : STAGE_ITEM;
  Value key = value_read_scalar(L, stage_key(0));
  if (key.type == VALUE_NIL || (key.type == VALUE_FLOAT && isnan(key.as.real))) {
    Problem problem;
    problem_set(&problem, PROBLEM_DATA, "the key is %s", key.type == VALUE_NIL ? "nil" : "NaN");
    return stage_fail_with(stage, L, &problem);
  }
  stage_push(stage, L, SLOT_RESULT);
  lua_pushvalue(L, stage_key(0));
  if (lua_isnil(L, value))
    lua_pushlightuserdata(L, NULL);
  else
    lua_pushvalue(L, value);
  lua_rawset(L, -3);
  return MOVE_PULL;
}

const StageClass to_map_stage = {.name = "to_map",
                                 .size = sizeof(Stage),
                                 .open = start_table,
                                 .item = map_item,
                                 .finish = end_with_result,
                                 SAVES_RESULT};

static Move drain_batch(Stage *stage, lua_State *L, const Batch *batch) {
  (void)batch;
  return stage_pull(stage, L);
}

const StageClass drain_stage = {.name = "drain",
                                .size = sizeof(Stage),
                                .item = stage_pull,
                                .batch = drain_batch,
                                .may_defer = stage_defers_all,
                                .finish = end_with_result};

static Move end_with_item(Stage *stage, lua_State *L) {
  bool skipped = is_null(L, STAGE_ITEM) && stage_push_field(stage, L, "skips_null") != LUA_TNIL;
  lua_settop(L, STAGE_ITEM);
  return skipped ? MOVE_PULL : MOVE_END;
}

const StageClass first_stage = {
    .name = "first", .size = sizeof(Stage), .item = end_with_item, .finish = end_with_result};

static Move keep_item(Stage *stage, lua_State *L) {
  if (!is_null(L, STAGE_ITEM))
    stage_keep(stage, L, SLOT_RESULT);
  return MOVE_PULL;
}

const StageClass last_stage = {.name = "last",
                               .size = sizeof(Stage),
                               .item = keep_item,
                               .finish = end_with_result,
                               SAVES_RESULT};

static Move all_item(Stage *stage, lua_State *L) {
  (void)stage;
  lua_pushboolean(L, false);
  return says_yes(L, stage_key(0)) ? MOVE_PULL : MOVE_END;
}

static Move all_batch(Stage *stage, lua_State *L, const Batch *batch) {
  (void)stage;
  lua_pushboolean(L, false);
  return key_count_leading_yes(batch->keys[0], batch->selection) == batch->selection.count
             ? MOVE_PULL
             : MOVE_END;
}

static Move finish_all(Stage *stage, lua_State *L) {
  lua_pushboolean(L, true);
  return stage->failed ? MOVE_PULL : MOVE_END;
}

const StageClass all_stage = {.name = "all",
                              .size = sizeof(Stage),
                              .item = all_item,
                              .batch = all_batch,
                              .finish = finish_all};
