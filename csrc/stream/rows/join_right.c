/* Reading the right side of a join into its table. */
#include "stream/rows/join_state.h"
#include "value/anchors.h"
#include "value/row.h"

static bool is_users(Value value) {
  return value.type == VALUE_ARRAY
             ? !value.marked
             : value.type == VALUE_RECORD && value.as.record->shape->kind == SHAPE_PLAIN;
}

/* The same, at any depth. */
static bool has_users_table(Value value) {
  if (!value_is_table(value) || is_users(value))
    return value_is_table(value);
  bool is_array = value.type == VALUE_ARRAY;
  for (uint32_t i = 0; i < (is_array ? value.length : value.as.record->shape->count); i++) {
    if (has_users_table(is_array ? value.as.items[i] : value.as.record->cells[i]))
      return true;
  }
  return false;
}

bool join_lane_is_shared(const Join *join, const Batch *batch, Lane lane) {
  Value item = batch_glance(batch, lane);
  const Shape *shape = batch->shape;
  if (shape == NULL && item.type != VALUE_RECORD)
    return item.type == VALUE_ARRAY;
  bool is_plain = (shape != NULL ? shape : item.as.record->shape)->kind == SHAPE_PLAIN;
  if (is_plain ? join->combines : !join->is_loaded)
    return is_plain;
  for (uint32_t i = 0; i < (shape != NULL ? shape : item.as.record->shape)->count; i++) {
    Value cell = shape != NULL ? column_cells(batch->columns[i])[lane] : item.as.record->cells[i];
    if (is_plain ? value_is_table(cell) : has_users_table(cell))
      return true;
  }
  return false;
}

/* A row that weir read is held by content; a table of the user's only if it is to be merged. */
static bool read_right_item(Join *join, lua_State *L, Value *item, Problem *problem) {
  Holder *holder = &join->stage.holder;
  bool is_row = row_shape(L, STAGE_ITEM) != NULL;
  Reading reading = {&join->scratch, problem, STAGE_SLOTS, !is_row, is_row, holder, &join->memo};
  *item = value_read_scalar(L, STAGE_ITEM);
  if (item->type == VALUE_OPAQUE && !is_row && join->combines)
    item->length = anchors_add(L, holder, STAGE_ITEM);
  else if (!value_read(L, STAGE_ITEM, &reading, item))
    return false;
  holder_keep(holder, *item);
  return true;
}

static bool read_right_lane(Join *join, lua_State *L, const Batch *batch, Lane lane, Value *item,
                            Problem *problem) {
  bool is_read = false;
  if (batch->original != 0 || join_lane_is_shared(join, batch, lane)) {
    stage_unpack_item(&join->stage, L, batch, lane);
    is_read = read_right_item(join, L, item, problem);
  } else {
    is_read = batch_item(batch, lane, &join->scratch, item) || problem_no_memory(problem);
  }
  return is_read && (join->combines || join_as_side(item, &join->scratch, problem));
}

Move join_take_right_batch(Join *join, lua_State *L, const Batch *batch) {
  Stage *stage = &join->stage;
  Value *items = ARENA_NEW(&join->scratch, Value, batch->size);
  if (items == NULL)
    return stage_fail_no_memory(stage, L);
  for (uint32_t i = 0; !join_only_filters(join) && i < batch->selection.count; i++) {
    Problem problem;
    Lane lane = batch->selection.lanes[i];
    if (!read_right_lane(join, L, batch, lane, &items[lane], &problem)) {
      stage_unpack_item(stage, L, batch, lane);
      return stage_fail_with(stage, L, &problem);
    }
  }
  stage->counts.input -= batch->selection.count;
  if (!join_table_add(&join->table, batch, join_only_filters(join) ? NULL : items))
    return stage_fail_no_memory(stage, L);
  return holding_is_over(stage, L, &join->budget, join_table_size(&join->table))
             ? holding_fail(stage, L, "the right side")
             : MOVE_PULL;
}

Move join_end_right_side(Join *join, lua_State *L) {
  const ShapeSet *shapes = &join->table.shapes;
  bool added = true;
  for (uint32_t i = 0; added && join_keeps_lone(join, SIDE_LEFT) && i < shape_set_count(shapes);
       i++)
    added = column_union_add(&join->columns[SIDE_RIGHT], shape_set_get(shapes, i));
  if (!added || !column_union_shape(&join->columns[SIDE_RIGHT], &join->rule.known[SIDE_RIGHT]))
    return stage_fail_no_memory(&join->stage, L);
  join->is_loaded = true;
  join->stage.input = join->left;
  return MOVE_PULL;
}
