/* Reading the right side of a join into its table. */
#include "stream/rows/join_state.h"
#include "value/row.h"

static Move add_right(Join *join, lua_State *L, const Batch *batch, const Value *items) {
  join->stage.counts.input -= batch->selection.count;
  if (!join_table_add(&join->table, batch, join_only_filters(join) ? NULL : items))
    return stage_fail_no_memory(&join->stage, L);
  return join_table_size(&join->table) + join->lua_bytes > join->memory
             ? holding_fail(&join->stage, L, "the right side")
             : MOVE_PULL;
}

Move join_take_right_batch(Join *join, lua_State *L, const Batch *batch) {
  const Value *items = join_only_filters(join) ? NULL : batch_items(batch, &join->scratch);
  Value *sides = ARENA_NEW(&join->scratch, Value, batch->size);
  if (sides == NULL || (items == NULL && !join_only_filters(join)))
    return stage_fail_no_memory(&join->stage, L);
  for (uint32_t i = 0; items != NULL && i < batch->selection.count; i++) {
    Problem problem;
    Lane lane = batch->selection.lanes[i];
    sides[lane] = items[lane];
    if (!join->combines && !join_as_side(&sides[lane], &join->scratch, &problem)) {
      stage_unpack(&join->stage, L, batch, lane);
      return stage_fail_with(&join->stage, L, &problem);
    }
  }
  return add_right(join, L, batch, sides);
}

/* A row that weir read is held by content; a table of the user's only if it is to be merged. */
static bool read_right_item(Join *join, lua_State *L, Value *item, Problem *problem) {
  bool is_row = row_shape(L, STAGE_ITEM) != NULL;
  Reading reading = {&join->scratch, problem, holding_push_table(&join->stage, L, SLOT_KEPT),
                     !is_row, is_row};
  *item = value_read_scalar(L, STAGE_ITEM);
  if (is_row || !join->combines)
    return value_read(L, STAGE_ITEM, &reading, item) &&
           (join->combines || join_as_side(item, &join->scratch, problem));
  if (item->type == VALUE_OPAQUE) {
    join->lua_bytes += holding_estimate(L, STAGE_ITEM);
    lua_pushvalue(L, STAGE_ITEM);
    lua_rawsetp(L, reading.anchors, item->as.address);
  }
  return true;
}

static void anchor_weakly(Join *join, lua_State *L) {
  int kept = holding_push_table(&join->stage, L, SLOT_KEPT);
  lua_newtable(L);
  for (lua_pushnil(L); lua_next(L, kept); join->has_objects = true)
    lua_rawsetp(L, kept + 1, lua_touserdata(L, -2));
  lua_createtable(L, 0, 1);
  lua_pushliteral(L, "v");
  lua_setfield(L, -2, "__mode");
  lua_setmetatable(L, -2);
  stage_keep(&join->stage, L, SLOT_ANCHORS);
}

Move join_end_right_side(Join *join, lua_State *L) {
  const ShapeSet *shapes = &join->table.shapes;
  bool added = true;
  for (uint32_t i = 0; added && join_keeps_lone(join, SIDE_LEFT) && i < shape_set_count(shapes);
       i++)
    added = column_union_add(&join->columns[SIDE_RIGHT], shape_set_get(shapes, i));
  if (!added || !column_union_shape(&join->columns[SIDE_RIGHT], &join->rule.known[SIDE_RIGHT]))
    return stage_fail_no_memory(&join->stage, L);
  anchor_weakly(join, L);
  join->is_loaded = true;
  join->stage.input = join->left;
  return MOVE_PULL;
}

Move join_take_right_item(Join *join, lua_State *L, const Batch *keys) {
  Problem problem;
  Value item = value_nil();
  return join_only_filters(join) || read_right_item(join, L, &item, &problem)
             ? add_right(join, L, keys, &item)
             : stage_fail_with(&join->stage, L, &problem);
}
