/*
 * The stage of join. Its node has `how`, `suffix`, and `call` for `combine`; `right`, a
 * stream whose items come with their keys; and `left_fields` and `right_fields`, with each key's
 * field or else false. The right side is read first, whole. An as-of join has `asof`, the right
 * selector of its last key, and may have `within`.
 *
 * A batch of rows with all their columns is merged as a batch, on any thread. Any other lane is
 * made a Lua item, and gives its results one at a time.
 */
#include <lauxlib.h>

#include "stream/rows/join_state.h"
#include "stream/rows/relations.h"
#include "value/error.h"

static const Value *read_fields(Join *join, lua_State *L, int node, const char *name) {
  Value list = node_list(L, node, name);
  Value *fields = ARENA_NEW(&join->fixed, Value, list.length);
  if (fields == NULL) {
    error_raise_no_memory(L);
    return NULL;
  }
  for (uint32_t i = 0; i < list.length; i++)
    fields[i] = list.as.items[i].type == VALUE_BOOLEAN ? value_nil() : list.as.items[i];
  join->rule.key_count = list.length;
  return fields;
}

static void open_join(Stage *stage, lua_State *L, int node) {
  static const char *const hows[] = {"inner", "left", "right", "full", "semi", "anti", NULL};
  Join *join = (Join *)stage;
  lua_getfield(L, node, "how");
  join->how = (How)luaL_checkoption(L, -1, NULL, hows);
  join->combines = node_flag(L, node, "call");
  holding_open(&join->holding, L, node);
  stage->journaling = JOURNAL_ALL;
  join->rule.suffix = node_text(L, node, "suffix");
  join->rule.keys[SIDE_LEFT] = read_fields(join, L, node, "left_fields");
  join->rule.keys[SIDE_RIGHT] = read_fields(join, L, node, "right_fields");
  uint32_t count = join->holding.deferral.key_count = join->rule.key_count;
  join->table.is_asof = node_flag(L, node, "asof");
  join->table.keys = key_table_new(count - join->table.is_asof);
  lua_getfield(L, node, "within");
  lua_getfield(L, node, "asof");
  join->table.index.within = value_read_scalar(L, -2);
  join->time.field = selector_field(value_read_scalar(L, -1));
  join->types = (KeyTypes){ARENA_NEW(&join->fixed, unsigned, count), count};
  if (join->types.seen == NULL)
    error_raise_no_memory(L);
  memset(join->types.seen, 0, count * sizeof(unsigned));
}

static Move pull_join(Stage *stage, lua_State *L) {
  Join *join = (Join *)stage;
  if (!join->is_opened) {
    join->is_opened = true;
    join->left = stage->input;
    stage_push_field(stage, L, "right");
    return stage_open_input(stage, L, stage_pull);
  }
  if (join->holding.may_spill && join_table_count(&join->table) > 0)
    return join_defer_table(join, L);
  if (join->holding.may_spill)
    return stage->input == NULL || join->refusal.code != PROBLEM_NONE ? join_give_spilled(join, L)
                                                                      : MOVE_PULL;
  if (!matching_is_done(&join->matching))
    return join->has_item ? join_give_next_match(join, L) : join_give_pairs(join, L);
  bool has_ended = stage->input == NULL && !stage->failed;
  return has_ended && how_keeps_lone_right(join->how) ? join_give_unmatched(join, L) : MOVE_PULL;
}

/* The left side */

/* How many of the selected lanes come before one with a table that several matches would share. */
static uint32_t count_unshared(const Join *join, const Batch *batch) {
  for (uint32_t i = 0; join->table.has_repeats && i < batch->selection.count; i++) {
    if (join_lane_is_shared(join, batch, batch->selection.lanes[i]))
      return i;
  }
  return batch->selection.count;
}

/* Its findings are a Matching, and its output the batch of the first pairs. */
static bool probe(const Errand *errand, const Batch *batch, Prepared *prepared, Arena *arena) {
  const Join *join = errand->subject;
  uint32_t count = batch->selection.count;
  Merge merge = {0};
  Problem unused;
  if (join_check_left(join, batch, &unused) < count)
    return false;
  if (!how_only_filters(join->how) &&
      (!join_batch_is_whole(join, batch) || count_unshared(join, batch) < count ||
       !merge_plan(&merge, &join->rule, batch->shape, join->only_shape, arena, &unused)))
    return false;
  Matching *matching = ARENA_NEW(arena, Matching, 1);
  if (matching == NULL)
    return false;
  matching_start(matching, &join->table, batch);
  matching_advance(matching, &join->table, join->how, BATCH_LANES);
  prepared->findings = matching;
  return join_make_batch(join, &matching->pairs, &merge, arena, &prepared->pass.output);
}

