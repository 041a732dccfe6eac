#include "relation/reshape.h"

#include "batch/compare.h"
#include "batch/path.h"
#include "batch/rows.h"
#include "format/cell/cast.h"
#include "relation/flatten.h"
#include "relation/unflatten.h"

/* A field of the result. It begins with its Field, so that these sort as fields do. */
typedef struct Slot {
  Field field;
  int source; /* the field that it comes from, or -1 */
  const Value *type;
  bool may_nest; /* its name may reach into a table */
} Slot;

/* What becomes of the rows of one shape. */
typedef struct Plan {
  const Shape *from, *to;
  Slot *slots;
  bool is_for_one_row; /* it holds only because some fields of that row are absent */
  bool may_nest;       /* some slot does, or some name that is cast */
  const Nesting *nesting;
} Plan;

static bool find_positions(const Reshape *reshape, const Shape *shape, int *found,
                           Problem *problem) {
  for (uint32_t i = 0; i < reshape->count; i++)
    found[i] = (int)i;
  return shape_check_count(shape, reshape->count, problem);
}

static bool find_columns(const Reshape *reshape, const Shape *shape, int *found, Problem *problem) {
  if (reshape->names_positions && shape_has_only_positions(shape))
    return find_positions(reshape, shape, found, problem);
  const bool takes_paths =
      !reshape->is_flat && (reshape->kind == RESHAPE_SELECT || reshape->kind == RESHAPE_CAST);
  for (uint32_t i = 0; i < reshape->count; i++) {
    found[i] = shape_find(shape, reshape->columns[i]);
    if (found[i] < 0 && reshape->required && shape->complete &&
        !(takes_paths && shape_may_nest(shape, reshape->columns[i])))
      return shape_refuse_column(shape, reshape->columns[i], "", problem);
  }
  return true;
}

bool reshape_may_cast_nested(const Reshape *reshape, const Shape *shape) {
  for (uint32_t i = 0; reshape->kind == RESHAPE_CAST && i < reshape->count; i++) {
    if (shape_may_nest(shape, reshape->columns[i]))
      return true;
  }
  return false;
}

static void plan_select(const Reshape *reshape, const int *found, Plan *plan, Shape *draft) {
  const bool is_named = !(reshape->names_positions && shape_has_only_positions(plan->from));
  bool by_position = true;
  for (uint32_t i = 0; i < reshape->count; i++)
    by_position = by_position && reshape->columns[i].type == VALUE_INTEGER;
  for (uint32_t i = 0; i < reshape->count; i++) {
    Value key = by_position ? value_integer((int64_t)i + 1) : reshape->columns[i];
    bool untyped = found[i] >= 0 && plan->from->fields[found[i]].untyped;
    plan->slots[i] =
        (Slot){{key, untyped}, found[i], NULL, is_named && shape_may_nest(plan->from, key)};
    plan->may_nest |= plan->slots[i].may_nest;
  }
  *draft = (Shape){by_position ? SHAPE_ARRAY : SHAPE_ROW, true, reshape->count, reshape->count,
                   .fields = NULL};
}

static void edit_slots(const Reshape *reshape, const int *found, Plan *plan) {
  for (uint32_t i = 0; i < plan->from->count; i++)
    plan->slots[i] = (Slot){plan->from->fields[i], (int)i, .type = NULL};
  for (uint32_t i = 0; i < reshape->count; i++) {
    Slot *slot = found[i] < 0 ? NULL : &plan->slots[found[i]];
    if (slot != NULL && reshape->kind == RESHAPE_WITHOUT)
      slot->source = -1;
    else if (slot != NULL && reshape->kind == RESHAPE_RENAME)
      slot->field.key = reshape->targets[i];
    else if (slot != NULL)
      *slot = (Slot){{slot->field.key, false}, slot->source, .type = &reshape->targets[i]};
  }
}

/* Of two fields with one name, one that is absent from `row` gives way. */
static bool settle_clashes(const Reshape *reshape, const int *found, const Record *row, Plan *plan,
                           Problem *problem) {
  for (uint32_t i = 0; i < reshape->count; i++) {
    for (uint32_t other = 0; found[i] >= 0 && other < plan->from->count; other++) {
      Slot *a = &plan->slots[found[i]], *b = &plan->slots[other];
      if (a == b || a->source < 0 || b->source < 0 || !value_equal(a->field.key, b->field.key))
        continue;
      if (row == NULL ||
          (row->cells[found[i]].type != VALUE_NIL && row->cells[other].type != VALUE_NIL))
        return problem_set(problem, PROBLEM_USAGE, "there is a column %s already",
                           text_excerpt(value_as_text(a->field.key)).string);
      (row->cells[other].type == VALUE_NIL ? b : a)->source = -1;
      plan->is_for_one_row = true;
    }
  }
  return true;
}

