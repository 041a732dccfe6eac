#include "batch/batch.h"

#define LANES_4(n) (n), (n) + 1, (n) + 2, (n) + 3
#define LANES_16(n) LANES_4(n), LANES_4((n) + 4), LANES_4((n) + 8), LANES_4((n) + 12)
#define LANES_64(n) LANES_16(n), LANES_16((n) + 16), LANES_16((n) + 32), LANES_16((n) + 48)
#define LANES_256(n) LANES_64(n), LANES_64((n) + 64), LANES_64((n) + 128), LANES_64((n) + 192)

Selection selection_all(uint32_t count) {
  static const Lane every_lane[] = {LANES_256(0), LANES_256(256), LANES_256(512), LANES_256(768)};
  _Static_assert(sizeof every_lane == BATCH_LANES * sizeof(Lane), "one entry a lane");
  return (Selection){every_lane, count};
}

uint32_t selection_count_below(Selection selection, uint32_t limit) {
  uint32_t low = 0, high = selection.count;
  while (low < high) {
    uint32_t middle = (low + high) / 2;
    if (selection.lanes[middle] < limit)
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

uint32_t key_count_leading_yes(Key key, Selection selection) {
  uint32_t count = 0;
  while (count < selection.count && value_says_yes(key.cells[selection.lanes[count]]))
    count++;
  return count;
}

Column *column_new(Arena *arena, uint32_t size) {
  Column *column = arena_alloc(arena, sizeof *column + size * sizeof(Value));
  if (column != NULL)
    *column = (Column){.cells = (Value *)(column + 1)};
  return column;
}

bool batch_new(Batch *batch, Arena *arena, const Shape *shape, uint32_t size) {
  *batch = (Batch){.shape = shape, .size = size, .selection = selection_all(size)};
  Column **columns = ARENA_NEW(arena, Column *, batch_width(batch));
  if (columns == NULL)
    return false;
  for (uint32_t i = 0; i < batch_width(batch); i++) {
    columns[i] = column_new(arena, size);
    if (columns[i] == NULL)
      return false;
  }
  batch->columns = columns;
  return true;
}

Column **batch_new_keys(Batch *batch, Arena *arena, uint32_t key_count, uint32_t size) {
  Column **columns = ARENA_NEW(arena, Column *, key_count);
  Key *keys = ARENA_NEW(arena, Key, key_count);
  *batch =
      (Batch){.size = size, .selection = selection_all(size), .keys = keys, .key_count = key_count};
  if (columns == NULL || keys == NULL)
    return NULL;
  for (uint32_t i = 0; i < key_count; i++) {
    columns[i] = column_new(arena, size);
    if (columns[i] == NULL)
      return NULL;
    keys[i] = (Key){.cells = columns[i]->cells};
  }
  return columns;
}

static bool decodes_by_lane(const Column *column) {
  return column->decode != NULL && column->wanted.lanes != NULL;
}

/* Other views may still need every lane, so the columns are copied. They share their cells. */
bool batch_want_selected(Batch *batch, Arena *arena) {
  Column **columns = NULL;
  for (uint32_t i = 0; i < batch_width(batch); i++) {
    if (!decodes_by_lane(batch->columns[i]))
      continue;
    Column narrower = *batch->columns[i];
    narrower.wanted = batch->selection;
    if (columns == NULL)
      columns = (Column **)arena_copy(arena, (const void *)batch->columns,
                                      batch_width(batch) * sizeof(Column *));
    if (columns == NULL || (columns[i] = arena_copy(arena, &narrower, sizeof narrower)) == NULL)
      return false;
    batch->columns = columns;
  }
  return true;
}

void batch_decode_wanted(const Batch *batch) {
  for (uint32_t i = 0; i < batch_width(batch); i++) {
    if (decodes_by_lane(batch->columns[i]))
      column_cells(batch->columns[i]);
  }
}

bool batch_item(const Batch *batch, Lane lane, Arena *arena, Value *item) {
  if (batch->shape == NULL) {
    *item = column_cells(batch->columns[0])[lane];
    return true;
  }
  Record *record = record_new(arena, batch->shape);
  if (record == NULL)
    return false;
  for (uint32_t i = 0; i < batch->shape->count; i++)
    record->cells[i] = column_cells(batch->columns[i])[lane];
  *item = value_record(record);
  return true;
}

const Value *batch_items(const Batch *batch, Arena *arena) {
  if (batch->shape == NULL)
    return column_cells(batch->columns[0]);
  Value *items = ARENA_NEW(arena, Value, batch->size);
  for (uint32_t i = 0; items != NULL && i < batch->selection.count; i++) {
    Lane lane = batch->selection.lanes[i];
    if (!batch_item(batch, lane, arena, &items[lane]))
      return NULL;
  }
  return items;
}

bool batch_has_absent_cell(const Batch *batch) {
  for (uint32_t number = 0; number < batch_width(batch); number++) {
    const Value *cells =
        batch->columns[number]->is_full ? NULL : column_cells(batch->columns[number]);
    for (uint32_t i = 0; cells != NULL && i < batch->selection.count; i++) {
      if (cells[batch->selection.lanes[i]].type == VALUE_NIL)
        return true;
    }
  }
  return false;
}
