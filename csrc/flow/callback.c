#include "flow/callback.h"

/* What runs leave in the arena is freed by binding anew. */
enum { MOST_GARBAGE = 1 << 15 };

static bool is_bound_to(const Callback *callback, const Shape *shape) {
  const Shape *bound = callback->input.shape;
  return callback->binding != NULL &&
         callback->arena.held - callback->arena.room <= callback->most_bytes &&
         (shape == NULL || bound == NULL ? shape == bound : shape_equal(shape, bound));
}

static bool bind(Callback *callback, const Shape *shape) {
  Arena *arena = &callback->arena;
  callback->binding = NULL;
  arena_reset(arena);
  const Shape *copy = shape == NULL ? NULL : shape_new(arena, shape);
  if ((shape != NULL && copy == NULL) || !batch_new(&callback->input, arena, copy, 1))
    return false;
  callback->output = callback->input;
  callback->binding = callback->kernel->bind(callback->kernel, &callback->output, arena);
  callback->most_bytes = arena->held - arena->room + MOST_GARBAGE;
  return callback->binding != NULL;
}

bool callback_run(Callback *callback, Value item, Value *result) {
  const Shape *shape = callback_shape(item);
  if (!is_bound_to(callback, shape) && !bind(callback, shape))
    return false;
  const Value *cells = shape == NULL ? &item : item.as.record->cells;
  for (uint32_t i = 0; i < batch_width(&callback->input); i++)
    callback->input.columns[i]->cells[0] = cells[i];
  LaneFate fate = binding_run_lane(callback->binding, 0);
  if (fate == LANE_EXITED)
    return false;
  if (callback->role == ROLE_FILTER)
    *result = value_boolean(fate == LANE_KEPT);
  else if (callback->role == ROLE_KEY)
    *result = callback->output.keys[0].cells[0];
  else if (fate == LANE_DROPPED)
    *result = value_nil();
  else
    return batch_item(&callback->output, 0, &callback->arena, result);
  return true;
}

typedef struct Rows {
  const Item *items;
  uint32_t count;
} Rows;

static void gather_column(Column *column) {
  const Rows *rows = column->source;
  for (uint32_t i = 0; i < rows->count; i++) {
    Value item = rows->items[i].value;
    column->cells[i] = item.type == VALUE_RECORD ? item.as.record->cells[column->number] : item;
  }
}

bool callback_run_many(const Callback *callback, const Item *items, uint32_t count, Arena *arena,
                       Batch *output, Exits *exits) {
  const Rows *rows = arena_copy(arena, &(Rows){items, count}, sizeof *rows);
  if (rows == NULL || !batch_new(output, arena, callback_shape(items[0].value), count))
    return false;
  for (uint32_t i = 0; i < batch_width(output); i++) {
    Column *column = output->columns[i];
    *column = (Column){column->cells, gather_column, rows, .number = i};
  }
  exits->count = 0;
  exits->is_hurried = exits->took_long = false;
  return kernel_run(callback->kernel, output, exits, arena);
}
