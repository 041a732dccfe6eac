/*
 * Stages that open other streams as they go.
 *   relay: `next(node, failed, outcome)` returns the stream to give next, or nil to finish as the
 *     last one did
 *   flat_map: `call(item)` returns an array or a stream; `streams` is the metatable of streams
 *   zip: `inputs`, the streams
 */
#include <lauxlib.h>

#include "base/memory.h"
#include "stream/stages.h"
#include "value/error.h"
#include "value/read.h"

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

enum { SLOT_CALL = SLOT_OWN, SLOT_ARRAY };

typedef struct FlatMap {
  Stage stage;
  Stage *outer;      /* set while `input` is an inner stream */
  bool in_array;     /* SLOT_ARRAY is being given */
  lua_Integer given; /* of that array */
} FlatMap;

static void open_flat_map(Stage *stage, lua_State *L, int node) {
  lua_getfield(L, node, "call");
  stage_keep(stage, L, SLOT_CALL);
}

static Move pull_flat_map(Stage *stage, lua_State *L) {
  FlatMap *flat_map = (FlatMap *)stage;
  if (flat_map->in_array) {
    stage_push(stage, L, SLOT_ARRAY);
    if (lua_rawgeti(L, -1, ++flat_map->given) != LUA_TNIL)
      return stage_give_item(stage, L);
    flat_map->in_array = false;
  }
  return MOVE_PULL;
}

static bool is_stream(const Stage *stage, lua_State *L, int index) {
  int top = lua_gettop(L);
  bool is = lua_getmetatable(L, index) && stage_push_field(stage, L, "streams") == LUA_TTABLE &&
            lua_rawequal(L, -1, -2);
  lua_settop(L, top);
  return is;
}

static Move expand(Stage *stage, lua_State *L) {
  FlatMap *flat_map = (FlatMap *)stage;
  if (is_stream(stage, L, -1)) {
    flat_map->outer = stage->input;
    return stage_open_input(stage, L, stage_pull);
  }
  if (!lua_istable(L, -1) || !table_is_sequence(L, -1)) {
    lua_pushfstring(L, "the function must return an array or a stream, not %s",
                    lua_istable(L, -1) ? "a table with other keys or holes" : luaL_typename(L, -1));
    return stage_reject(stage, L);
  }
  stage_keep(stage, L, SLOT_ARRAY);
  flat_map->in_array = true;
  flat_map->given = 0;
  return pull_flat_map(stage, L);
}

static Move flat_map_item(Stage *stage, lua_State *L) {
  if (((FlatMap *)stage)->outer != NULL) {
    stage->counts.input--;
    return MOVE_ITEM;
  }
  return stage_call_on_item(stage, L, SLOT_CALL, expand);
}

static Move flat_map_batch(Stage *stage, lua_State *L, const Batch *batch) {
  if (((FlatMap *)stage)->outer != NULL) {
    stage->counts.input -= batch->selection.count;
    return stage_give_batch(stage, batch);
  }
  stage_unpack_first(stage, L, batch);
  return flat_map_item(stage, L);
}

static Move finish_flat_map(Stage *stage, lua_State *L) {
  (void)L;
  FlatMap *flat_map = (FlatMap *)stage;
  if (!stage->failed)
    stage->input = flat_map->outer;
  flat_map->outer = NULL;
  return MOVE_PULL;
}

const StageClass flat_map_stage = {.name = "flat_map",
                                   .size = sizeof(FlatMap),
                                   .open = open_flat_map,
                                   .pull = pull_flat_map,
                                   .item = flat_map_item,
                                   .batch = flat_map_batch,
                                   .finish = finish_flat_map};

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
