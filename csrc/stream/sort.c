/*
 * The stage of sort_by, top and bottom. Its node has `memory`; `per`, how many keys make a group;
 * `by`, a weir.private.Order for each of the other keys, or for the item if `of_items`; and
 * `limit`, how many of each group to give.
 *
 * Items are gathered as packed records. When there are too many they are sorted and either pruned
 * to the limit or spilled. A table of Lua's stays in Lua, and is packed only if it has to spill.
 */
#include <lauxlib.h>

#include "relation/ordering.h"
#include "relation/packing.h"
#include "relation/sorted_runs.h"
#include "stream/holding.h"
#include "stream/keys.h"
#include "stream/relations.h"
#include "value/error.h"

/* Objects by address: those of the records in memory, and those that could not be spilled. */
enum { SLOT_OBJECTS = SLOT_OWN, SLOT_UNSPILLED };

enum { LEAST_MEMORY = 1 << 14, LEAST_TO_PRUNE = 1 << 12, BYTES_FOR_A_STEP = 1 << 18 };

typedef enum Phase { PHASE_GATHER, PHASE_PRUNE, PHASE_SPILL, PHASE_GIVE, PHASE_MERGE } Phase;

typedef struct Sort {
  Stage stage;
  Ordering ordering;
  size_t memory;
  int64_t limit;
  bool of_items;
  Phase phase;
  Packer packer;
  Sorter sorter;
  size_t lua_bytes; /* an estimate of the objects' */
  size_t prune_at;  /* a count of records */
  Buffer cutoffs;   /* size_t, for each group: the record that a newcomer must beat, plus one */
  SortedRuns runs;
  /* going through the records in order */
  size_t rank;
  uint32_t group;
  int64_t taken; /* of that group */
  Buffer next;   /* the packed items that are next to be given, as pointers */
  size_t given;  /* of those */
  Arena merged;  /* of those too, if they come from the file */
  bool gives_objects;
  Buffer key, items, ends;
  Arena fixed, scratch;
} Sort;

static void open_sort(Stage *stage, lua_State *L, int node) {
  Sort *sort = (Sort *)stage;
  Ordering *ordering = &sort->ordering;
  sort->memory = (size_t)node_integer(L, node, "memory");
  sort->memory = sort->memory > LEAST_MEMORY ? sort->memory : LEAST_MEMORY;
  sort->limit = node_integer(L, node, "limit");
  sort->prune_at = sort->limit == INT64_MAX ? SIZE_MAX : LEAST_TO_PRUNE;
  sort->of_items = node_flag(L, node, "of_items");
  holding_new_table(stage, L, SLOT_OBJECTS);
  holding_new_table(stage, L, SLOT_UNSPILLED);
  ordering->groups = key_table_new((uint32_t)node_integer(L, node, "per"));
  lua_getfield(L, node, "by");
  uint32_t count = (uint32_t)lua_rawlen(L, -1);
  ordering->keys = ARENA_NEW(&sort->fixed, OrderedKey, count);
  if (ordering->keys == NULL)
    error_raise_no_memory(L);
  for (; ordering->count < count; ordering->count++, lua_pop(L, 2)) {
    lua_rawgeti(L, -1, (lua_Integer)ordering->count + 1);
    bool descending = node_flag(L, lua_gettop(L), "descending");
    lua_getfield(L, -1, "selector");
    ordering->keys[ordering->count] = (OrderedKey){descending, .field = value_read_scalar(L, -1)};
  }
}

static size_t held_bytes(const Sort *sort) {
  return sorter_size(&sort->sorter) + sort->lua_bytes;
}

static Move begin(Sort *sort, lua_State *L, Phase phase) {
  sort->phase = phase;
  sort->rank = 0;
  sort->taken = 0;
  return sorter_start(&sort->sorter) ? MOVE_AGAIN : stage_fail_no_memory(&sort->stage, L);
}

/* Gathering */

