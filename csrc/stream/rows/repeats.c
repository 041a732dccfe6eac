/*
 * Stages that compare neighbours. Their nodes are as keyed.h says.
 *   dedupe: drops an item whose keys are those of the one before
 *   group_adjacent: gives an array for each run of equal keys; the last one before a failure too
 */
#include "batch/compare.h"
#include "stream/rows/keyed.h"
#include "stream/rows/relations.h"

enum { SLOT_RUN = SLOT_OWN };

typedef struct Neighbours {
  Stage stage;
  uint32_t key_count;
  Value *last; /* the keys of the run so far, or NULL before the first item */
  Arena arena; /* what those stand on */
  Lane kept[BATCH_LANES];
} Neighbours;

static void open_neighbours(Stage *stage, lua_State *L, int node) {
  ((Neighbours *)stage)->key_count = keyed_open(stage, L, node);
}

static bool continues_run(const Neighbours *neighbours, const Key *keys, Lane lane) {
  for (uint32_t i = 0; neighbours->last != NULL && i < neighbours->key_count; i++) {
    if (!value_equal(neighbours->last[i], keys[i].cells[lane]))
      return false;
  }
  return neighbours->last != NULL;
}

static bool start_run(Neighbours *neighbours, const Key *keys, Lane lane) {
  Holder *holder = &neighbours->stage.holder;
  holder->kept = 0;
  arena_reset(&neighbours->arena);
  neighbours->last = ARENA_NEW(&neighbours->arena, Value, neighbours->key_count);
  for (uint32_t i = 0; neighbours->last != NULL && i < neighbours->key_count; i++) {
    neighbours->last[i] = keys[i].cells[lane];
    holder_keep(holder, neighbours->last[i]);
    if (!value_copy(&neighbours->last[i], &neighbours->arena))
      return false;
  }
  return neighbours->last != NULL;
}

static bool lanes_differ(const Batch *batch, Lane one, Lane other) {
  for (uint32_t i = 0; i < batch->key_count; i++) {
    if (!value_equal(batch->keys[i].cells[one], batch->keys[i].cells[other]))
      return true;
  }
  return false;
}

static Move dedupe_batch(Stage *stage, lua_State *L, const Batch *batch) {
  Neighbours *neighbours = (Neighbours *)stage;
  const Lane *lanes = batch->selection.lanes;
  Lane *kept = neighbours->kept;
  uint32_t count = 0;
  for (uint32_t i = 0; i < batch->selection.count; i++) {
    if (i == 0 ? !continues_run(neighbours, batch->keys, lanes[0])
               : lanes_differ(batch, lanes[i - 1], lanes[i]))
      kept[count++] = lanes[i];
  }
  if (count > 0 && !start_run(neighbours, batch->keys, kept[count - 1]))
    return stage_fail_no_memory(stage, L);
  return keyed_give(stage, L, batch, (Selection){kept, count});
}

static void save_neighbours(Stage *stage, lua_State *L, Saver *saver) {
  const Neighbours *neighbours = (Neighbours *)stage;
  save_number(saver, neighbours->last != NULL);
  for (uint32_t i = 0; neighbours->last != NULL && i < neighbours->key_count; i++)
    save_value(saver, neighbours->last[i]);
  stage_push(stage, L, SLOT_RUN);
  save_lua(saver, -1);
}

static void restore_neighbours(Stage *stage, lua_State *L, Loader *loader) {
  Neighbours *neighbours = (Neighbours *)stage;
  Batch last;
  Column **keys = batch_new_keys(&last, loader->arena, neighbours->key_count, 1);
  if (load_number(loader) != 0 && load_expect_memory(loader, keys != NULL)) {
    for (uint32_t i = 0; i < neighbours->key_count; i++)
      keys[i]->cells[0] = load_value(loader);
    load_expect_memory(loader, start_run(neighbours, last.keys, 0));
  }
  load_lua(loader);
  load_expect(loader,
              lua_istable(L, -1) || neighbours->last == NULL || stage->class == &dedupe_stage);
  stage_keep(stage, L, SLOT_RUN);
}

#define SAVES_NEIGHBOURS                                                                           \
  .save = save_neighbours, .restore = restore_neighbours, .can_save = stage_is_at_mark

static void release_neighbours(Stage *stage) {
  arena_free(&((Neighbours *)stage)->arena);
}

const StageClass dedupe_stage = {.name = "dedupe",
                                 .size = sizeof(Neighbours),
                                 .open = open_neighbours,
                                 .form = keyed_form,
                                 .batch = dedupe_batch,
                                 SAVES_NEIGHBOURS,
                                 .release = release_neighbours};

/* Once more is asked for, the item that ended the last run belongs to the next. */
static Move pull_run(Stage *stage, lua_State *L) {
  stage_set_peeked(stage, L, false);
  return MOVE_PULL;
}

/* The item that ends a run is the last to be taken. */
static Move extend_run(Stage *stage, lua_State *L, const Batch *batch) {
  Neighbours *neighbours = (Neighbours *)stage;
  Selection rest = batch->selection;
  while (rest.count > 0) {
    Lane lane = selection_take(&rest, 1).lanes[0];
    bool starts = !continues_run(neighbours, batch->keys, lane);
    if (starts && !start_run(neighbours, batch->keys, lane))
      return stage_fail_no_memory(stage, L);
    stage_unpack_item(stage, L, batch, lane);
    bool ends = stage_push(stage, L, SLOT_RUN) != LUA_TNIL && starts;
    if (starts) {
      lua_newtable(L);
      stage_keep(stage, L, SLOT_RUN);
    }
    stage_push(stage, L, SLOT_RUN);
    lua_pushvalue(L, STAGE_ITEM);
    lua_rawseti(L, -2, (lua_Integer)lua_rawlen(L, -2) + 1);
    lua_pop(L, 1);
    if (ends) {
      stage_put_back(stage, rest);
      stage_set_peeked(stage, L, true);
      return stage_give_combined(stage, L);
    }
  }
  return MOVE_PULL;
}

static Move give_last_run(Stage *stage, lua_State *L) {
  return stage_push(stage, L, SLOT_RUN) == LUA_TNIL ? MOVE_PULL : stage_give_combined(stage, L);
}

const StageClass group_adjacent_stage = {.name = "group_adjacent",
                                         .size = sizeof(Neighbours),
                                         .open = open_neighbours,
                                         .pull = pull_run,
                                         .form = keyed_form,
                                         .batch = extend_run,
                                         .finish = give_last_run,
                                         SAVES_NEIGHBOURS,
                                         .release = release_neighbours};
