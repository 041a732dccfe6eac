/* The loops of a program's operations. Those over scalars are one template, filled by inlining. */
#include "base/compiler.h"
#include "lift/machine.h"
#include "lift/scalar_text.h"
#include "lift/scalar_value.h"

typedef Value (*Scalar)(Value a, Value b, Value c, const Scope *scope);

/* An operation about to run. */
typedef struct Work {
  Machine *machine;
  const Op *op;
  Selection lanes;
  Result *result;
  Value *cells; /* to be filled, unless it gives selections */
} Work;

static inline const Result *input_of(const Work *work, uint32_t number) {
  return &work->machine->results[work->op->inputs[number]];
}

/* Where an operation's values go: into cells or, for a test, into two lists of lanes. */
typedef struct Outlet {
  Machine *machine;
  Value *cells;
  Lane *passing, *failing;
} Outlet;

static ALWAYS_INLINE void put(Outlet *outlet, Lane lane, Value value, bool is_test) {
  if (__builtin_expect(value.type == VALUE_EXIT, false)) {
    machine_exit(outlet->machine, lane);
    value = value_nil();
  }
  if (is_test) {
    *outlet->passing = *outlet->failing = lane;
    outlet->passing += value.as.boolean;
    outlet->failing += !value.as.boolean;
  } else {
    outlet->cells[lane] = value;
  }
}

/*
 * The leading lanes that hold integers, against an integer constant; returns how many there are.
 * With both types known to the compiler, little is left of `scalar`.
 */
static ALWAYS_INLINE uint32_t run_on_integers(const Work *work, Scalar scalar, Outlet *outlet,
                                              bool is_test) {
  const Value *cells = input_of(work, 0)->cells;
  const Value constant = value_integer(input_of(work, 1)->cells->as.integer);
  const Scope scope = {work->op, work->machine->arena,
                       constant.as.integer > 0 ? UINT64_MAX / (uint64_t)constant.as.integer : 0};
  const size_t count = work->lanes.count;
  size_t i = 0;
  for (; i < count && cells[i].type == VALUE_INTEGER; i++)
    put(outlet, (Lane)i, scalar(value_integer(cells[i].as.integer), constant, constant, &scope),
        is_test);
  return (uint32_t)i;
}

static ALWAYS_INLINE void run_scalar(const Work *work, Scalar scalar, uint32_t count,
                                     bool is_test) {
  const Result a = *input_of(work, 0), b = *input_of(work, count > 1),
               c = *input_of(work, count - 1);
  const Selection lanes = work->lanes;
  const Scope scope = {work->op, work->machine->arena, 0};
  Lane *passing = work->result->memory,
       *failing = passing + (is_test ? work->machine->batch->size : 0);
  Outlet outlet = {work->machine, work->cells, passing, failing};
  uint32_t i = 0;
  if (count == 2 && a.mask != 0 && b.mask == 0 && b.cells->type == VALUE_INTEGER &&
      lanes.count > 1 && selection_is_dense(lanes))
    i = run_on_integers(work, scalar, &outlet, is_test);
  for (; i < lanes.count; i++) {
    Lane lane = lanes.lanes[i];
    put(&outlet, lane,
        scalar(result_at(&a, lane), result_at(&b, lane), result_at(&c, lane), &scope), is_test);
  }
  if (is_test) {
    work->result[0].lanes = (Selection){passing, (uint32_t)(outlet.passing - passing)};
    work->result[1].lanes = (Selection){failing, (uint32_t)(outlet.failing - failing)};
  }
}

#define DEFINE_LOOP(name, inputs, is_test)                                                         \
  static bool run_##name(const Work *work) {                                                       \
    run_scalar(work, scalar_##name, inputs, is_test);                                              \
    return true;                                                                                   \
  }
#define DEFINE_SCALAR(NAME, name, inputs) DEFINE_LOOP(name, inputs, false)
#define DEFINE_TEST(NAME, name, inputs) DEFINE_LOOP(name, inputs, true)
SCALAR_OPERATIONS(DEFINE_SCALAR)
TEST_OPERATIONS(DEFINE_TEST)

static bool run_union(const Work *work) {
  Selection a = input_of(work, 0)->lanes, b = input_of(work, 1)->lanes;
  Lane *lanes = work->result->memory;
  uint32_t i = 0, j = 0;
  while (i < a.count && j < b.count) {
    bool is_first = a.lanes[i] < b.lanes[j];
    lanes[i + j] = is_first ? a.lanes[i] : b.lanes[j];
    i += is_first;
    j += !is_first;
  }
  for (; i < a.count; i++)
    lanes[i + j] = a.lanes[i];
  for (; j < b.count; j++)
    lanes[i + j] = b.lanes[j];
  work->result->lanes = (Selection){lanes, i + j};
  return true;
}

static bool run_choose(const Work *work) {
  for (uint32_t side = 0; side < 4; side += 2) {
    const Selection lanes = input_of(work, side)->lanes;
    const Result source = *input_of(work, side + 1);
    for (uint32_t i = 0; i < lanes.count; i++)
      work->cells[lanes.lanes[i]] = result_at(&source, lanes.lanes[i]);
  }
  return true;
}

static bool run_item(const Work *work) {
  work->result->cells = batch_items(work->machine->batch, work->machine->arena);
  return work->result->cells != NULL;
}

