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
  Holding *holding = &join->holding;
  Holder *holder = &holding->stage.holder;
  bool is_row = row_shape(L, STAGE_ITEM) != NULL;
  Reading reading = {&holding->scratch, problem, STAGE_SLOTS, !is_row, is_row, holder,
                     &holding->memo};
  *item = value_read_scalar(L, STAGE_ITEM);
  if (item->type == VALUE_OPAQUE && !is_row && join->combines)
    item->length = anchors_add(L, holder, STAGE_ITEM);
  else if (!value_read(L, STAGE_ITEM, &reading, item))
    return false;
  if (holding->may_spill)
    return holding_as_data(holding, L, item, problem);
  holder_keep(holder, *item);
  return true;
}

static bool note_shape(Join *join, const Shape *shape, Problem *problem) {
  enum { MOST_SHAPES = 64 };
  ColumnUnion *columns = &join->columns[SIDE_RIGHT];
  if (join->combines || shape_set_find(&join->shapes, shape) != SHAPE_SET_ABSENT)
    return true;
  if ((shape_set_count(&join->shapes) < MOST_SHAPES &&
       shape_set_add(&join->shapes, shape) == SHAPE_SET_ABSENT) ||
      (join->how != HOW_INNER && !column_union_add(columns, shape)))
    return problem_no_memory(problem);
  return holding_check_names(&join->holding, column_union_size(columns), problem);
}

static bool pack_right_lane(Join *join, lua_State *L, const Batch *batch, Lane lane, Text *packed,
                            Problem *problem) {
  Holding *holding = &join->holding;
  Value item;
  bool is_read = false;
  if (batch->original != 0 || join_lane_is_shared(join, batch, lane)) {
    stage_unpack_item(&holding->stage, L, batch, lane);
    is_read = read_right_item(join, L, &item, problem);
  } else {
    is_read = batch_item(batch, lane, &holding->scratch, &item) || problem_no_memory(problem);
  }
  return is_read && (join->combines || join_as_side(&item, &holding->scratch, problem)) &&
         (item.type != VALUE_RECORD || note_shape(join, item.as.record->shape, problem)) &&
         holding_pack_item(holding, item, packed, problem);
}

/* What any thread can do: the probes, and the items if they are rows of scalars. */
static bool prepare_lanes(const Join *join, const Batch *batch, Arena *arena, RightLanes *lanes) {
  KeyProbe *probes = ARENA_NEW(arena, KeyProbe, batch->selection.count);
  if (probes == NULL)
    return false;
  key_table_hash(&join->table.keys, batch->keys, batch->selection, probes);
  *lanes = (RightLanes){batch->keys, batch->selection, .probes = probes};
  if (!how_only_filters(join->how) && batch->shape != NULL &&
      !(join->combines && batch->shape->kind == SHAPE_PLAIN)) {
    Batch held = projection_apply(&join->holding.projection, batch, arena);
    lanes->items = pack_flat_rows(&held, arena);
  }
  return true;
}

static bool run_errand(const Errand *errand, const Batch *batch, Prepared *prepared, Arena *arena) {
  RightLanes *lanes = ARENA_NEW(arena, RightLanes, 1);
  prepared->findings = lanes;
  return lanes != NULL && prepare_lanes(errand->subject, batch, arena, lanes);
}

void join_name_right_errand(const Join *join, Errands *errands) {
  errands_add(errands, (Errand){.run = run_errand, .subject = join});
}

/* Returns how many lanes have their items. */
static uint32_t add_items(Join *join, lua_State *L, const Batch *batch, RightLanes *lanes,
                          Problem *problem) {
  Holding *holding = &join->holding;
  uint32_t count = batch->selection.count;
  if (lanes->items != NULL) {
    buffer_clear(&holding->prefix);
    packer_pack_prefix(&holding->packer, batch->shape, &holding->prefix);
    lanes->prefix = buffer_text(&holding->prefix);
    if (holding->prefix.failed)
      return problem_no_memory(problem);
    return note_shape(join, batch->shape, problem) ? count : 0;
  }
  Text *items = ARENA_NEW(&holding->scratch, Text, count);
  if (items == NULL)
    return problem_no_memory(problem);
  lanes->items = items;
  for (uint32_t i = 0; i < count; i++) {
    if (!pack_right_lane(join, L, batch, batch->selection.lanes[i], &items[i], problem))
      return i;
  }
  return count;
}

static uint32_t check_times(Join *join, const Batch *batch, uint32_t count, Problem *problem) {
  const Key *times = &batch->keys[join->table.keys.width];
  Selection lanes = {batch->selection.lanes, count};
  lanes.count = asof_index_check(&join->table.index, *times, lanes, problem);
  return ordering_check(&(Ordering){&join->time, 1}, times, lanes, problem);
}

Move join_take_right_batch(Join *join, lua_State *L, const Batch *batch) {
  Holding *holding = &join->holding;
  Stage *stage = &holding->stage;
  const Prepared *prepared = stage_prepared(stage, join);
  Problem problem;
  RightLanes lanes;
  if (prepared != NULL)
    lanes = *(const RightLanes *)prepared->findings;
  else if (!prepare_lanes(join, batch, &holding->scratch, &lanes))
    return stage_fail_no_memory(stage, L);
  uint32_t count = batch->selection.count;
  uint32_t done = how_only_filters(join->how) ? count : add_items(join, L, batch, &lanes, &problem);
  if (join->table.is_asof)
    done = check_times(join, batch, done, &problem);
  if (done < count) {
    stage_unpack_item(stage, L, batch, batch->selection.lanes[done]);
    return stage_fail_with(stage, L, &problem);
  }
  stage->counts.input -= count;
  key_types_note(join->types, batch->keys, batch->selection);
  if (holding->may_spill)
    return join_defer_right(join, L, batch, &lanes, &problem) ? holding_spill_on(holding, L)
                                                              : stage_fail_with(stage, L, &problem);
  if (!join_table_add(&join->table, &lanes))
    return stage_fail_no_memory(stage, L);
  size_t size = join_table_size(&join->table) + shape_set_size(&holding->packer.shapes);
  return holding_is_over(stage, L, &holding->budget, size)
             ? holding_spill(holding, L, "the right side", stage_again)
             : MOVE_PULL;
}

Move join_end_right_side(Join *join, lua_State *L) {
  Stage *stage = &join->holding.stage;
  const ShapeSet *shapes = &join->shapes;
  Problem problem;
  if (!ordering_finish(&(Ordering){&join->time, 1}, &problem))
    return stage_fail_with(stage, L, &problem);
  if (join->table.is_asof && !asof_index_sort(&join->table.index, join->table.keys.count))
    return stage_fail_no_memory(stage, L);
  if (how_pads_left(join->how) &&
      !column_union_shape(&join->columns[SIDE_RIGHT], &join->rule.known[SIDE_RIGHT]))
    return stage_fail_no_memory(stage, L);
  if (stage->holder.kept == 0 && shape_set_count(shapes) == 1)
    join->only_shape = shape_set_get(shapes, 0);
  join->is_loaded = true;
  if (!join->holding.may_spill && !how_keeps_lone_right(join->how))
    stage->journaling = JOURNAL_NONE; /* the left side leaves no trace */
  stage->input = join->left;
  return MOVE_PULL;
}
