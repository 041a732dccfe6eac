#include "relation/pairs.h"

static void gather(Column *column) {
  const Pairs *pairs = column->source;
  MergeSource source = pairs->merge->sources[column->number];
  if (source.side == SIDE_LEFT) {
    const Value *cells = column_cells(pairs->left.columns[source.field]);
    for (uint32_t i = 0; i < pairs->count; i++)
      column->cells[i] = cells[pairs->lanes[i]];
    return;
  }
  for (uint32_t i = 0; i < pairs->count; i++) {
    const Record *right = source.field < 0 ? NULL : pairs->rights[i];
    column->cells[i] = right == NULL ? value_null() : right->cells[source.field];
    if (column->cells[i].type == VALUE_TEXT)
      __builtin_prefetch(column->cells[i].as.bytes);
  }
}

bool pairs_to_batch(Pairs *pairs, Arena *arena, Batch *batch) {
  if (!batch_new(batch, arena, pairs->merge->shape, pairs->count))
    return false;
  for (uint32_t i = 0; i < batch->shape->count; i++)
    *batch->columns[i] = (Column){batch->columns[i]->cells, gather, pairs, i, true};
  batch->origin = pairs->left.origin;
  for (uint32_t i = 0; batch->origin.lines != NULL && i < pairs->count; i++)
    pairs->lines[i] = batch->origin.lines[pairs->lanes[i]];
  batch->origin.lines = batch->origin.lines != NULL ? pairs->lines : NULL;
  return true;
}
