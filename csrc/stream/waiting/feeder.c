/*
 * feeder: a sink that adds its items to a `mapping` (task/mapping.h), or has `add(item, file,
 * line)` do that. It calls `wait_for_room(mapping)` when there may be none.
 */
#include "stream/run/run.h"
#include "stream/waiting/loan.h"

enum { SLOT_MAPPING = SLOT_OWN, SLOT_WAIT, SLOT_ADD };

typedef struct Feeder {
  Stage stage;
  bool has_add;
} Feeder;

static void open_feeder(Stage *stage, lua_State *L, int node) {
  lua_getfield(L, node, "mapping");
  lua_getfield(L, -1, "wait_for_room");
  stage_keep(stage, L, SLOT_WAIT);
  stage_keep(stage, L, SLOT_MAPPING);
  ((Feeder *)stage)->has_add = lua_getfield(L, node, "add") != LUA_TNIL;
  stage_keep(stage, L, SLOT_ADD);
}

static Move wait_for_room(Stage *stage, lua_State *L) {
  stage_push(stage, L, SLOT_WAIT);
  stage_push(stage, L, SLOT_MAPPING);
  return stage_call(stage, 1, 0, stage_pull, stage_fail_as_it_is);
}

static Move take_item(Stage *stage, lua_State *L) {
  bool has_add = ((Feeder *)stage)->has_add;
  stage_push(stage, L, has_add ? SLOT_ADD : SLOT_MAPPING);
  lua_pushvalue(L, STAGE_ITEM);
  lua_pushstring(L, stage->run->file);
  lua_pushinteger(L, stage->run->line);
  if (has_add)
    return stage_call(stage, 3, 0, wait_for_room, stage_fail_as_it_is);
  return mapping_add(L, stage->run->scheduler, false) ? MOVE_PULL : wait_for_room(stage, L);
}

const StageClass feeder_stage = {
    .name = "feeder", .size = sizeof(Feeder), .open = open_feeder, .item = take_item};