static Move go_on_gathering(Sort *sort, lua_State *L) {
  bool is_full = held_bytes(sort) > sort->memory;
  if (key_table_size(&sort->ordering.groups) > sort->memory)
    return holding_fail(&sort->stage, L, "the groups");
  if (sort->prune_at != SIZE_MAX && (is_full || sorter_count(&sort->sorter) >= sort->prune_at))
    return begin(sort, L, PHASE_PRUNE);
  return is_full ? begin(sort, L, PHASE_SPILL) : MOVE_PULL;
}

/* Whether the i-th lane, whose key is in hand, may be among the first of its group. */
static bool may_rank(const Sort *sort, uint32_t i) {
  uint32_t group = sort->ordering.ids[i];
  if (group >= BUFFER_COUNT(&sort->cutoffs, size_t))
    return true;
  size_t cutoff = BUFFER_ITEMS(&sort->cutoffs, size_t)[group];
  return cutoff == 0 || text_compare(buffer_text(&sort->key),
                                     record_key(sort->sorter.records.bytes + cutoff - 1)) < 0;
}

static bool add_lanes(Sort *sort, const Batch *batch) {
  Lane lanes[BATCH_LANES];
  uint32_t places[BATCH_LANES];
  Batch ranking = *batch;
  ranking.selection = (Selection){lanes, 0};
  for (uint32_t i = 0; i < batch->selection.count; i++) {
    if (sort->cutoffs.length > 0 && ordering_key(&sort->ordering, batch, i, &sort->key) &&
        !may_rank(sort, i))
      continue;
    places[ranking.selection.count] = i;
    lanes[ranking.selection.count++] = batch->selection.lanes[i];
  }
  buffer_clear(&sort->items);
  buffer_clear(&sort->ends);
  if (!packer_pack_batch(&sort->packer, &ranking, &sort->items, &sort->ends))
    return false;
  for (size_t i = 0, start = 0; i < ranking.selection.count; i++) {
    size_t end = BUFFER_ITEMS(&sort->ends, size_t)[i];
    if (!ordering_key(&sort->ordering, batch, places[i], &sort->key) ||
        !sorter_add(&sort->sorter, buffer_text(&sort->key),
                    (Text){sort->items.bytes + start, end - start}))
      return false;
    start = end;
  }
  return true;
}

static Move take_batch(Stage *stage, lua_State *L, const Batch *batch) {
  Sort *sort = (Sort *)stage;
  Batch keyed = *batch;
  Problem problem;
  arena_reset(&sort->scratch);
  if (sort->of_items && !keys_add_items(&keyed, &sort->scratch))
    return stage_fail_no_memory(stage, L);
  uint32_t checked = ordering_check(&sort->ordering, &keyed, &problem);
  if (checked == batch->selection.count)
    return add_lanes(sort, &keyed) ? go_on_gathering(sort, L) : stage_fail_no_memory(stage, L);
  stage_unpack(stage, L, batch, batch->selection.lanes[checked]);
  return stage_fail_with(stage, L, &problem);
}

/* Holds the object at the top, which is popped, in the table at `objects`. */
static void hold_object(Sort *sort, lua_State *L, int objects) {
  sort->lua_bytes += holding_estimate(L, lua_gettop(L));
  lua_rawsetp(L, objects, value_read_scalar(L, -1).as.address);
}

