/*
 * Gives the items of each array or stream that comes; a step before it has made sure that nothing
 * else does. The items of an array have the place of the item that it was made of.
 */
#include "batch/rows.h"
#include "stream/run/run.h"
#include "stream/stages.h"
#include "value/read.h"

enum { SLOT_ARRAY = SLOT_OWN };

typedef struct FlatMap {
  Stage stage;
  Stage *outer;  /* set while `input` is an inner stream */
  int64_t given; /* of the array in hand */
  /* a Lua array, in SLOT_ARRAY */
  bool in_array;
  const char *file;
  int64_t line;
  /* or a batch of arrays, with those that are left selected */
  Batch arrays;
  Arena arena;
} FlatMap;

/* Fills a batch of one column with the next items. */
static void take_items(FlatMap *flat_map, Batch *batch, uint32_t *lines) {
  Selection *left = &flat_map->arrays.selection;
  const Value *arrays = column_cells(flat_map->arrays.columns[0]);
  const uint32_t *array_lines = flat_map->arrays.origin.lines;
  Value *items = batch->columns[0]->cells;
  uint32_t count = 0;
  while (left->count > 0 && count < BATCH_LANES) {
    Value array = arrays[left->lanes[0]];
    uint32_t line = array_lines == NULL ? 0 : array_lines[left->lanes[0]];
    uint32_t given = (uint32_t)flat_map->given;
    for (; given < array.length && count < BATCH_LANES; count++) {
      items[count] = array.as.items[given++];
      lines[count] = line;
    }
    flat_map->given = given < array.length ? given : 0;
    selection_take(left, given == array.length);
  }
  batch->size = count;
  batch->selection = selection_all(count);
}

static Move give_batch(FlatMap *flat_map, lua_State *L) {
  Arena *arena = &flat_map->arena;
  Batch batch;
  arena_reset(arena);
  uint32_t *lines = ARENA_NEW(arena, uint32_t, BATCH_LANES);
  if (lines == NULL || !batch_new(&batch, arena, NULL, BATCH_LANES))
    return stage_fail_no_memory(&flat_map->stage, L);
  take_items(flat_map, &batch, lines);
  if (batch.size > 0 && batch_count_like_records(&batch) == batch.size &&
      !batch_split_records(&batch, arena))
    return stage_fail_no_memory(&flat_map->stage, L);
  batch.origin = flat_map->arrays.origin;
  batch.origin.lines = batch.origin.lines == NULL ? NULL : lines;
  return stage_give_batch(&flat_map->stage, &batch);
}

static Move pull_flat_map(Stage *stage, lua_State *L) {
  FlatMap *flat_map = (FlatMap *)stage;
  if (flat_map->arrays.selection.count > 0)
    return give_batch(flat_map, L);
  if (!flat_map->in_array)
    return MOVE_PULL;
  stage_push(stage, L, SLOT_ARRAY);
  flat_map->in_array = lua_rawgeti(L, -1, ++flat_map->given) != LUA_TNIL;
  if (!flat_map->in_array)
    return MOVE_PULL;
  stage->run->file = flat_map->file;
  stage->run->line = flat_map->line;
  return stage_give_item(stage, L);
}

static Move take_item(Stage *stage, lua_State *L) {
  FlatMap *flat_map = (FlatMap *)stage;
  if (flat_map->outer != NULL)
    return MOVE_ITEM;
  lua_pushvalue(L, STAGE_ITEM);
  if (is_stream(L, STAGE_ITEM)) {
    flat_map->outer = stage->input;
    return stage_open_input(stage, L, stage_pull);
  }
  stage_keep(stage, L, SLOT_ARRAY);
  flat_map->in_array = true;
  flat_map->given = 0;
  flat_map->file = stage->run->file;
  flat_map->line = stage->run->line;
  return pull_flat_map(stage, L);
}

static Move take_batch(Stage *stage, lua_State *L, const Batch *batch) {
  FlatMap *flat_map = (FlatMap *)stage;
  if (flat_map->outer != NULL)
    return stage_give_batch(stage, batch);
  flat_map->arrays = *batch;
  flat_map->given = 0;
  return give_batch(flat_map, L);
}

static Move finish_flat_map(Stage *stage, lua_State *L) {
  (void)L;
  FlatMap *flat_map = (FlatMap *)stage;
  if (!stage->failed) {
    stage->input = flat_map->outer;
    flat_map->outer = NULL;
  }
  return MOVE_PULL;
}

/* The stages of an inner stream have no records. */
static bool is_between_streams(const Stage *stage) {
  return ((const FlatMap *)stage)->outer == NULL;
}

static void release_flat_map(Stage *stage) {
  arena_free(&((FlatMap *)stage)->arena);
}

const StageClass flat_map_stage = {.name = "flat_map",
                                   .size = sizeof(FlatMap),
                                   .pull = pull_flat_map,
                                   .item = take_item,
                                   .batch = take_batch,
                                   .finish = finish_flat_map,
                                   .can_save = is_between_streams,
                                   .release = release_flat_map};
