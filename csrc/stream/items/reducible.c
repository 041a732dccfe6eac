/*
 * A source that pushes. Its node's `push(node, run)` is called once, and hands each item to
 * core.feed, which drives the run from there until this stage is asked for more or is to be
 * closed. So the function may push from anywhere, even from a callback that cannot yield.
 */
#include "stream/run/run.h"
#include "stream/stages.h"

static Move end_pushing(Stage *stage, lua_State *L) {
  stage->pushing_turn = 0;
  return stage->must_close ? stage_end(stage, L) : MOVE_CLOSE;
}

static Move fail_pushing(Stage *stage, lua_State *L) {
  stage->pushing_turn = 0;
  return stage->must_close ? stage_fail(stage, L) : run_fail_in_cleanup(stage, L);
}

void reducible_regain(Stage *stage) {
  stage_call(stage, 2, 0, end_pushing, fail_pushing);
  stage->run->current = stage;
  stage->run->calling = true;
}

static Move pull_reducible(Stage *stage, lua_State *L) {
  if (stage->pushing_turn != 0)
    return MOVE_LEAVE;
  stage->pushing_turn = stage->run->turn;
  stage_push_field(stage, L, "push");
  stage_push(stage, L, SLOT_NODE);
  lua_pushvalue(L, STAGE_RUN);
  return stage_call(stage, 2, 0, end_pushing, fail_pushing);
}

const StageClass reducible_stage = {
    .name = "reducible", .size = sizeof(Stage), .pull = pull_reducible};
