#include "batch/field.h"

static bool read_from_items(const FieldKernel *field, Batch *batch, Exits *exits, Arena *arena) {
  const Value *items = column_cells(batch->columns[0]);
  Value *cells = ARENA_NEW(arena, Value, batch->size);
  Lane *kept = ARENA_NEW(arena, Lane, batch->selection.count);
  if (cells == NULL || kept == NULL)
    return false;
  uint32_t count = 0;
  for (uint32_t i = 0; i < batch->selection.count; i++) {
    Lane lane = batch->selection.lanes[i];
    Value item = items[lane];
    /* A complete shape may require the field or mark it untyped, lane by lane. */
    if (value_is_table(item) && !(item.type == VALUE_RECORD && item.as.record->shape->complete)) {
      cells[lane] = value_get(item, field->key);
      kept[count++] = lane;
    } else {
      exits_add(exits, lane);
    }
  }
  batch->selection = (Selection){kept, count};
  return batch_add_key(batch, (Key){.cells = cells}, arena);
}

static bool read_field(const Kernel *kernel, Batch *batch, Exits *exits, Arena *arena) {
  static const Value absent[BATCH_LANES];
  const FieldKernel *field = (const FieldKernel *)kernel;
  if (batch->shape == NULL)
    return read_from_items(field, batch, exits, arena);
  int number = shape_find(batch->shape, field->key);
  if (number >= 0) {
    Key key = {column_cells(batch->columns[number]), batch->shape->fields[number].untyped};
    return batch_add_key(batch, key, arena);
  }
  if (field->required && batch->shape->complete)
    exits_add_all(exits, batch);
  return batch_add_key(batch, (Key){.cells = absent}, arena);
}

FieldKernel field_kernel(Value key, bool required) {
  return (FieldKernel){{read_field}, key, required};
}
