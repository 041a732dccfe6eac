#include "batch/field.h"

#include "batch/path.h"

/* For a batch whose one column holds the items. */
typedef struct ItemBinding {
  Binding binding;
  Value key;
  const Value *items;
  Value *cells;
  Arena *arena;
} ItemBinding;

static LaneFate read_from_item(Binding *binding, Lane lane) {
  const ItemBinding *field = (ItemBinding *)binding;
  Value item = field->items[lane];
  /* A complete shape may require the field or mark it untyped, lane by lane. */
  if (!value_is_table(item) || (item.type == VALUE_RECORD && item.as.record->shape->complete))
    return LANE_EXITED;
  field->cells[lane] = value_select(item, field->key);
  return LANE_KEPT;
}

static bool read_from_items(Binding *binding, Selection *lanes, Exits *exits) {
  return binding_run_by_lane(binding, lanes, exits, ((ItemBinding *)binding)->arena);
}

static Binding *bind_to_items(const FieldKernel *field, Batch *batch, Arena *arena) {
  ItemBinding *bound = ARENA_NEW(arena, ItemBinding, 1);
  Value *cells = ARENA_NEW(arena, Value, batch->size);
  if (bound == NULL || cells == NULL || !batch_add_key(batch, (Key){.cells = cells}, arena))
    return NULL;
  *bound = (ItemBinding){
      {read_from_items, read_from_item}, field->key, column_cells(batch->columns[0]), cells, arena};
  return &bound->binding;
}

/* For a dotted name that may reach into the tables of a row. */
typedef struct PathBinding {
  Binding binding;
  Value key;
  Batch input;
  Value *cells;
  Arena *arena;
} PathBinding;

static LaneFate follow_path(Binding *binding, Lane lane) {
  const PathBinding *path = (PathBinding *)binding;
  path->cells[lane] = batch_select(&path->input, lane, path->key);
  return LANE_KEPT;
}

static bool follow_paths(Binding *binding, Selection *lanes, Exits *exits) {
  return binding_run_by_lane(binding, lanes, exits, ((PathBinding *)binding)->arena);
}

static Binding *bind_path(const FieldKernel *field, Batch *batch, bool untyped, Arena *arena) {
  PathBinding *bound = ARENA_NEW(arena, PathBinding, 1);
  Value *cells = ARENA_NEW(arena, Value, batch->size);
  if (bound == NULL || cells == NULL || !batch_add_key(batch, (Key){cells, untyped}, arena))
    return NULL;
  *bound = (PathBinding){{follow_paths, follow_path}, field->key, *batch, cells, arena};
  return &bound->binding;
}

static Binding *bind_field(const Kernel *kernel, Batch *batch, Arena *arena) {
  static const Value absent[BATCH_LANES];
  const FieldKernel *field = (const FieldKernel *)kernel;
  if (batch->shape == NULL)
    return bind_to_items(field, batch, arena);
  int number = shape_find(batch->shape, field->key);
  Key key = {.cells = absent};
  if (number >= 0)
    key = (Key){column_cells(batch->columns[number]), batch->shape->fields[number].untyped};
  if (shape_may_nest(batch->shape, field->key))
    return bind_path(field, batch, key.untyped, arena);
  if (!batch_add_key(batch, key, arena))
    return NULL;
  return number < 0 && field->required && batch->shape->complete ? binding_that_exits()
                                                                 : binding_that_keeps();
}

FieldKernel field_kernel(Value key, bool required) {
  return (FieldKernel){{bind_field}, key, required};
}
