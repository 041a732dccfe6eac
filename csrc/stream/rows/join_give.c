/* The output of a join: the left items in hand with their matches, then the lone right ones. */
#include "stream/rows/join_state.h"
#include "stream/run/run.h"
#include "value/anchors.h"
#include "value/row_copy.h"

/* An absent cell would leave a gap where, in a Lua table, a later column could take its name. */
bool join_batch_is_whole(const Join *join, const Batch *batch) {
  return join->only_shape != NULL && batch->shape != NULL && !batch_has_absent_cell(batch);
}

/* The left item in hand as a side. Its tables stay Lua's, until the next is read. */
static bool read_left(Join *join, lua_State *L, Value *left, Problem *problem) {
  Holding *holding = &join->holding;
  anchors_sweep(L, &holding->stage.holder);
  Reading reading = {&holding->scratch,
                     problem,
                     STAGE_SLOTS,
                     .shallow = true,
                     .holder = &holding->stage.holder,
                     .memo = &holding->memo};
  return value_read(L, STAGE_ITEM, &reading, left) &&
         join_as_side(left, &holding->scratch, problem);
}

/* The left columns, for right rows that have no match */

/* An item that is no row has no columns, and is refused only if it has to be merged. */
bool join_note_first_left(Join *join, lua_State *L) {
  Problem problem = {0};
  Value item;
  if (!read_left(join, L, &item, &problem))
    return problem.code != PROBLEM_MEMORY;
  join->first_left = shape_new(&join->fixed, item.as.record->shape);
  return join->first_left != NULL;
}

bool join_plan_merge(Join *join, const Shape *left, const Shape *right, Problem *problem) {
  if (last_merge_fits(&join->last, left, right))
    return true;
  join->owes_left_columns = left != NULL && how_keeps_lone_right(join->how);
  return last_merge_plan(&join->last, &join->rule, left, right, problem);
}

/* Only once a plan gives a row: a batch has one although none of its rows may match. */
static bool note_left_columns(Join *join) {
  if (!join->owes_left_columns)
    return true;
  join->owes_left_columns = false;
  return column_union_add(&join->columns[SIDE_LEFT], join->last.shapes[SIDE_LEFT]);
}

bool join_note_merged(Join *join, const Shape *left) {
  Problem unused;
  return join_plan_merge(join, left, join->only_shape, &unused) && note_left_columns(join);
}

/* Where no row was merged, the first tells the columns, unless they clash with right ones. */
static bool know_left_columns(Join *join) {
  join->knows_left_columns = true;
  if (!column_union_shape(&join->columns[SIDE_LEFT], &join->rule.known[SIDE_LEFT]))
    return false;
  if (join->rule.known[SIDE_LEFT] != NULL || join->first_left == NULL)
    return true;
  MergeRule trial = join->rule;
  trial.known[SIDE_LEFT] = join->first_left;
  trial.suffix = (Text){0};
  const Shape *right = NULL;
  Merge merge;
  Problem problem;
  if (!column_union_shape(&join->columns[SIDE_RIGHT], &right))
    return false;
  if (!merge_plan(&merge, &trial, NULL, right, &join->holding.scratch, &problem))
    return problem.code != PROBLEM_MEMORY;
  join->rule.known[SIDE_LEFT] = join->first_left;
  return true;
}

/* Batches */

void join_note_pairs(Join *join) {
  const Matching *matching = &join->matching;
  join->holding.stage.counts.dropped += matching->dropped;
  for (uint32_t i = 0; how_keeps_lone_right(join->how) && i < matching->pairs.count; i++) {
    if (matching->rows[i] != JOIN_NONE)
      join->table.matched.bytes[matching->rows[i]] = true;
  }
}

bool join_make_batch(const Join *join, const Pairs *pairs, const Merge *merge, Arena *arena,
                     Batch *batch) {
  if (!how_only_filters(join->how))
    return pairs_to_batch(pairs, merge, &join->holding.packer, join->only_shape, arena, batch);
  *batch = pairs->left;
  batch->selection = (Selection){pairs->lanes, pairs->count};
  batch->key_count = 0;
  return true;
}

Move join_give_pairs(Join *join, lua_State *L) {
  Stage *stage = &join->holding.stage;
  const Pairs *pairs = &join->matching.pairs;
  Batch batch;
  matching_advance(&join->matching, &join->table, join->how, BATCH_LANES);
  join_note_pairs(join);
  holding_reset_scratch(&join->holding);
  if ((pairs->count > 0 && !note_left_columns(join)) ||
      !join_make_batch(join, pairs, &join->last.merge, &join->holding.scratch, &batch))
    return stage_fail_no_memory(stage, L);
  return stage_give_lanes(stage, L, &batch, batch.selection);
}

/* Items */

static Move give_combined(Stage *stage, lua_State *L) {
  if (!lua_isnil(L, -1))
    return stage_give_item(stage, L);
  lua_pushliteral(L, "combine returned nil, which is not an item");
  return stage_reject(stage, L);
}

static Move give_merged(Join *join, lua_State *L, Value right) {
  Stage *stage = &join->holding.stage;
  Problem problem;
  Value left = value_nil();
  if ((!lua_isnil(L, STAGE_ITEM) && !read_left(join, L, &left, &problem)) ||
      !join_plan_merge(join, left.type == VALUE_NIL ? NULL : left.as.record->shape,
                       right.type == VALUE_NIL ? NULL : right.as.record->shape, &problem))
    return stage_fail_with(stage, L, &problem);
  const Record *merged =
      merge_records(&join->last.merge, left.as.record, right.as.record, &join->holding.scratch);
  if (merged == NULL || !note_left_columns(join))
    return stage_fail_no_memory(stage, L);
  value_push(L, value_record(merged), STAGE_SLOTS);
  return stage_give_item(stage, L);
}

Move join_give_one(Join *join, lua_State *L, const char *right) {
  Holding *holding = &join->holding;
  Stage *stage = &holding->stage;
  Value item = value_nil();
  if (lua_isnil(L, STAGE_ITEM) && !join->knows_left_columns && !know_left_columns(join))
    return stage_fail_no_memory(stage, L);
  holding_reset_scratch(holding);
  if (right != NULL && !packer_unpack_item(&holding->packer, right, &holding->scratch, &item))
    return stage_fail_no_memory(stage, L);
  if (!join->combines)
    return give_merged(join, L, item);
  stage_push_field(stage, L, "call");
  lua_pushvalue(L, STAGE_ITEM);
  value_push(L, item, STAGE_SLOTS);
  return stage_call(stage, 2, 1, give_combined, stage_reject);
}

Move join_give_next_match(Join *join, lua_State *L) {
  Matching *matching = &join->matching;
  matching_advance(matching, &join->table, join->how, 1);
  join_note_pairs(join);
  if (matching->pairs.count == 0)
    return MOVE_PULL;
  Run *run = join->holding.stage.run;
  run->file = matching->pairs.left.origin.file;
  run->line = batch_line(&matching->pairs.left, matching->pairs.lanes[0]);
  stage_push(&join->holding.stage, L, SLOT_LEFT);
  if (!matching_is_done(matching))
    row_copy(L, -1);
  lua_replace(L, STAGE_ITEM);
  lua_settop(L, STAGE_ITEM);
  return join_give_one(join, L, matching->pairs.rights[0]);
}

Move join_give_unmatched(Join *join, lua_State *L) {
  while (join->unmatched < join_table_count(&join->table)) {
    uint32_t row = join->unmatched++;
    if (!join->table.matched.bytes[row])
      return join_give_one(join, L, join_table_item_start(&join->table, row));
  }
  return MOVE_PULL;
}
