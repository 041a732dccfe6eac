#include "batch/rows.h"

static const Record *array_as_row(Value array, Arena *arena) {
  Field *fields = ARENA_NEW(arena, Field, array.length);
  for (uint32_t i = 0; fields != NULL && i < array.length; i++)
    fields[i] = (Field){.key = value_integer((int64_t)i + 1)};
  Shape draft = {SHAPE_ARRAY, false, array.length, array.length, .fields = fields};
  const Shape *shape = fields == NULL ? NULL : shape_new(arena, &draft);
  Record *row = shape == NULL ? NULL : record_new(arena, shape);
  for (uint32_t i = 0; row != NULL && i < array.length; i++)
    row->cells[i] = array.as.items[i];
  return row;
}

bool value_as_row(Value item, const Record **row, Arena *arena, Problem *problem) {
  if (!value_is_table(item)) {
    problem_set(problem, PROBLEM_DATA, "%s has no columns", value_describe_type(item));
    return false;
  }
  *row = item.type == VALUE_RECORD ? item.as.record : array_as_row(item, arena);
  return *row != NULL || problem_no_memory(problem);
}

uint32_t batch_count_like_records(const Batch *batch) {
  const Value *items = column_cells(batch->columns[0]);
  const Lane *lanes = batch->selection.lanes;
  uint32_t count = 0;
  while (count < batch->selection.count && items[lanes[count]].type == VALUE_RECORD &&
         shape_equal(items[lanes[count]].as.record->shape, items[lanes[0]].as.record->shape))
    count++;
  return count;
}

static bool split(Batch *batch, const Value *items, Arena *arena) {
  const Selection lanes = batch->selection;
  const Shape *shape = items[lanes.lanes[0]].as.record->shape;
  Batch made;
  if (!batch_new(&made, arena, shape, lanes.lanes[lanes.count - 1] + 1U))
    return false;
  for (uint32_t field = 0; field < shape->count; field++) {
    Value *cells = made.columns[field]->cells;
    for (uint32_t i = 0; i < lanes.count; i++)
      cells[lanes.lanes[i]] = items[lanes.lanes[i]].as.record->cells[field];
  }
  batch->shape = shape;
  batch->columns = made.columns;
  batch->size = made.size;
  return true;
}

bool batch_split_records(Batch *batch, Arena *arena) {
  return split(batch, column_cells(batch->columns[0]), arena);
}

bool batch_keep_leading_rows(Batch *batch, Arena *arena, Problem *problem) {
  if (batch->shape != NULL)
    return true;
  uint32_t count = batch_count_like_records(batch);
  batch->selection.count = count > 0 ? count : 1;
  if (count > 0)
    return batch_split_records(batch, arena) || problem_no_memory(problem);
  Lane lane = batch->selection.lanes[0];
  Value items[BATCH_LANES];
  const Record *row = NULL;
  if (!value_as_row(batch_glance(batch, lane), &row, arena, problem))
    return false;
  items[lane] = value_record(row);
  return split(batch, items, arena) || problem_no_memory(problem);
}

typedef struct Repeats {
  Column *const *columns;
  const Lane *lanes;
  uint32_t count;
} Repeats;

static void copy_lanes(Column *column) {
  const Repeats *repeats = column->source;
  const Value *cells = column_cells(repeats->columns[column->number]);
  for (uint32_t i = 0; i < repeats->count; i++)
    column->cells[i] = cells[repeats->lanes[i]];
}

bool batch_repeat_lanes(Batch *batch, const Lane *lanes, uint32_t count, Arena *arena) {
  const Batch old = *batch;
  Repeats *repeats = ARENA_NEW(arena, Repeats, 1);
  uint32_t *lines = ARENA_NEW(arena, uint32_t, count);
  if (repeats == NULL || lines == NULL || !batch_new(batch, arena, old.shape, count))
    return false;
  *repeats = (Repeats){old.columns, lanes, count};
  for (uint32_t i = 0; i < old.shape->count; i++)
    *batch->columns[i] = (Column){batch->columns[i]->cells, copy_lanes, repeats, i,
                                  .is_full = old.columns[i]->is_full};
  for (uint32_t i = 0; old.origin.lines != NULL && i < count; i++)
    lines[i] = old.origin.lines[lanes[i]];
  batch->origin = old.origin;
  batch->origin.lines = old.origin.lines != NULL ? lines : NULL;
  return true;
}
