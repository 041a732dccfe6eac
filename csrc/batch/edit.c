#include "batch/edit.h"

bool edit_plan(Edit *edit, const Shape *shape, const Value *keys, uint32_t count, Arena *arena) {
  const Shape *to = shape_extend(arena, shape, keys, count);
  int *sources = to == NULL ? NULL : ARENA_NEW(arena, int, to->count);
  if (sources == NULL)
    return false;
  for (uint32_t i = 0; i < to->count; i++)
    sources[i] = i < shape->declared ? (int)i : shape_find_exact(shape, to->fields[i].key);
  for (uint32_t i = 0; i < count; i++)
    sources[shape_find(to, keys[i])] = ~(int)i;
  *edit = (Edit){shape, to, sources};
  return true;
}

bool edit_batch(Batch *batch, const Value *keys, Column *const *stored, uint32_t count,
                Arena *arena) {
  Edit edit;
  Column **columns = edit_plan(&edit, batch->shape, keys, count, arena)
                         ? ARENA_NEW(arena, Column *, edit.to->count)
                         : NULL;
  if (columns == NULL)
    return false;
  for (uint32_t i = 0; i < edit.to->count; i++)
    columns[i] = edit.sources[i] >= 0 ? batch->columns[edit.sources[i]] : stored[~edit.sources[i]];
  batch->shape = edit.to;
  batch->columns = columns;
  return true;
}