static void name_errands(const Stage *stage, Errands *errands) {
  const Join *join = (const Join *)stage;
  if (!join->is_loaded)
    join_name_right_errand(join, errands);
  else if (join->holding.may_spill)
    holding_ask_probes(&join->table.keys, errands);
  else if (errands_add(errands, (Errand){.run = probe, .subject = join}))
    stage_ask_errands(stage, errands);
}

static Move give_prepared(Join *join, lua_State *L, const Batch *left, const Prepared *prepared) {
  Stage *stage = &join->holding.stage;
  Batch output = prepared->pass.output;
  output.origin.file = left->origin.file; /* a worker does not know its place in the file */
  output.origin.first_line = left->origin.first_line;
  join->matching = *(const Matching *)prepared->findings;
  join->matching.pairs.left = *left;
  join->has_item = false;
  join_note_pairs(join);
  if (!how_only_filters(join->how) && output.selection.count > 0 &&
      !join_note_merged(join, left->shape))
    return stage_fail_no_memory(stage, L);
  Move move = stage_give_batch(stage, &output);
  stage->prepared = prepared->next;
  return move;
}

static Move give_first_match(Join *join, lua_State *L, const Batch *batch) {
  Stage *stage = &join->holding.stage;
  stage_unpack_item(stage, L, batch, batch->selection.lanes[0]);
  if (join_wants_first_left(join) && !join_note_first_left(join, L))
    return stage_fail_no_memory(stage, L);
  lua_pushvalue(L, STAGE_ITEM);
  stage_keep(stage, L, SLOT_LEFT);
  return join_give_next_match(join, L);
}

/* How many of the first lanes can go on as a batch. */
static uint32_t count_batched(Join *join, const Batch *batch) {
  Problem unused;
  if (how_only_filters(join->how))
    return batch->selection.count;
  uint32_t count = join->only_shape != NULL ? count_unshared(join, batch) : 0;
  return count > 0 && !join_wants_first_left(join) && join_batch_is_whole(join, batch) &&
                 join_plan_merge(join, batch->shape, join->only_shape, &unused)
             ? count
             : 0;
}

static Move take_left_batch(Join *join, lua_State *L, const Batch *batch) {
  Stage *stage = &join->holding.stage;
  const Prepared *prepared = stage_prepared(stage, join);
  if (prepared != NULL && !join_wants_first_left(join))
    return give_prepared(join, L, batch, prepared);
  Problem problem;
  Batch front = *batch;
  Selection rest = batch->selection;
  uint32_t batched = count_batched(join, batch);
  join->has_item = batched == 0;
  front.selection.count = join->has_item ? 1 : batched;
  uint32_t checked = join_check_left(join, &front, &problem);
  front.selection = selection_take(&rest, checked > 0 ? checked : 1);
  stage_put_back(stage, rest);
  if (checked == 0) {
    stage_unpack_item(stage, L, batch, front.selection.lanes[0]);
    return stage_fail_with(stage, L, &problem);
  }
  matching_start(&join->matching, &join->table, &front);
  return join->has_item ? give_first_match(join, L, &front) : join_give_pairs(join, L);
}

static Move take_batch(Stage *stage, lua_State *L, const Batch *batch) {
  Join *join = (Join *)stage;
  holding_reset_scratch(&join->holding);
  if (!join->is_loaded)
    return join_take_right_batch(join, L, batch);
  return join->holding.may_spill ? join_defer_left(join, L, batch)
                                 : take_left_batch(join, L, batch);
}

/* What came before a failure of the left side is given before it, even if it was deferred. */
static Move finish_join(Stage *stage, lua_State *L) {
  Join *join = (Join *)stage;
  if (join->is_loaded)
    return MOVE_AGAIN;
  return stage->failed ? MOVE_PULL : join_end_right_side(join, L);
}

static void release_join(Stage *stage) {
  Join *join = (Join *)stage;
  holding_release(&join->holding);
  join_table_free(&join->table);
  shape_set_free(&join->shapes);
  column_union_free(&join->columns[SIDE_LEFT]);
  column_union_free(&join->columns[SIDE_RIGHT]);
  arena_free(&join->fixed);
  arena_free(&join->last.arena);
}

const StageClass join_stage = {.name = "join",
                               .size = sizeof(Join),
                               .open = open_join,
                               .pull = pull_join,
                               .form = stage_takes_data_keys,
                               .batch = take_batch,
                               .finish = finish_join,
                               .name_errands = name_errands,
                               .report = holding_report,
                               .release = release_join};
