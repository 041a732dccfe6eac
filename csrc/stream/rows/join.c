/*
 * The stage of join. Its node has `memory`, `how`, `suffix`, and `call` for `combine`; `right`, a
 * stream whose items come with their keys; and `left_fields` and `right_fields`, with each key's
 * field or else false. The right side is read first, whole.
 *
 * A batch of rows with all their columns is merged as a batch. Anything else goes one item at a
 * time, which is also how a problem finds its place.
 */
#include <lauxlib.h>

#include "stream/rows/join_state.h"
#include "stream/rows/keys.h"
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
  join->memory = (size_t)node_integer(L, node, "memory");
  join->rule.suffix = node_text(L, node, "suffix");
  join->rule.keys[SIDE_LEFT] = read_fields(join, L, node, "left_fields");
  join->rule.keys[SIDE_RIGHT] = read_fields(join, L, node, "right_fields");
  join->table.keys = key_table_new(join->rule.key_count);
  holding_new_table(stage, L, SLOT_KEPT);
}

static Move pull_join(Stage *stage, lua_State *L) {
  Join *join = (Join *)stage;
  if (!join->is_opened) {
    join->is_opened = true;
    join->left = stage->input;
    stage_push_field(stage, L, "right");
    return stage_open_input(stage, L, stage_pull);
  }
  if (join->done < join->count)
    return join->has_item ? join_give_next_match(join, L) : join_give_pairs(join, L);
  bool has_ended = stage->input == NULL && !stage->failed;
  return has_ended && join_keeps_lone(join, SIDE_RIGHT) ? join_give_unmatched(join, L) : MOVE_PULL;
}

/* The left side */

static bool wants_first_left(const Join *join) {
  return join->how == HOW_RIGHT && !join->combines && join->first_left == NULL;
}

/* An item that is no row has no columns, and is refused only if it has to be merged. */
static bool note_first_left(Join *join, lua_State *L) {
  Problem problem = {0};
  Value item;
  if (!join_read_left(join, L, holding_push_table(&join->stage, L, SLOT_ANCHORS), &item, &problem))
    return problem.code != PROBLEM_MEMORY;
  join->first_left = shape_new(&join->fixed, item.as.record->shape);
  return join->first_left != NULL;
}

static Move take_item(Stage *stage, lua_State *L) {
  Join *join = (Join *)stage;
  Problem problem;
  Batch keys;
  uint32_t count = join->rule.key_count;
  arena_reset(&join->scratch);
  if (!keys_read(L, count, count, &(Reading){.arena = &join->scratch, .problem = &problem}, &keys))
    return stage_reject_with(stage, L, &problem);
  if (!join->is_loaded)
    return join_take_right_item(join, L, &keys);
  if (join_table_find(&join->table, &keys, join->firsts, &problem) == 0)
    return stage_fail_with(stage, L, &problem);
  if (wants_first_left(join) && !note_first_left(join, L))
    return stage_fail_no_memory(stage, L);
  lua_settop(L, STAGE_ITEM);
  if (join_only_filters(join)) {
    bool is_kept = (join->firsts[0] != JOIN_NONE) == (join->how == HOW_SEMI);
    stage->counts.dropped += !is_kept;
    return is_kept ? MOVE_ITEM : MOVE_PULL;
  }
  lua_pushvalue(L, STAGE_ITEM);
  stage_keep(stage, L, SLOT_LEFT);
  join->has_item = true;
  join->done = 0;
  join->count = 1;
  return join_give_next_match(join, L);
}

static Move give_filtered(Join *join, Batch left) {
  Selection kept = {join->pairs.lanes, 0};
  for (uint32_t i = 0; i < left.selection.count; i++) {
    join->pairs.lanes[kept.count] = left.selection.lanes[i];
    kept.count += (join->firsts[i] != JOIN_NONE) == (join->how == HOW_SEMI);
  }
  join->stage.counts.dropped += left.selection.count - kept.count;
  left.selection = kept;
  left.key_count = 0;
  return stage_give_batch(&join->stage, &left);
}

/* An absent cell would leave a gap where, in a Lua table, a later column could take its name. */
static bool can_merge_batch(Join *join, const Batch *batch) {
  Problem unused;
  if (join->combines || join->has_objects || batch->shape == NULL ||
      shape_set_count(&join->table.shapes) != 1)
    return false;
  return !batch_has_absent_cell(batch) &&
         join_plan_merge(join, batch->shape, shape_set_get(&join->table.shapes, 0), &unused);
}

static Move take_batch(Stage *stage, lua_State *L, const Batch *batch) {
  Join *join = (Join *)stage;
  Problem unused;
  Batch front = *batch;
  Selection rest = batch->selection;
  arena_reset(&join->scratch);
  if (!join->is_loaded)
    return join_take_right_batch(join, L, batch);
  bool as_batch =
      join_only_filters(join) || (!wants_first_left(join) && can_merge_batch(join, batch));
  front.selection = selection_take(
      &rest, as_batch ? join_table_find(&join->table, batch, join->firsts, &unused) : 0);
  if (front.selection.count == 0) {
    stage_unpack_first(stage, L, batch);
    return take_item(stage, L);
  }
  stage_put_back(stage, rest);
  if (join_only_filters(join))
    return give_filtered(join, front);
  join->pairs.left = front;
  join->has_item = false;
  join->done = 0;
  join->count = front.selection.count;
  return join_give_pairs(join, L);
}

/* Where no row was merged, the first tells the columns, unless they clash with right ones. */
static bool know_left_columns(Join *join) {
  if (!column_union_shape(&join->columns[SIDE_LEFT], &join->rule.known[SIDE_LEFT]))
    return false;
  if (join->rule.known[SIDE_LEFT] != NULL || join->first_left == NULL)
    return true;
  MergeRule trial = join->rule;
  trial.known[SIDE_LEFT] = join->first_left;
  trial.suffix = (Text){0};
  for (uint32_t i = 0; i < shape_set_count(&join->table.shapes); i++) {
    Merge merge;
    Problem problem;
    arena_reset(&join->scratch);
    if (!merge_plan(&merge, &trial, NULL, shape_set_get(&join->table.shapes, i), &join->scratch,
                    &problem))
      return problem.code != PROBLEM_MEMORY;
  }
  join->rule.known[SIDE_LEFT] = join->first_left;
  return true;
}

static Move finish_join(Stage *stage, lua_State *L) {
  Join *join = (Join *)stage;
  if (stage->failed)
    return MOVE_PULL;
  if (!join->is_loaded)
    return join_end_right_side(join, L);
  return know_left_columns(join) ? MOVE_AGAIN : stage_fail_no_memory(stage, L);
}

static void release_join(Stage *stage) {
  Join *join = (Join *)stage;
  join_table_free(&join->table);
  column_union_free(&join->columns[SIDE_LEFT]);
  column_union_free(&join->columns[SIDE_RIGHT]);
  arena_free(&join->fixed);
  arena_free(&join->last.arena);
  arena_free(&join->scratch);
}

const StageClass join_stage = {.name = "join",
                               .size = sizeof(Join),
                               .open = open_join,
                               .pull = pull_join,
                               .item = take_item,
                               .batch = take_batch,
                               .finish = finish_join,
                               .release = release_join};
