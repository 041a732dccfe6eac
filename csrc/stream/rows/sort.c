/*
 * The stage of sort_by, top and bottom. Its node has `memory`; `per`, how many keys make a group;
 * `by`, a weir.private.Order for each of the other keys, or for the item if `of_items`; and
 * `limit`, how many of each group to give. Its output is unpacked on `threads`, in portions of
 * `block_size` bytes if that is set.
 *
 * Items are gathered as packed records. When there are too many they are sorted and either pruned
 * to the limit or spilled. A table of Lua's stays in Lua, and is packed only if it has to spill.
 */
#include <lauxlib.h>

#include "batch/compare.h"
#include "stream/rows/relations.h"
#include "stream/rows/sort_state.h"
#include "value/error.h"

enum { LEAST_MEMORY = 1 << 14 };

static void open_sort(Stage *stage, lua_State *L, int node) {
  Sort *sort = (Sort *)stage;
  Ordering *ordering = &sort->ordering;
  sort->memory = (size_t)node_integer(L, node, "memory");
  sort->memory = sort->memory > LEAST_MEMORY ? sort->memory : LEAST_MEMORY;
  sort->limit = node_integer(L, node, "limit");
  sort->prune_at = sort->limit == INT64_MAX ? SIZE_MAX : LEAST_TO_PRUNE;
  sort->threads = (size_t)node_integer(L, node, "threads");
  sort->portion_size = (size_t)node_integer(L, node, "block_size");
  sort->portion_size = sort->portion_size > 0 ? sort->portion_size : BYTES_FOR_A_STEP;
  sort->portions.packer = &sort->packer;
  stage->keyed_by_item = node_flag(L, node, "of_items");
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

static Move go_on_gathering(Sort *sort, lua_State *L) {
  bool is_full = sort_held_bytes(sort) > sort->memory;
  if (key_table_size(&sort->ordering.groups) > sort->memory)
    return holding_fail(&sort->stage, L, "the groups");
  if (sort->prune_at != SIZE_MAX && (is_full || sorter_count(&sort->sorter) >= sort->prune_at))
    return sort_begin(sort, L, PHASE_PRUNE);
  return is_full ? sort_begin(sort, L, PHASE_SPILL) : MOVE_PULL;
}

/* Whether the i-th lane, whose key is in hand, may be among the first of its group. */
static bool may_rank(const Sort *sort, uint32_t i) {
  uint32_t group = sort->ordering.ids[i];
  if (group >= BUFFER_COUNT(&sort->cutoffs, size_t))
    return true;
  size_t cutoff = BUFFER_ITEMS(&sort->cutoffs, size_t)[group];
  return cutoff == 0 || text_compare(buffer_text(&sort->key),
                                     sort_record_key(sort->sorter.records.bytes + cutoff - 1)) < 0;
}

static bool add_lanes(Sort *sort, lua_State *L, const Batch *batch) {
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
  for (uint32_t i = 0; batch->shape == NULL && i < ranking.selection.count; i++) {
    if (batch_glance(batch, lanes[i]).type == VALUE_OPAQUE)
      sort_hold_object(sort, L, batch_glance(batch, lanes[i]));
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

static CellForm form_of(const Stage *stage, int key) {
  (void)stage;
  return key == THE_ITEM ? CELL_ITSELF : CELL_DATA;
}

static Move take_batch(Stage *stage, lua_State *L, const Batch *batch) {
  Sort *sort = (Sort *)stage;
  Problem problem;
  uint32_t checked = ordering_check(&sort->ordering, batch, &problem);
  if (checked == batch->selection.count)
    return add_lanes(sort, L, batch) ? go_on_gathering(sort, L) : stage_fail_no_memory(stage, L);
  stage_unpack_item(stage, L, batch, batch->selection.lanes[checked]);
  return stage_fail_with(stage, L, &problem);
}

static bool accepts_lane(const Stage *stage, const Batch *batch, Lane lane) {
  const Ordering *ordering = &((const Sort *)stage)->ordering;
  for (uint32_t i = 0; i < ordering->count; i++) {
    Value cell = batch->keys[ordering->groups.width + i].cells[lane];
    if (!value_is_missing(cell) && !value_surely_orders(cell, ordering->keys[i].sample.type))
      return false;
  }
  return true;
}

static Move pull_sort(Stage *stage, lua_State *L) {
  Sort *sort = (Sort *)stage;
  if (sort->phase == PHASE_GATHER)
    return MOVE_PULL;
  if (sort->phase >= PHASE_GIVE)
    return sort_give(sort, L);
  if (sorter_ready(&sort->sorter) < sorter_count(&sort->sorter))
    return sorter_step(&sort->sorter) ? MOVE_AGAIN : stage_fail_no_memory(stage, L);
  return sort->phase == PHASE_PRUNE ? sort_prune(sort, L) : sort_spill(sort, L);
}

static Move finish_sort(Stage *stage, lua_State *L) {
  Sort *sort = (Sort *)stage;
  Problem problem;
  if (stage->failed)
    return MOVE_PULL;
  if (!ordering_finish(&sort->ordering, &problem))
    return stage_fail_with(stage, L, &problem);
  return sort_begin(sort, L, sort->runs.is_open ? PHASE_SPILL : PHASE_GIVE);
}

static void release_sort(Stage *stage) {
  Sort *sort = (Sort *)stage;
  portions_free(&sort->portions);
  key_table_free(&sort->ordering.groups);
  packer_free(&sort->packer);
  sorter_free(&sort->sorter);
  sorted_runs_free(&sort->runs);
  shape_memo_free(&sort->memo);
  buffer_free(&sort->cutoffs);
  buffer_free(&sort->key);
  buffer_free(&sort->items);
  buffer_free(&sort->ends);
  arena_free(&sort->fixed);
  arena_free(&sort->scratch);
}

const StageClass sort_stage = {.name = "sort",
                               .size = sizeof(Sort),
                               .open = open_sort,
                               .pull = pull_sort,
                               .form = form_of,
                               .batch = take_batch,
                               .may_defer = accepts_lane,
                               .finish = finish_sort,
                               .release = release_sort};