static Move take_item(Stage *stage, lua_State *L) {
  Sort *sort = (Sort *)stage;
  Problem problem;
  Batch batch;
  if (sort->of_items)
    keys_push_item(L);
  uint32_t count = keys_count(L);
  arena_reset(&sort->scratch);
  Reading reading = {.arena = &sort->scratch, .problem = &problem};
  if (!keys_read(L, count, count, &reading, &batch))
    return stage_reject_with(stage, L, &problem);
  if (ordering_check(&sort->ordering, &batch, &problem) == 0)
    return stage_fail_with(stage, L, &problem);
  bool has_key = ordering_key(&sort->ordering, &batch, 0, &sort->key);
  if (has_key && !may_rank(sort, 0))
    return MOVE_PULL;
  Value item = value_read_scalar(L, STAGE_ITEM);
  if (item.type == VALUE_OPAQUE) {
    int objects = holding_push_table(stage, L, SLOT_OBJECTS);
    lua_pushvalue(L, STAGE_ITEM);
    hold_object(sort, L, objects);
  }
  buffer_clear(&sort->items);
  if (!has_key || !packer_pack_item(&sort->packer, item, &sort->items) ||
      !sorter_add(&sort->sorter, buffer_text(&sort->key), buffer_text(&sort->items)))
    return stage_fail_no_memory(stage, L);
  return go_on_gathering(sort, L);
}

/* Going through sorted records */

/* Counts the next record, and says whether it is within the limit of its group. */
static bool admit(Sort *sort, const char *record) {
  uint32_t group = ordering_group(&sort->ordering, record_key(record));
  sort->taken = group == sort->group ? sort->taken + 1 : 1;
  sort->group = group;
  return sort->taken <= sort->limit;
}

/* Pushes the record's item, if that is an object. */
static bool push_object(Sort *sort, lua_State *L, const char *record, int objects) {
  Value item;
  if (!packed_is_opaque(record_item(record).bytes))
    return false;
  packer_unpack_item(&sort->packer, record_item(record).bytes, &sort->scratch, &item);
  value_push(L, item, objects);
  return true;
}

static bool note_cutoff(Sort *sort, size_t offset) {
  size_t none = 0, cutoff = offset + 1;
  while (BUFFER_COUNT(&sort->cutoffs, size_t) < sort->group && !sort->cutoffs.failed)
    buffer_append(&sort->cutoffs, &none, sizeof none);
  return buffer_append(&sort->cutoffs, &cutoff, sizeof cutoff) && !sort->cutoffs.failed;
}

/* The objects are sorted out first, since that may raise. */
static Move prune(Sort *sort, lua_State *L) {
  int old = holding_push_table(&sort->stage, L, SLOT_OBJECTS);
  size_t count = 0;
  SortEntry *entries = BUFFER_ITEMS(&sort->sorter.entries, SortEntry);
  lua_newtable(L);
  sort->lua_bytes = 0;
  for (size_t rank = 0; rank < sorter_count(&sort->sorter); rank++) {
    if (!admit(sort, sorter_record(&sort->sorter, rank)))
      continue;
    if (push_object(sort, L, sorter_record(&sort->sorter, rank), old))
      hold_object(sort, L, old + 1);
    entries[count++] = entries[rank];
  }
  stage_keep(&sort->stage, L, SLOT_OBJECTS);
  Sorter kept = {0};
  bool copied = true;
  buffer_clear(&sort->cutoffs);
  sort->taken = 0;
  for (size_t rank = 0; copied && rank < count; rank++) {
    const char *record = sorter_record(&sort->sorter, rank);
    admit(sort, record);
    copied = (sort->taken < sort->limit || note_cutoff(sort, kept.records.length)) &&
             sorter_add(&kept, record_key(record), record_item(record));
  }
  sorter_free(&sort->sorter);
  sort->sorter = kept;
  sort->prune_at = 2 * count + LEAST_TO_PRUNE;
  sort->phase = PHASE_GATHER;
  if (!copied)
    return stage_fail_no_memory(&sort->stage, L);
  return held_bytes(sort) > sort->memory / 2 ? begin(sort, L, PHASE_SPILL) : MOVE_PULL;
}

