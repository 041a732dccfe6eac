/*
 * The stage of sort_by, top and bottom. Its node has `per`, how many keys make a group;
 * `by`, a weir.private.Order for each of the other keys, or for the item if `of_items`; and
 * `limit`, how many of each group to give.
 *
 * Items are gathered as packed records. With a limit, only the leaders of each group are kept. When
 * there are too many, they are sorted and spilled. A table of Lua's stays in Lua, and is packed
 * only if it has to spill.
 */
#include <lauxlib.h>

#include "batch/compare.h"
#include "stream/rows/relations.h"
#include "stream/rows/sort_state.h"
#include "value/error.h"

static void open_sort(Stage *stage, lua_State *L, int node) {
  Sort *sort = (Sort *)stage;
  Ordering *ordering = &sort->ordering;
  Budget *budget = &sort->holding.budget;
  holding_open(&sort->holding, L, node);
  budget->memory = budget->memory > LEAST_MEMORY ? budget->memory : LEAST_MEMORY;
  stage->keyed_by_item = node_flag(L, node, "of_items");
  sort->groups = key_table_new((uint32_t)node_integer(L, node, "per"));
  sort->holding.deferral.key_count = sort->groups.width;
  sort->limit = sort->leaders.limit = node_integer(L, node, "limit");
  sort->leaders.prefix = sort->groups.width > 0 ? GROUP_BYTES : 0;
  sort->has_leaders = sort->limit != INT64_MAX;
  stage->journaling = sort->has_leaders ? JOURNAL_CHOSEN : JOURNAL_ALL;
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

static size_t weigh(lua_State *L, Value object) {
  value_push(L, object, STAGE_SLOTS);
  size_t bytes = holding_estimate(L, lua_gettop(L));
  lua_pop(L, 1);
  return bytes;
}

static bool make_key(Sort *sort, const Batch *batch, Lane lane, uint32_t group) {
  buffer_clear(&sort->key);
  char *start = buffer_reserve(&sort->key, GROUP_BYTES);
  if (start == NULL)
    return false;
  write_in_order(start, group, GROUP_BYTES);
  sort->key.length = sort->leaders.prefix;
  ordering_append_key(&sort->ordering, batch->keys + sort->groups.width, lane, &sort->key);
  return !sort->key.failed;
}

/* The prefix of the item is in hand. */
static bool add_record(Sort *sort, lua_State *L, const Batch *batch, Lane lane) {
  Holding *holding = &sort->holding;
  Value item = batch_glance(batch, lane);
  if (item.type == VALUE_OPAQUE) {
    holder_keep(&holding->stage.holder, item);
    sort->lua_bytes += weigh(L, item);
  }
  packer_pack_cells(&holding->packer, batch, lane, &holding->item);
  return !holding->item.failed &&
         sorter_add(&sort->sorter, buffer_text(&sort->key), buffer_text(&holding->item));
}

static bool add_leader(Sort *sort, lua_State *L, uint32_t group) {
  size_t ousted = NO_RECORD;
  if (!leaders_add(&sort->leaders, &sort->sorter, group, &ousted))
    return false;
  if (ousted == NO_RECORD || sort->holding.stage.holder.kept == 0)
    return true;
  Value object = sort_take_object(sort, sorter_record(&sort->sorter, ousted));
  size_t bytes = object.type == VALUE_OPAQUE ? weigh(L, object) : 0;
  sort->lua_bytes -= bytes < sort->lua_bytes ? bytes : sort->lua_bytes;
  return true;
}

/* `groups` has an id for each selected lane. */
static bool add_lanes(Sort *sort, lua_State *L, const Batch *batch, const uint32_t *groups) {
  Holding *holding = &sort->holding;
  buffer_clear(&holding->item);
  packer_pack_prefix(&holding->packer, batch->shape, &holding->item);
  size_t prefix = holding->item.length;
  leaders_prefetch(&sort->leaders, groups, batch->selection.count);
  for (uint32_t i = 0; i < batch->selection.count; i++) {
    Lane lane = batch->selection.lanes[i];
    if (!make_key(sort, batch, lane, groups[i]))
      return false;
    if (sort->has_leaders &&
        !leaders_admit(&sort->leaders, &sort->sorter, groups[i], buffer_text(&sort->key)))
      continue;
    sort->admitted[sort->admitted_count++] = lane;
    holding->item.length = prefix;
    if (!add_record(sort, L, batch, lane) || (sort->has_leaders && !add_leader(sort, L, groups[i])))
      return false;
  }
  return true;
}

static bool take_lanes(Sort *sort, lua_State *L, const Batch *batch, Problem *problem) {
  const KeyProbe *probes = holding_probes(&sort->holding.stage, &sort->groups);
  Sifted sifted;
  if (sort->holding.may_spill) {
    holding_sift(&sort->groups, batch, probes, &sifted);
    return sort_defer(sort, L, &sifted, problem) &&
           (add_lanes(sort, L, &sifted.known, sifted.ids) || problem_no_memory(problem));
  }
  if (sort->groups.width == 0)
    memset(sifted.ids, 0, batch->selection.count * sizeof *sifted.ids);
  return ((sort->groups.width == 0 ||
           key_table_add(&sort->groups, batch->keys, batch->selection, probes, sifted.ids)) &&
          add_lanes(sort, L, batch, sifted.ids)) ||
         problem_no_memory(problem);
}

static CellForm form_of(const Stage *stage, int key) {
  (void)stage;
  return key == THE_ITEM ? CELL_ITSELF : CELL_DATA;
}

static Move take_batch(Stage *stage, lua_State *L, const Batch *batch) {
  Sort *sort = (Sort *)stage;
  Problem problem;
  uint32_t checked =
      ordering_check(&sort->ordering, batch->keys + sort->groups.width, batch->selection, &problem);
  if (checked < batch->selection.count) {
    stage_unpack_item(stage, L, batch, batch->selection.lanes[checked]);
    return stage_fail_with(stage, L, &problem);
  }
  Batch admitted = *batch;
  sort->admitted_count = 0;
  holding_reset_scratch(&sort->holding);
  Batch held = projection_apply(&sort->holding.projection, batch, &sort->holding.scratch);
  if (!take_lanes(sort, L, &held, &problem))
    return stage_fail_with(stage, L, &problem);
  admitted.selection = (Selection){sort->admitted, sort->admitted_count};
  return stage_journal(stage, L, &admitted, &problem) ? sort_check_size(sort, L)
                                                      : stage_fail_with(stage, L, &problem);
}

static bool accepts_lane(const Stage *stage, const Batch *batch, Lane lane) {
  const Ordering *ordering = &((const Sort *)stage)->ordering;
  for (uint32_t i = 0; i < ordering->count; i++) {
    Value cell = batch->keys[((const Sort *)stage)->groups.width + i].cells[lane];
    if (!value_is_missing(cell) && !value_surely_orders(cell, ordering->keys[i].sample.type))
      return false;
  }
  return true;
}

static void name_errands(const Stage *stage, Errands *errands) {
  holding_ask_probes(&((const Sort *)stage)->groups, errands);
}

static Move pull_sort(Stage *stage, lua_State *L) {
  Sort *sort = (Sort *)stage;
  if (sort->phase == PHASE_GATHER)
    return MOVE_PULL;
  if (sort->phase == PHASE_REGATHER)
    return sort_regather(sort, L);
  if (sort->phase == PHASE_SPILL)
    return sort_spill(sort, L);
  Move move = holding_serve(&sort->holding, L);
  if (move == MOVE_PULL)
    stage->counts.dropped = stage->counts.input - stage->counts.output;
  return move;
}

static Move finish_sort(Stage *stage, lua_State *L) {
  Sort *sort = (Sort *)stage;
  Problem problem;
  if (stage->failed)
    return MOVE_PULL;
  if (!ordering_finish(&sort->ordering, &problem))
    return stage_fail_with(stage, L, &problem);
  if (!leaders_prune(&sort->leaders, &sort->sorter))
    return stage_fail_no_memory(stage, L);
  leaders_free(&sort->leaders);
  key_table_free(&sort->groups);
  sort->phase = PHASE_REGATHER;
  return MOVE_AGAIN;
}

static void release_sort(Stage *stage) {
  Sort *sort = (Sort *)stage;
  holding_release(&sort->holding);
  key_table_free(&sort->groups);
  sorter_free(&sort->sorter);
  leaders_free(&sort->leaders);
  tape_free(&sort->run);
  tape_merge_free(&sort->runs);
  buffer_free(&sort->key);
  arena_free(&sort->fixed);
}

const StageClass sort_stage = {.name = "sort",
                               .size = sizeof(Sort),
                               .open = open_sort,
                               .pull = pull_sort,
                               .form = form_of,
                               .batch = take_batch,
                               .may_defer = accepts_lane,
                               .finish = finish_sort,
                               .name_errands = name_errands,
                               .report = holding_report,
                               .release = release_sort};
