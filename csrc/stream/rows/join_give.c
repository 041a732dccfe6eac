/* The output of a join: the left items in hand with their matches, then the lone right ones. */
#include "stream/rows/join_state.h"
#include "value/anchors.h"
#include "value/row_copy.h"

bool join_plan_merge(Join *join, const Shape *left, const Shape *right, Problem *problem) {
  if (last_merge_fits(&join->last, left, right))
    return true;
  join->owes_left_columns = left != NULL && join_keeps_lone(join, SIDE_RIGHT);
  return last_merge_plan(&join->last, &join->rule, left, right, problem);
}

/* Only once a plan gives a row: a batch has one although none of its rows may match. */
static bool note_left_columns(Join *join) {
  if (!join->owes_left_columns)
    return true;
  join->owes_left_columns = false;
  return column_union_add(&join->columns[SIDE_LEFT], join->last.shapes[SIDE_LEFT]);
}

bool join_read_left(Join *join, lua_State *L, Value *left, Problem *problem) {
  anchors_sweep(L, &join->stage.holder);
  Reading reading = {
      &join->scratch,     problem, STAGE_SLOTS, .shallow = true, .holder = &join->stage.holder,
      .memo = &join->memo};
  return value_read(L, STAGE_ITEM, &reading, left) && join_as_side(left, &join->scratch, problem);
}

/* The next match of the lane in hand, if it has any; the lane is done when no other follows. */
static const JoinRow *take_match(Join *join) {
  uint32_t *first = &join->firsts[join->done];
  JoinRow *row = *first == JOIN_NONE ? NULL : join_table_row(&join->table, *first);
  if (row != NULL) {
    if (join_keeps_lone(join, SIDE_RIGHT))
      row->matched = true;
    *first = row->next;
  }
  join->done += *first == JOIN_NONE;
  join->stage.counts.dropped += row == NULL && !join_keeps_lone(join, SIDE_LEFT);
  return row;
}

Move join_give_pairs(Join *join, lua_State *L) {
  Pairs *pairs = &join->pairs;
  bool pads = join_keeps_lone(join, SIDE_LEFT);
  pairs->merge = &join->last.merge;
  for (pairs->count = 0; pairs->count < BATCH_LANES && join->done < join->count;) {
    pairs->lanes[pairs->count] = pairs->left.selection.lanes[join->done];
    const JoinRow *row = take_match(join);
    pairs->rights[pairs->count] = row == NULL ? NULL : row->item.as.record;
    pairs->count += row != NULL || pads;
  }
  Batch batch;
  join_reset_scratch(join);
  if ((pairs->count > 0 && !note_left_columns(join)) ||
      !pairs_to_batch(pairs, &join->scratch, &batch))
    return stage_fail_no_memory(&join->stage, L);
  return stage_give_batch(&join->stage, &batch);
}

static Move give_combined(Stage *stage, lua_State *L) {
  if (!lua_isnil(L, -1))
    return stage_give_item(stage, L);
  lua_pushliteral(L, "combine returned nil, which is not an item");
  return stage_reject(stage, L);
}

/* The left item is in hand, or nil; so is `right`. */
static Move give_one(Join *join, lua_State *L, Value right) {
  Stage *stage = &join->stage;
  Problem problem;
  Value left = value_nil();
  if (join->combines) {
    stage_push_field(stage, L, "call");
    lua_pushvalue(L, STAGE_ITEM);
    value_push(L, right, STAGE_SLOTS);
    return stage_call(stage, 2, 1, give_combined, stage_reject);
  }
  join_reset_scratch(join);
  if (!lua_isnil(L, STAGE_ITEM) && !join_read_left(join, L, &left, &problem))
    return stage_fail_with(stage, L, &problem);
  if (!join_plan_merge(join, left.type == VALUE_NIL ? NULL : left.as.record->shape,
                       right.type == VALUE_NIL ? NULL : right.as.record->shape, &problem))
    return stage_fail_with(stage, L, &problem);
  const Record *merged =
      merge_records(&join->last.merge, left.as.record, right.as.record, &join->scratch);
  if (merged == NULL || !note_left_columns(join))
    return stage_fail_no_memory(stage, L);
  value_push(L, value_record(merged), STAGE_SLOTS);
  return stage_give_item(stage, L);
}

Move join_give_next_match(Join *join, lua_State *L) {
  const JoinRow *row = take_match(join);
  if (row == NULL && !join_keeps_lone(join, SIDE_LEFT))
    return MOVE_PULL;
  stage_push(&join->stage, L, SLOT_LEFT);
  if (join->done < join->count)
    row_copy(L, -1);
  lua_replace(L, STAGE_ITEM);
  lua_settop(L, STAGE_ITEM);
  return give_one(join, L, row == NULL ? value_nil() : row->item);
}

Move join_give_unmatched(Join *join, lua_State *L) {
  while (join->unmatched < join_table_count(&join->table)) {
    const JoinRow *row = join_table_row(&join->table, join->unmatched++);
    if (!row->matched)
      return give_one(join, L, row->item);
  }
  return MOVE_PULL;
}