/* Packs the object at the top by its content. What that cannot stand for stays in memory. */
static bool pack_object(Sort *sort, lua_State *L) {
  int object = lua_gettop(L);
  Problem problem;
  Value item;
  Reading reading = {&sort->scratch, &problem, holding_push_table(&sort->stage, L, SLOT_UNSPILLED),
                     .keeps_objects = true};
  if (!value_read(L, object, &reading, &item)) {
    item = value_read_scalar(L, object);
    lua_pushvalue(L, object);
    lua_rawsetp(L, reading.anchors, item.as.address);
  }
  lua_settop(L, object - 1);
  buffer_clear(&sort->items);
  return packer_pack_item(&sort->packer, item, &sort->items);
}

static Move end_run(Sort *sort, lua_State *L) {
  Problem problem;
  holding_new_table(&sort->stage, L, SLOT_OBJECTS);
  sorter_clear(&sort->sorter);
  buffer_clear(&sort->cutoffs);
  sort->lua_bytes = 0;
  sort->taken = 0;
  sort->phase = sort->stage.input != NULL ? PHASE_GATHER : PHASE_MERGE;
  if (sort->phase == PHASE_GATHER)
    return MOVE_PULL;
  sorter_free(&sort->sorter);
  return sorted_runs_start_merge(&sort->runs, sort->memory, &problem)
             ? MOVE_AGAIN
             : stage_fail_with(&sort->stage, L, &problem);
}

static Move spill(Sort *sort, lua_State *L) {
  enum { READ_AHEAD = 8 };
  int objects = holding_push_table(&sort->stage, L, SLOT_OBJECTS);
  Buffer *pending = &sort->runs.pending;
  size_t count = sorter_count(&sort->sorter);
  for (; sort->rank < count && pending->length < BYTES_FOR_A_STEP; sort->rank++) {
    const char *record = sorter_record(&sort->sorter, sort->rank);
    if (sort->rank + READ_AHEAD < count)
      __builtin_prefetch(sorter_record(&sort->sorter, sort->rank + READ_AHEAD));
    if (!admit(sort, record))
      continue;
    arena_reset(&sort->scratch);
    bool is_object = push_object(sort, L, record, objects);
    if ((is_object && !pack_object(sort, L)) ||
        !record_append(pending, record_key(record),
                       is_object ? buffer_text(&sort->items) : record_item(record)))
      return stage_fail_no_memory(&sort->stage, L);
  }
  Problem problem;
  if (!sorted_runs_write(&sort->runs, sort->rank == count, &problem))
    return stage_fail_with(&sort->stage, L, &problem);
  return sort->rank == count ? end_run(sort, L) : MOVE_AGAIN;
}

/* Giving */

static bool list_from_memory(Sort *sort) {
  size_t ready = sorter_ready(&sort->sorter), end = sort->rank + BATCH_LANES;
  end = end < ready ? end : ready;
  for (size_t rank = sort->rank; rank < end; rank++) {
    __builtin_prefetch(sorter_record(&sort->sorter, rank));
    __builtin_prefetch(sorter_record(&sort->sorter, rank) + 64);
  }
  for (; sort->rank < end; sort->rank++) {
    const char *record = sorter_record(&sort->sorter, sort->rank),
               *item = record_item(record).bytes;
    if (admit(sort, record) && !buffer_append(&sort->next, &item, sizeof item))
      return false;
  }
  return true;
}

static bool list_from_runs(Sort *sort, Problem *problem) {
  size_t bytes = 0;
  arena_reset(&sort->merged);
  for (int i = 0;
       i < BATCH_LANES && bytes < BYTES_FOR_A_STEP && sorted_runs_front(&sort->runs) != NULL; i++) {
    const char *record = sorted_runs_front(&sort->runs);
    if (admit(sort, record)) {
      Text packed = record_item(record);
      const char *item = arena_copy(&sort->merged, packed.bytes, packed.length);
      if (item == NULL || !buffer_append(&sort->next, &item, sizeof item))
        return problem_no_memory(problem);
      bytes += packed.length;
    }
    if (!sorted_runs_advance(&sort->runs, problem))
      return false;
  }
  return true;
}

