/*
 * Stages that look for equal keys. Their nodes have `key_count`, or else the item is its own key.
 *   distinct: drops an item whose keys have been seen; `memory`
 *   dedupe: drops an item whose keys are those of the one before
 *   group_adjacent: gives an array for each run of equal keys; the last one before a failure too
 */
#include "batch/compare.h"
#include "relation/key_table.h"
#include "stream/rows/holding.h"
#include "stream/rows/keys.h"
#include "stream/rows/relations.h"

/* Anchors keep the functions and userdata in keys alive, so that no other gets their address. */
enum { SLOT_ANCHORS = SLOT_OWN, SLOT_LAST_ANCHORS, SLOT_RUN };

typedef struct Keyed {
  Stage stage;
  uint32_t key_count;
  bool of_items;
  Arena scratch;
  Lane kept[BATCH_LANES];
} Keyed;

static void open_keyed(Stage *stage, lua_State *L, int node) {
  Keyed *keyed = (Keyed *)stage;
  keyed->of_items = !node_flag(L, node, "key_count");
  keyed->key_count = keyed->of_items ? 1 : (uint32_t)node_integer(L, node, "key_count");
  holding_new_table(stage, L, SLOT_ANCHORS);
}

static bool read_item(Keyed *keyed, lua_State *L, Batch *batch, Problem *problem) {
  if (keyed->of_items)
    keys_push_item(L);
  arena_reset(&keyed->scratch);
  Reading reading = {.arena = &keyed->scratch,
                     .problem = problem,
                     .anchors = holding_push_table(&keyed->stage, L, SLOT_ANCHORS)};
  return keys_read(L, keyed->key_count, keyed->key_count, &reading, batch);
}

static bool read_batch(Keyed *keyed, Batch *batch) {
  arena_reset(&keyed->scratch);
  return !keyed->of_items || keys_add_items(batch, &keyed->scratch);
}

static Move give_item_if(bool kept, Stage *stage, lua_State *L) {
  stage->counts.dropped += !kept;
  lua_settop(L, STAGE_ITEM);
  return kept ? MOVE_ITEM : MOVE_PULL;
}

static Move give_kept(Keyed *keyed, Batch *batch, uint32_t count) {
  keyed->stage.counts.dropped += batch->selection.count - count;
  batch->selection = (Selection){keyed->kept, count};
  batch->key_count = 0;
  return stage_give_batch(&keyed->stage, batch);
}

/* distinct */

typedef struct Distinct {
  Keyed keyed;
  KeyTable seen;
  size_t memory;
} Distinct;

static void open_distinct(Stage *stage, lua_State *L, int node) {
  Distinct *distinct = (Distinct *)stage;
  open_keyed(stage, L, node);
  distinct->seen = key_table_new(distinct->keyed.key_count);
  distinct->memory = (size_t)node_integer(L, node, "memory");
}

static Move pull_distinct(Stage *stage, lua_State *L) {
  const Distinct *distinct = (Distinct *)stage;
  return key_table_size(&distinct->seen) > distinct->memory ? holding_fail(stage, L, "the keys")
                                                            : MOVE_PULL;
}

static Move distinct_item(Stage *stage, lua_State *L) {
  Distinct *distinct = (Distinct *)stage;
  Problem problem;
  Batch batch;
  uint32_t id = 0, known = distinct->seen.count;
  if (!read_item(&distinct->keyed, L, &batch, &problem))
    return stage_reject_with(stage, L, &problem);
  if (!key_table_add(&distinct->seen, batch.keys, batch.selection, &id))
    return stage_fail_no_memory(stage, L);
  return give_item_if(id == known, stage, L);
}

static Move distinct_batch(Stage *stage, lua_State *L, const Batch *input) {
  Distinct *distinct = (Distinct *)stage;
  Batch batch = *input;
  uint32_t ids[BATCH_LANES], known = distinct->seen.count, count = 0;
  if (!read_batch(&distinct->keyed, &batch) ||
      !key_table_add(&distinct->seen, batch.keys, batch.selection, ids))
    return stage_fail_no_memory(stage, L);
  for (uint32_t i = 0; i < batch.selection.count; i++) {
    distinct->keyed.kept[count] = batch.selection.lanes[i];
    count += ids[i] == known + count;
  }
  return give_kept(&distinct->keyed, &batch, count);
}

static void release_distinct(Stage *stage) {
  key_table_free(&((Distinct *)stage)->seen);
  arena_free(&((Keyed *)stage)->scratch);
}

const StageClass distinct_stage = {.name = "distinct",
                                   .size = sizeof(Distinct),
                                   .open = open_distinct,
                                   .pull = pull_distinct,
                                   .item = distinct_item,
                                   .batch = distinct_batch,
                                   .release = release_distinct};

/* Neighbours */

typedef struct Neighbours {
  Keyed keyed;
  Value *last; /* the keys of the run so far, or NULL before the first item */
  Arena arena; /* what those stand on */
} Neighbours;

