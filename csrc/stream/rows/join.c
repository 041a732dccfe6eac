/*
 * The stage of join. Its node has `memory`, `how`, `suffix`, and `call` for `combine`; `right`, a
 * stream whose items come with their keys; and `left_fields` and `right_fields`, with each key's
 * field or else false. The right side is read first, whole.
 *
 * A batch of rows with all their columns is merged as a batch. Any other lane is made a Lua item,
 * and gives its results one at a time.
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
  join->budget = holding_budget(L, node);
  join->rule.suffix = node_text(L, node, "suffix");
  join->rule.keys[SIDE_LEFT] = read_fields(join, L, node, "left_fields");
  join->rule.keys[SIDE_RIGHT] = read_fields(join, L, node, "right_fields");
  join->table.keys = key_table_new(join->rule.key_count);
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
  if (!join_read_left(join, L, &item, &problem))
    return problem.code != PROBLEM_MEMORY;
  join->first_left = shape_new(&join->fixed, item.as.record->shape);
  return join->first_left != NULL;
}

static Move give_filtered(Join *join, lua_State *L, const Batch *left) {
  Selection kept = {join->pairs.lanes, 0};
  for (uint32_t i = 0; i < left->selection.count; i++) {
    join->pairs.lanes[kept.count] = left->selection.lanes[i];
    kept.count += (join->firsts[i] != JOIN_NONE) == (join->how == HOW_SEMI);
  }
  join->stage.counts.dropped += left->selection.count - kept.count;
  return stage_give_lanes(&join->stage, L, left, kept);
}

/* An absent cell would leave a gap where, in a Lua table, a later column could take its name. */
static bool can_merge_batch(Join *join, const Batch *batch) {
  Problem unused;
  if (join->combines || join->stage.holder.kept > 0 || batch->shape == NULL ||
      wants_first_left(join) || shape_set_count(&join->table.shapes) != 1)
    return false;
  return !batch_has_absent_cell(batch) &&
         join_plan_merge(join, batch->shape, shape_set_get(&join->table.shapes, 0), &unused);
}

/* Whether the i-th selected lane has a table that several matches would share. */
static bool is_shared(const Join *join, const Batch *batch, uint32_t i) {
  return join->table.has_repeats && join_lane_is_shared(join, batch, batch->selection.lanes[i]);
}

static uint32_t count_unshared(const Join *join, const Batch *batch, uint32_t found) {
  for (uint32_t i = 0; i < found; i++) {
    if (is_shared(join, batch, i))
      return i;
  }
  return found;
}

static Move give_first_match(Join *join, lua_State *L, const Batch *batch) {
  stage_unpack_item(&join->stage, L, batch, batch->selection.lanes[0]);
  if (wants_first_left(join) && !note_first_left(join, L))
    return stage_fail_no_memory(&join->stage, L);
  lua_pushvalue(L, STAGE_ITEM);
  stage_keep(&join->stage, L, SLOT_LEFT);
  return join_give_next_match(join, L);
}

static CellForm form_of(const Stage *stage, int key) {
  (void)stage;
  return key == THE_ITEM ? CELL_UNUSED : CELL_DATA;
}

static Move take_batch(Stage *stage, lua_State *L, const Batch *batch) {
  Join *join = (Join *)stage;
  Problem problem;
  Batch front = *batch;
  Selection rest = batch->selection;
  join_reset_scratch(join);
  if (!join->is_loaded)
    return join_take_right_batch(join, L, batch);
  bool filters = join_only_filters(join);
  join->has_item = !filters && (is_shared(join, batch, 0) || !can_merge_batch(join, batch));
  front.selection.count = join->has_item ? 1 : rest.count;
  uint32_t found = join_table_find(&join->table, &front, join->firsts, &problem);
  front.selection = selection_take(&rest, found == 0 || join->has_item ? 1
                                          : filters                    ? found
                                                    : count_unshared(join, batch, found));
  stage_put_back(stage, rest);
  if (found == 0) {
    stage_unpack_item(stage, L, batch, front.selection.lanes[0]);
    return stage_fail_with(stage, L, &problem);
  }
  if (filters)
    return give_filtered(join, L, &front);
  join->pairs.left = front;
  join->done = 0;
  join->count = front.selection.count;
  return join->has_item ? give_first_match(join, L, &front) : join_give_pairs(join, L);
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
    join_reset_scratch(join);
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
  shape_memo_free(&join->memo);
  arena_free(&join->fixed);
  arena_free(&join->last.arena);
  arena_free(&join->scratch);
}

const StageClass join_stage = {.name = "join",
                               .size = sizeof(Join),
                               .open = open_join,
                               .pull = pull_join,
                               .form = form_of,
                               .batch = take_batch,
                               .finish = finish_join,
                               .release = release_join};