static bool run_field(const Work *work) {
  static const Value absent = {.type = VALUE_NIL};
  const Batch *batch = work->machine->batch;
  if (batch->shape != NULL) {
    int field = shape_find(batch->shape, work->op->constant);
    work->result->cells = field < 0 ? &absent : column_cells(batch->columns[field]);
    work->result->mask = field < 0 ? 0 : UINT32_MAX;
    return true;
  }
  const Value *items = column_cells(batch->columns[0]);
  Value *cells = ARENA_NEW(work->machine->arena, Value, batch->size);
  for (uint32_t i = 0; cells != NULL && i < work->lanes.count; i++)
    cells[work->lanes.lanes[i]] = value_get(items[work->lanes.lanes[i]], work->op->constant);
  work->result->cells = cells;
  return cells != NULL;
}

static bool run_array(const Work *work) {
  uint32_t count = work->op->count;
  Value *items = ARENA_NEW(work->machine->arena, Value, (size_t)count * work->lanes.count);
  for (uint32_t i = 0; items != NULL && i < work->lanes.count; i++, items += count) {
    Lane lane = work->lanes.lanes[i];
    for (uint32_t number = 0; number < count; number++) {
      items[number] = result_at(input_of(work, number), lane);
      if (items[number].type == VALUE_NIL)
        machine_exit(work->machine, lane);
    }
    work->cells[lane] = value_array(items, count, false);
  }
  return items != NULL;
}

static bool run_record(const Work *work) {
  for (uint32_t i = 0; i < work->lanes.count; i++) {
    Lane lane = work->lanes.lanes[i];
    Record *record = record_new(work->machine->arena, work->op->data);
    if (record == NULL)
      return false;
    for (uint32_t number = 0; number < work->op->count; number++)
      record->cells[number] = result_at(input_of(work, number), lane);
    work->cells[lane] = value_record(record);
  }
  return true;
}

static bool run_edit(const Work *work) {
  Arena *arena = work->machine->arena;
  const Value *items = batch_items(work->machine->batch, arena);
  Edit edit = {0};
  for (uint32_t i = 0; items != NULL && i < work->lanes.count; i++) {
    Lane lane = work->lanes.lanes[i];
    const Record *old = items[lane].as.record;
    if ((i == 0 || old->shape != edit.from) && !edit_plan(&edit, old->shape, work->op, arena))
      return false;
    Record *record = record_new(arena, edit.to);
    if (record == NULL)
      return false;
    for (uint32_t field = 0; field < edit.to->count; field++) {
      int source = edit.sources[field];
      record->cells[field] =
          source >= 0 ? old->cells[source] : result_at(input_of(work, (uint32_t)~source), lane);
    }
    work->cells[lane] = value_record(record);
  }
  return items != NULL;
}

bool edit_plan(Edit *edit, const Shape *shape, const Op *op, Arena *arena) {
  const Value *keys = op->data;
  *edit = (Edit){shape, shape_extend(arena, shape, keys, op->count), NULL};
  edit->sources = edit->to == NULL ? NULL : ARENA_NEW(arena, int, edit->to->count);
  if (edit->sources == NULL)
    return false;
  for (uint32_t i = 0; i < edit->to->count; i++)
    edit->sources[i] =
        i < shape->declared ? (int)i : shape_find_exact(shape, edit->to->fields[i].key);
  for (uint32_t i = 0; i < op->count; i++)
    edit->sources[shape_find(edit->to, keys[i])] = ~(int)i;
  return true;
}

static bool run_nothing(const Work *work) {
  (void)work;
  return true;
}

/* What an operation needs allocated for each lane of the batch. */
enum { A_CELL = sizeof(Value), A_LANE = sizeof(Lane), TWO_LANES = 2 * sizeof(Lane) };

#define SCALAR_ROW(NAME, name, inputs) [OP_##NAME] = {run_##name, A_CELL},
#define TEST_ROW(NAME, name, inputs) [OP_##NAME] = {run_##name, TWO_LANES},

bool machine_step(Machine *machine, Slot slot) {
  static const struct {
    bool (*run)(const Work *work);
    size_t size;
  } loops[] = {
      [OP_OTHERWISE] = {run_nothing, 0}, [OP_ALL] = {run_nothing, 0},
      [OP_CONSTANT] = {run_nothing, 0},  [OP_ACCUMULATOR] = {run_nothing, 0},
      [OP_UNION] = {run_union, A_LANE},  [OP_ITEM] = {run_item, 0},
      [OP_FIELD] = {run_field, 0},       [OP_CHOOSE] = {run_choose, A_CELL},
      [OP_ARRAY] = {run_array, A_CELL},  [OP_RECORD] = {run_record, A_CELL},
      [OP_EDIT] = {run_edit, A_CELL},    SCALAR_OPERATIONS(SCALAR_ROW) TEST_OPERATIONS(TEST_ROW)};
  const Op *op = &machine->program->ops[slot];
  Result *result = &machine->results[slot];
  if (result->memory == NULL && loops[op->code].size > 0) {
    result->cells = result->memory =
        arena_alloc(machine->arena, loops[op->code].size * machine->batch->size);
    if (result->memory == NULL)
      return false;
  }
  return loops[op->code].run(
      &(Work){machine, op, machine->results[op->where].lanes, result, result->memory});
}