static bool continues_run(const Neighbours *neighbours, const Key *keys, Lane lane) {
  for (uint32_t i = 0; neighbours->last != NULL && i < neighbours->keyed.key_count; i++) {
    if (!value_equal(neighbours->last[i], keys[i].cells[lane]))
      return false;
  }
  return neighbours->last != NULL;
}

static bool start_run(Neighbours *neighbours, const Key *keys, Lane lane) {
  arena_reset(&neighbours->arena);
  neighbours->last = ARENA_NEW(&neighbours->arena, Value, neighbours->keyed.key_count);
  for (uint32_t i = 0; neighbours->last != NULL && i < neighbours->keyed.key_count; i++) {
    neighbours->last[i] = keys[i].cells[lane];
    if (!value_copy(&neighbours->last[i], &neighbours->arena))
      return false;
  }
  return neighbours->last != NULL;
}

/* Sets whether the item in hand starts a run. */
static bool compare_item(Neighbours *neighbours, lua_State *L, bool *starts, Problem *problem) {
  Stage *stage = &neighbours->keyed.stage;
  Batch batch;
  if (!read_item(&neighbours->keyed, L, &batch, problem))
    return false;
  if (!holding_is_empty(stage, L, SLOT_ANCHORS)) {
    stage_keep(stage, L, SLOT_LAST_ANCHORS);
    holding_new_table(stage, L, SLOT_ANCHORS);
  }
  *starts = !continues_run(neighbours, batch.keys, 0);
  return !*starts || start_run(neighbours, batch.keys, 0) || problem_no_memory(problem);
}

static Move dedupe_item(Stage *stage, lua_State *L) {
  Problem problem;
  bool starts = false;
  if (!compare_item((Neighbours *)stage, L, &starts, &problem))
    return stage_reject_with(stage, L, &problem);
  return give_item_if(starts, stage, L);
}

static bool lanes_differ(const Batch *batch, Lane one, Lane other) {
  for (uint32_t i = 0; i < batch->key_count; i++) {
    if (!value_equal(batch->keys[i].cells[one], batch->keys[i].cells[other]))
      return true;
  }
  return false;
}

static Move dedupe_batch(Stage *stage, lua_State *L, const Batch *input) {
  Neighbours *neighbours = (Neighbours *)stage;
  Batch batch = *input;
  if (!read_batch(&neighbours->keyed, &batch))
    return stage_fail_no_memory(stage, L);
  const Lane *lanes = batch.selection.lanes;
  Lane *kept = neighbours->keyed.kept;
  uint32_t count = 0;
  for (uint32_t i = 0; i < batch.selection.count; i++) {
    if (i == 0 ? !continues_run(neighbours, batch.keys, lanes[0])
               : lanes_differ(&batch, lanes[i - 1], lanes[i]))
      kept[count++] = lanes[i];
  }
  if (count > 0 && !start_run(neighbours, batch.keys, kept[count - 1]))
    return stage_fail_no_memory(stage, L);
  return give_kept(&neighbours->keyed, &batch, count);
}

static void release_neighbours(Stage *stage) {
  arena_free(&((Neighbours *)stage)->arena);
  arena_free(&((Keyed *)stage)->scratch);
}

const StageClass dedupe_stage = {.name = "dedupe",
                                 .size = sizeof(Neighbours),
                                 .open = open_keyed,
                                 .item = dedupe_item,
                                 .batch = dedupe_batch,
                                 .release = release_neighbours};

/* Once more is asked for, the item that ended the last run belongs to the next. */
static Move pull_run(Stage *stage, lua_State *L) {
  stage_set_peeked(stage, L, false);
  return MOVE_PULL;
}

static Move extend_run(Stage *stage, lua_State *L) {
  Problem problem;
  bool starts = false;
  if (!compare_item((Neighbours *)stage, L, &starts, &problem))
    return stage_reject_with(stage, L, &problem);
  bool ends = stage_push(stage, L, SLOT_RUN) != LUA_TNIL && starts;
  if (starts)
    holding_new_table(stage, L, SLOT_RUN);
  int run = holding_push_table(stage, L, SLOT_RUN);
  lua_pushvalue(L, STAGE_ITEM);
  lua_rawseti(L, run, (lua_Integer)lua_rawlen(L, run) + 1);
  lua_pop(L, 1);
  if (!ends)
    return MOVE_PULL;
  stage_set_peeked(stage, L, true);
  return stage_give_combined(stage, L);
}

static Move give_last_run(Stage *stage, lua_State *L) {
  return stage_push(stage, L, SLOT_RUN) == LUA_TNIL ? MOVE_PULL : stage_give_combined(stage, L);
}

const StageClass group_adjacent_stage = {.name = "group_adjacent",
                                         .size = sizeof(Neighbours),
                                         .open = open_keyed,
                                         .pull = pull_run,
                                         .item = extend_run,
                                         .finish = give_last_run,
                                         .release = release_neighbours};