/* Closes the gaps, and puts the added fields back in order. */
static void tidy_slots(const Reshape *reshape, Plan *plan, Shape *draft) {
  *draft = (Shape){.kind = plan->from->kind, .complete = plan->from->complete};
  if (draft->kind == SHAPE_ARRAY && reshape->kind == RESHAPE_RENAME)
    draft->kind = SHAPE_ROW;
  for (uint32_t i = 0; i < plan->from->count; i++) {
    Slot slot = plan->slots[i];
    if (slot.source < 0)
      continue;
    if (draft->kind == SHAPE_ARRAY && i < plan->from->declared)
      slot.field.key = value_integer((int64_t)draft->count + 1);
    draft->declared += i < plan->from->declared;
    plan->slots[draft->count++] = slot;
  }
  sort_by_leading_value(plan->slots + draft->declared, draft->count - draft->declared,
                        sizeof(Slot));
}

/* `row` is NULL for a plan that must hold for any row of the shape. */
static bool make_plan(const Reshape *reshape, const Shape *shape, const Record *row, Plan *plan,
                      Arena *arena, Problem *problem) {
  size_t most = (size_t)shape->count + reshape->count;
  *plan = (Plan){.from = shape, .slots = ARENA_NEW(arena, Slot, most)};
  int *found = ARENA_NEW(arena, int, reshape->count);
  Field *fields = ARENA_NEW(arena, Field, most);
  Shape draft;
  if (plan->slots == NULL || found == NULL || fields == NULL)
    return problem_no_memory(problem);
  if (!find_columns(reshape, shape, found, problem))
    return false;
  if (reshape->kind == RESHAPE_SELECT) {
    plan_select(reshape, found, plan, &draft);
  } else {
    edit_slots(reshape, found, plan);
    plan->may_nest = reshape_may_cast_nested(reshape, shape);
    if (reshape->kind == RESHAPE_RENAME && !settle_clashes(reshape, found, row, plan, problem))
      return false;
    tidy_slots(reshape, plan, &draft);
  }
  for (uint32_t i = 0; i < draft.count; i++)
    fields[i] = plan->slots[i].field;
  draft.fields = fields;
  plan->to = shape_new(arena, &draft);
  return plan->to != NULL || problem_no_memory(problem);
}

/* Items */

static bool parse_type(const Reshape *reshape, Value name, CellType *type, Problem *problem) {
  bool is_parsed = cell_type_parse(value_as_text(name), reshape->zone, type, problem);
  type->decimal = reshape->decimal;
  return is_parsed;
}

static void replace_null(Value nulls, Value *cell) {
  if (cell->type == VALUE_TEXT && cell_is_null(nulls, value_as_text(*cell)))
    *cell = value_null();
}

static bool cast_cell(const Reshape *reshape, Value type_name, Value *cell, Arena *arena,
                      Problem *problem) {
  CellType type;
  replace_null(reshape->nulls, cell);
  return parse_type(reshape, type_name, &type, problem) && cast_value(&type, cell, arena, problem);
}

/* For the names that are no field of the row itself. */
static bool cast_nested(const Reshape *reshape, Value *row, Arena *arena, Problem *problem) {
  for (uint32_t i = 0; i < reshape->count; i++) {
    Value name = reshape->columns[i], *cell = NULL;
    if (!key_is_path(name) || value_get(*row, name).type != VALUE_NIL)
      continue;
    if (!value_open_path(row, name, arena, &cell))
      return problem_no_memory(problem);
    if (cell != NULL && !cast_cell(reshape, reshape->targets[i], cell, arena, problem))
      return shape_blame_column(name, problem);
  }
  return true;
}

static bool follow_plan(const Reshape *reshape, const Plan *plan, const Record *row, Value *item,
                        Arena *arena, Problem *problem) {
  Record *made = record_new(arena, plan->to);
  if (made == NULL)
    return problem_no_memory(problem);
  for (uint32_t i = 0; i < plan->to->count; i++) {
    Slot slot = plan->slots[i];
    made->cells[i] = slot.source < 0 ? value_nil() : row->cells[slot.source];
    if (slot.may_nest)
      made->cells[i] = value_select(value_record(row), slot.field.key);
    if (slot.type != NULL && !cast_cell(reshape, *slot.type, &made->cells[i], arena, problem))
      return shape_blame_column(slot.field.key, problem);
  }
  *item = value_record(made);
  return true;
}

/* `*plan` is the last one made, to be used again if it fits. */
static bool reshape_next(const Reshape *reshape, Plan *plan, Value *item, Arena *arena,
                         Problem *problem) {
  const Record *row = NULL;
  if (!value_as_row(*item, &row, arena, problem))
    return false;
  if (reshape->kind == RESHAPE_UNFLATTEN)
    return unflatten_row(row, &plan->nesting, item, arena, problem);
  if (reshape->kind == RESHAPE_FLATTEN)
    return flatten_row(row, &plan->to, item, arena, problem);
  bool fits = plan->to != NULL && !plan->is_for_one_row && shape_equal(plan->from, row->shape);
  return (fits || make_plan(reshape, row->shape, row, plan, arena, problem)) &&
         follow_plan(reshape, plan, row, item, arena, problem) &&
         (reshape->kind != RESHAPE_CAST || !plan->may_nest ||
          cast_nested(reshape, item, arena, problem));
}