static int slot_of_objects(const Sort *sort) {
  return sort->phase == PHASE_MERGE ? SLOT_UNSPILLED : SLOT_OBJECTS;
}

static Move list_next(Sort *sort, lua_State *L) {
  Problem problem;
  buffer_clear(&sort->next);
  sort->given = 0;
  sort->gives_objects = !holding_is_empty(&sort->stage, L, slot_of_objects(sort));
  if (sort->rank >= sorter_count(&sort->sorter) && sorted_runs_front(&sort->runs) == NULL) {
    sort->stage.counts.dropped = sort->stage.counts.input - sort->stage.counts.output;
    return MOVE_PULL;
  }
  if (sort->phase == PHASE_MERGE)
    return list_from_runs(sort, &problem) ? MOVE_AGAIN : stage_fail_with(&sort->stage, L, &problem);
  bool is_ready = sorter_ready(&sort->sorter) >= sort->rank + BATCH_LANES;
  return (is_ready || sorter_step(&sort->sorter)) && list_from_memory(sort)
             ? MOVE_AGAIN
             : stage_fail_no_memory(&sort->stage, L);
}

/* Items go one by one if any may hold an object, which a batch cannot. */
static Move give(Sort *sort, lua_State *L) {
  Stage *stage = &sort->stage;
  size_t left = BUFFER_COUNT(&sort->next, const char *) - sort->given;
  if (left == 0)
    return list_next(sort, L);
  const char *const *items = BUFFER_ITEMS(&sort->next, const char *) + sort->given;
  arena_reset(&sort->scratch);
  if (!sort->gives_objects) {
    Batch batch;
    if (!packer_unpack_batch(&sort->packer, items, (uint32_t)left, &sort->scratch, &batch))
      return stage_fail_no_memory(stage, L);
    sort->given += batch.size;
    return stage_give_batch(stage, &batch);
  }
  Value item;
  if (!packer_unpack_item(&sort->packer, items[0], &sort->scratch, &item))
    return stage_fail_no_memory(stage, L);
  sort->given++;
  value_push(L, item, holding_push_table(stage, L, slot_of_objects(sort)));
  return stage_give_combined(stage, L);
}

static Move pull_sort(Stage *stage, lua_State *L) {
  Sort *sort = (Sort *)stage;
  if (sort->phase == PHASE_GATHER)
    return MOVE_PULL;
  if (sort->phase >= PHASE_GIVE)
    return give(sort, L);
  if (sorter_ready(&sort->sorter) < sorter_count(&sort->sorter))
    return sorter_step(&sort->sorter) ? MOVE_AGAIN : stage_fail_no_memory(stage, L);
  return sort->phase == PHASE_PRUNE ? prune(sort, L) : spill(sort, L);
}

static Move finish_sort(Stage *stage, lua_State *L) {
  Sort *sort = (Sort *)stage;
  Problem problem;
  if (stage->failed)
    return MOVE_PULL;
  if (!ordering_finish(&sort->ordering, &problem))
    return stage_fail_with(stage, L, &problem);
  return begin(sort, L, sort->runs.is_open ? PHASE_SPILL : PHASE_GIVE);
}

static void release_sort(Stage *stage) {
  Sort *sort = (Sort *)stage;
  key_table_free(&sort->ordering.groups);
  packer_free(&sort->packer);
  sorter_free(&sort->sorter);
  sorted_runs_free(&sort->runs);
  buffer_free(&sort->cutoffs);
  buffer_free(&sort->next);
  buffer_free(&sort->key);
  buffer_free(&sort->items);
  buffer_free(&sort->ends);
  arena_free(&sort->fixed);
  arena_free(&sort->merged);
  arena_free(&sort->scratch);
}

const StageClass sort_stage = {.name = "sort",
                               .size = sizeof(Sort),
                               .open = open_sort,
                               .pull = pull_sort,
                               .item = take_item,
                               .batch = take_batch,
                               .finish = finish_sort,
                               .release = release_sort};
