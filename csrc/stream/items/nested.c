/*
 * Stages that open other streams as they go.
 *   relay: `next(node, failed, outcome)` returns the stream to give next, or nil to finish as the
 *     last one did
 *   zip: `inputs`, the streams
 */
#include <lauxlib.h>

#include "base/memory.h"
#include "stream/stages.h"
#include "value/error.h"

static Move relay_stream(Stage *stage, lua_State *L) {
  return lua_isnil(L, -1) ? MOVE_PULL : stage_open_input(stage, L, stage_pull);
}

static Move pull_relay(Stage *stage, lua_State *L) {
  if (stage->input != NULL)
    return MOVE_PULL;
  stage_push_field(stage, L, "next");
  stage_push(stage, L, SLOT_NODE);
  lua_pushboolean(L, stage->failed);
  stage_push(stage, L, SLOT_OUTCOME);
  return stage_call(stage, 3, 1, relay_stream, stage_fail);
}

const StageClass relay_stage = {.name = "relay",
                                .size = sizeof(Stage),
                                .pull = pull_relay,
                                .item = stage_give_item,
                                .batch = stage_pass_batch,
                                .finish = pull_relay};

enum { SLOT_ARRAY = SLOT_OWN };

typedef struct Zip {
  Stage stage;
  Stage **inputs; /* each is opened when its first item is needed */
  int count;
  int filled; /* of the array in SLOT_ARRAY */
} Zip;

static void open_zip(Stage *stage, lua_State *L, int node) {
  Zip *zip = (Zip *)stage;
  lua_getfield(L, node, "inputs");
  zip->count = (int)lua_rawlen(L, -1);
  zip->inputs = memory_zeroed((size_t)zip->count + 1, sizeof(Stage *));
  if (zip->inputs == NULL)
    error_raise_no_memory(L);
}

static Move note_zip_input(Stage *stage, lua_State *L) {
  (void)L;
  Zip *zip = (Zip *)stage;
  zip->inputs[zip->filled] = stage->input;
  return MOVE_PULL;
}

static Move pull_zip(Stage *stage, lua_State *L) {
  const Zip *zip = (Zip *)stage;
  stage->input = zip->inputs[zip->filled];
  if (stage->input != NULL || zip->count == 0)
    return MOVE_PULL;
  stage_push_field(stage, L, "inputs");
  lua_rawgeti(L, -1, zip->filled + 1);
  return stage_open_input(stage, L, note_zip_input);
}

static Move zip_item(Stage *stage, lua_State *L) {
  Zip *zip = (Zip *)stage;
  if (zip->filled == 0) {
    lua_createtable(L, zip->count, 0);
    stage_keep(stage, L, SLOT_ARRAY);
  }
  stage_push(stage, L, SLOT_ARRAY);
  lua_pushvalue(L, STAGE_ITEM);
  lua_rawseti(L, -2, ++zip->filled);
  if (zip->filled < zip->count)
    return pull_zip(stage, L);
  zip->filled = 0;
  return stage_give_combined(stage, L);
}

static void release_zip(Stage *stage) {
  memory_free(((Zip *)stage)->inputs);
}

const StageClass zip_stage = {.name = "zip",
                              .size = sizeof(Zip),
                              .open = open_zip,
                              .pull = pull_zip,
                              .item = zip_item,
                              .release = release_zip};