bool reshape_item(const Reshape *reshape, Value *item, Arena *arena, Problem *problem) {
  Plan plan = {0};
  return reshape_next(reshape, &plan, item, arena, problem);
}

/* Batches */

/* Makes a new record of each item. */
typedef struct ItemBinding {
  Binding binding;
  const Reshape *reshape;
  Batch input;
  Plan plan;
  Value *items;
  Arena *arena;
} ItemBinding;

/* Flat rows can be far larger than what they came from, so past a size they go one by one. */
static LaneFate reshape_lane(Binding *binding, Lane lane) {
  enum { MOST_BYTES = 64 << 20 };
  ItemBinding *bound = (ItemBinding *)binding;
  Value *item = &bound->items[lane];
  Problem problem;
  if (bound->reshape->kind == RESHAPE_FLATTEN && bound->arena->held > MOST_BYTES)
    return LANE_EXITED;
  return batch_item(&bound->input, lane, bound->arena, item) &&
                 reshape_next(bound->reshape, &bound->plan, item, bound->arena, &problem)
             ? LANE_KEPT
             : LANE_EXITED;
}

static bool reshape_lanes(Binding *binding, Selection *lanes, Exits *exits) {
  return binding_run_by_lane(binding, lanes, exits, ((ItemBinding *)binding)->arena);
}

static Binding *bind_to_items(const Reshape *reshape, Batch *batch, Arena *arena) {
  ItemBinding *bound = ARENA_NEW(arena, ItemBinding, 1);
  Batch made;
  if (bound == NULL || !batch_new(&made, arena, NULL, batch->size))
    return NULL;
  *bound = (ItemBinding){{reshape_lanes, reshape_lane},
                         reshape,
                         *batch,
                         .items = made.columns[0]->cells,
                         .arena = arena};
  batch->shape = NULL;
  batch->columns = made.columns;
  return &bound->binding;
}

typedef struct Cast {
  CellType type;
  const Value *from;
  Value *to;
} Cast;

/* Hands on the input's columns, but for those that it casts. */
typedef struct ColumnBinding {
  Binding binding;
  Arena *arena;
  Value nulls;
  uint32_t count;
  Cast casts[];
} ColumnBinding;

static LaneFate cast_lane(Binding *binding, Lane lane) {
  const ColumnBinding *bound = (ColumnBinding *)binding;
  Problem problem;
  for (const Cast *cast = bound->casts; cast < bound->casts + bound->count; cast++) {
    cast->to[lane] = cast->from[lane];
    replace_null(bound->nulls, &cast->to[lane]);
    if (!cast_value(&cast->type, &cast->to[lane], bound->arena, &problem))
      return LANE_EXITED;
  }
  return LANE_KEPT;
}

static bool cast_lanes(Binding *binding, Selection *lanes, Exits *exits) {
  return binding_run_by_lane(binding, lanes, exits, ((ColumnBinding *)binding)->arena);
}

static Column *add_cast(ColumnBinding *bound, const Reshape *reshape, Slot slot, Column *from,
                        uint32_t size) {
  Column *made = column_new(bound->arena, size);
  Cast *cast = &bound->casts[bound->count++];
  Problem problem;
  if (made == NULL || !parse_type(reshape, *slot.type, &cast->type, &problem))
    return NULL;
  cast->from = column_cells(from);
  cast->to = made->cells;
  return made;
}

static Column *absent_column(const Batch *batch, Arena *arena) {
  Column *column = column_new(arena, batch->size);
  if (column != NULL)
    memset(column->cells, 0, batch->size * sizeof(Value));
  return column;
}

static Binding *bind_reshape(const Kernel *kernel, Batch *batch, Arena *arena) {
  const Reshape *reshape = (const Reshape *)kernel;
  Plan plan;
  Problem problem;
  if (batch->shape == NULL || reshape->kind >= RESHAPE_FLATTEN ||
      !make_plan(reshape, batch->shape, NULL, &plan, arena, &problem) || plan.may_nest)
    return bind_to_items(reshape, batch, arena);
  Column **columns = ARENA_NEW(arena, Column *, plan.to->count);
  size_t most_casts = reshape->kind == RESHAPE_CAST ? reshape->count : 0;
  ColumnBinding *bound = arena_alloc(arena, sizeof *bound + most_casts * sizeof(Cast));
  if (columns == NULL || bound == NULL)
    return NULL;
  *bound = (ColumnBinding){{cast_lanes, cast_lane}, arena, reshape->nulls, 0};
  for (uint32_t i = 0; i < plan.to->count; i++) {
    Slot slot = plan.slots[i];
    columns[i] = slot.source < 0 ? absent_column(batch, arena) : batch->columns[slot.source];
    if (slot.type != NULL)
      columns[i] = add_cast(bound, reshape, slot, columns[i], batch->size);
    if (columns[i] == NULL)
      return NULL;
  }
  batch->shape = plan.to;
  batch->columns = columns;
  return bound->count > 0 ? &bound->binding : binding_that_keeps();
}

void reshape_open(Reshape *reshape) {
  reshape->kernel.bind = bind_reshape;
}
