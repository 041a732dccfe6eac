/*
 * Each block has a list of the lanes that wait at it, and the first block that has any runs next.
 * So lanes that part at a test meet again where the ways join, and those that leave a loop wait for
 * the others. Lanes do not depend on each other, so their order in a list does not matter.
 */
#include "lift/machine/vector.h"

#include "base/memory.h"
#include "lift/machine/scalar_text.h"
#include "lift/machine/scalar_value.h"

typedef struct LaneList {
  Lane *lanes; /* with room for one more than there can be */
  uint32_t count;
  bool is_mixed; /* they may not be ascending */
} LaneList;

typedef struct Vector {
  const Cells *slots;
  LaneList *waiting; /* by block */
  LaneList active;
  Scope *scope;
} Vector;

typedef Value (*Scalar)(Value a, Value b, Value c, Scope *scope);

typedef enum Outlet { OUTLET_CELLS, OUTLET_NONE, OUTLET_LISTS } Outlet;

enum { EXITED = UINT16_MAX }; /* in place of an active lane, until the operation is done */

static ALWAYS_INLINE void exit_lane(Vector *vector, Lane *lane) {
  LaneList *exited = &vector->waiting[BLOCK_EXIT];
  exited->lanes[exited->count++] = *lane;
  *lane = EXITED;
}

static void close_ranks(LaneList *list) {
  uint32_t count = 0;
  for (uint32_t i = 0; i < list->count; i++) {
    list->lanes[count] = list->lanes[i];
    count += list->lanes[i] != EXITED;
  }
  list->count = count;
}

/* The end of the list, for some of the active lanes to be added. */
static Lane *open_list(const Vector *vector, LaneList *list) {
  list->is_mixed = list->count > 0 || vector->active.is_mixed;
  return list->lanes + list->count;
}

/* An operation under way: the next active lane, and where its result goes. */
typedef struct Progress {
  Lane *at, *end;
  Value *cells;
  Lane *passing, *failing;
} Progress;

static ALWAYS_INLINE void put(Vector *vector, Progress *progress, Outlet outlet, size_t lane,
                              Value result) {
  if (__builtin_expect(result.type == VALUE_EXIT, false)) {
    exit_lane(vector, progress->at);
  } else if (outlet == OUTLET_CELLS) {
    progress->cells[lane] = result;
  } else if (outlet == OUTLET_LISTS) {
    *progress->passing = *progress->failing = (Lane)lane;
    progress->passing += result.as.boolean;
    progress->failing += !result.as.boolean;
  }
}

/* What the first of two inputs mostly is, where the second is an integer; nil if that is rare. */
static ALWAYS_INLINE uint16_t usual_type(OpCode code) {
  switch (code) {
  case OP_BYTE:
    return VALUE_TEXT;
  case OP_GET:
    return VALUE_TABLE;
  case OP_NTH:
    return VALUE_ARRAY;
  case OP_APPEND:
  case OP_POWER:
  case OP_FMOD:
  case OP_LOG:
  case OP_ATAN:
  case OP_COALESCE:
  case OP_AND:
  case OP_UNLESS_NIL:
    return VALUE_NIL;
  default:
    return VALUE_INTEGER;
  }
}

/* Which of two inputs is a constant, and whether the active lanes are 0, 1, 2 and so on. */
typedef struct Layout {
  bool is_first_constant, is_second_constant, is_dense;
} Layout;

/*
 * Goes on while the two inputs have their usual types. With those and the layout known to the C
 * compiler, little is left of `scalar`.
 */
static ALWAYS_INLINE void run_usual(Vector *vector, const Op *op, Progress *progress, Scalar scalar,
                                    uint16_t type, Outlet outlet, Layout layout) {
  const Value *a = vector->slots[op->inputs[0]].values, *b = vector->slots[op->inputs[1]].values;
  const Value constant = layout.is_first_constant    ? *a
                         : layout.is_second_constant ? *b
                                                     : value_nil();
  const Op own = {.reciprocal = op->reciprocal};
  Scope scope = {.op = &own};
  if ((layout.is_first_constant && constant.type != type) ||
      (layout.is_second_constant && constant.type != VALUE_INTEGER))
    return;
#pragma GCC unroll 2
  for (size_t i = 0; progress->at < progress->end; progress->at++, i++) {
    size_t lane = layout.is_dense ? i : *progress->at;
    const Value *first = layout.is_first_constant ? &constant : &a[lane];
    const Value *second = layout.is_second_constant ? &constant : &b[lane];
    if (__builtin_expect(first->type != type || second->type != VALUE_INTEGER, false))
      return;
    Value x = {.as.integer = first->as.integer, type == VALUE_INTEGER ? 0 : first->length, type, 0};
    Value y = value_integer(second->as.integer);
    put(vector, progress, outlet, lane, scalar(x, y, y, &scope));
  }
}

static ALWAYS_INLINE void run_pairs(Vector *vector, const Op *op, Progress *progress, Scalar scalar,
                                    uint16_t type, Outlet outlet) {
  bool is_first_column = vector->slots[op->inputs[0]].mask != 0;
  bool is_second_column = vector->slots[op->inputs[1]].mask != 0;
  const LaneList *active = &vector->active;
  if (is_first_column && is_second_column)
    run_usual(vector, op, progress, scalar, type, outlet, (Layout){false, false, false});
  else if (is_second_column)
    run_usual(vector, op, progress, scalar, type, outlet, (Layout){true, false, false});
  else if (is_first_column && !active->is_mixed &&
           selection_is_dense((Selection){active->lanes, active->count}))
    run_usual(vector, op, progress, scalar, type, outlet, (Layout){false, true, true});
  else if (is_first_column)
    run_usual(vector, op, progress, scalar, type, outlet, (Layout){false, true, false});
}

/*
 * Goes on while the first input is text, to compare it with a constant of up to twice `width`
 * bytes. Whether it has that length is hard to predict, so there is no branch on it: where it has
 * not, the constant is compared with itself.
 */
static ALWAYS_INLINE Progress run_text_tests(const Value *cells, Text constant, size_t width,
                                             Progress progress) {
  Lane *at = progress.at, *passing = progress.passing, *failing = progress.failing;
  for (; at < progress.end && cells[*at].type == VALUE_TEXT; at++) {
    Lane lane = *at;
    bool is_as_long = cells[lane].length == constant.length;
    const char *const either[] = {constant.bytes, cells[lane].as.bytes};
    bool is_equal =
        is_as_long & text_ends_equal((Text){either[is_as_long], constant.length}, constant, width);
    *passing = *failing = lane;
    passing += is_equal;
    failing += !is_equal;
  }
  return (Progress){at, progress.end, NULL, passing, failing};
}

static Progress run_equality_with_text(Cells column, Cells other, Progress progress) {
  if (column.mask == 0 || other.mask != 0 || other.values->type != VALUE_TEXT ||
      other.values->length > 16)
    return progress;
  Text constant = value_as_text(*other.values);
  if (constant.length >= 8)
    return run_text_tests(column.values, constant, 8, progress);
  if (constant.length >= 4)
    return run_text_tests(column.values, constant, 4, progress);
  if (constant.length >= 2)
    return run_text_tests(column.values, constant, 2, progress);
  return constant.length == 1 ? run_text_tests(column.values, constant, 1, progress)
                              : run_text_tests(column.values, constant, 0, progress);
}

/* The loop of every inlined operation. The C compiler leaves only what the constants call for. */
static ALWAYS_INLINE void run_inlined(Vector *vector, const Op *op, const BasicBlock *block,
                                      OpCode code, Scalar scalar, uint32_t inputs, Outlet outlet) {
  const Cells a = vector->slots[op->inputs[0]], b = vector->slots[op->inputs[inputs > 1]],
              c = vector->slots[op->inputs[inputs - 1]];
  Scope *scope = vector->scope;
  if (code == OP_NEED && a.mask == 0 && (type_of(*a.values) & op->types) != 0)
    return;
  LaneList *passed = &vector->waiting[block->passed], *failed = &vector->waiting[block->next];
  Progress progress = {vector->active.lanes, vector->active.lanes + vector->active.count,
                       outlet == OUTLET_CELLS ? vector->slots[op->target].values : NULL,
                       outlet == OUTLET_LISTS ? open_list(vector, passed) : NULL,
                       outlet == OUTLET_LISTS ? open_list(vector, failed) : NULL};
  if (inputs == 2 && usual_type(code) != VALUE_NIL)
    run_pairs(vector, op, &progress, scalar, usual_type(code), outlet);
  if (code == OP_IS_EQUAL)
    progress = run_equality_with_text(a.mask != 0 ? a : b, a.mask != 0 ? b : a, progress);
  for (; progress.at < progress.end; progress.at++) {
    size_t lane = *progress.at;
    put(vector, &progress, outlet, lane,
        scalar(a.values[lane & a.mask], b.values[lane & b.mask], c.values[lane & c.mask], scope));
  }
  if (outlet == OUTLET_LISTS) {
    passed->count = (uint32_t)(progress.passing - passed->lanes);
    failed->count = (uint32_t)(progress.failing - failed->lanes);
  }
}

#define DEFINE_LOOP(NAME, name, inputs, outlet)                                                    \
  static void run_##name(Vector *vector, const Op *op, const BasicBlock *block) {                  \
    run_inlined(vector, op, block, OP_##NAME, scalar_##name, inputs, outlet);                      \
  }
#define DEFINE_INLINED(NAME, name, inputs, types, traits)                                          \
  DEFINE_LOOP(NAME, name, inputs, (int)(types) == NO_RESULT ? OUTLET_NONE : OUTLET_CELLS)
#define DEFINE_TEST(NAME, name, inputs, types, traits) DEFINE_LOOP(NAME, name, inputs, OUTLET_LISTS)
INLINED_OPERATIONS(DEFINE_INLINED)
TEST_OPERATIONS(DEFINE_TEST)

static void run_called(Vector *vector, const Op *op, const BasicBlock *block) {
  (void)block;
  Value (*evaluate)(const Value *, Scope *) = OPERATIONS[op->code].evaluate;
  Value *cells = op->target == SLOT_NONE ? NULL : vector->slots[op->target].values;
  Value inputs[MOST_INPUTS];
  const Value *columns[MOST_INPUTS];
  uint16_t places[MOST_INPUTS], varying = 0;
  for (uint16_t i = 0; i < op->count; i++) {
    const Cells *source = &vector->slots[op->inputs[i]];
    columns[varying] = source->values;
    places[varying] = i;
    if (source->mask == 0)
      inputs[i] = *source->values;
    else
      varying++;
  }
  for (Lane *at = vector->active.lanes, *end = at + vector->active.count; at < end; at++) {
    for (uint16_t i = 0; i < varying; i++)
      inputs[places[i]] = columns[i][*at];
    Value result = evaluate(inputs, vector->scope);
    if (result.type == VALUE_EXIT)
      exit_lane(vector, at);
    else if (cells != NULL)
      cells[*at] = result;
  }
}

static void swap_lists(LaneList *a, LaneList *b) {
  LaneList other = *a;
  *a = *b;
  *b = other;
}

static void send_active(Vector *vector, uint32_t block) {
  LaneList *list = &vector->waiting[block];
  if (list->count == 0) {
    swap_lists(list, &vector->active);
    return;
  }
  memcpy(open_list(vector, list), vector->active.lanes, vector->active.count * sizeof(Lane));
  list->count += vector->active.count;
}

#define OWN_LOOP(NAME, name, inputs, types, traits) [OP_##NAME] = run_##name,
#define SHARED_LOOP(NAME, name, inputs, types, traits) [OP_##NAME] = run_called,

static void run_block(Vector *vector, const BasicBlock *block) {
  enum { FUEL_FOR_DISPATCH = 8 };
  static void (*const loops[])(Vector *, const Op *, const BasicBlock *) = {
      INLINED_OPERATIONS(OWN_LOOP) TEST_OPERATIONS(OWN_LOOP) CALLED_OPERATIONS(SHARED_LOOP)};
  if (block->starts_loop && scope_is_spent(vector->scope)) {
    send_active(vector, BLOCK_EXIT);
    return;
  }
  vector->scope->fuel -= (int64_t)(block->count + 1) * (vector->active.count + FUEL_FOR_DISPATCH);
  for (const Op *op = block->ops; op < block->ops + block->count; op++) {
    uint32_t exited = vector->waiting[BLOCK_EXIT].count;
    vector->scope->op = op;
    loops[op->code](vector, op, block);
    if (vector->waiting[BLOCK_EXIT].count > exited)
      close_ranks(&vector->active);
  }
  if (!block->ends_in_test)
    send_active(vector, block->next);
}

static void run_blocks(Vector *vector, const Program *program) {
  for (uint32_t number = FIRST_BLOCK; number < program->block_count;) {
    const BasicBlock *block = &program->blocks[number];
    if (vector->waiting[number].count == 0) {
      number++;
      continue;
    }
    vector->active.count = 0;
    swap_lists(&vector->active, &vector->waiting[number]);
    run_block(vector, block);
    if (block->next >= FIRST_BLOCK && block->next < number)
      number = block->next;
    if (block->ends_in_test && block->passed >= FIRST_BLOCK && block->passed < number)
      number = block->passed;
  }
}

/* Narrows a selection to the lanes of a list. False without memory. */
static bool select_kept(const LaneList *list, Selection *lanes, Arena *arena) {
  if (list->count == lanes->count)
    return true;
  Lane *kept = ARENA_NEW(arena, Lane, list->count + 1);
  if (kept == NULL)
    return false;
  if (list->is_mixed) {
    bool is_kept[BATCH_LANES] = {false};
    for (uint32_t i = 0; i < list->count; i++)
      is_kept[list->lanes[i]] = true;
    for (uint32_t i = 0, count = 0; i < lanes->count; i++) {
      kept[count] = lanes->lanes[i];
      count += is_kept[lanes->lanes[i]];
    }
  } else {
    memcpy(kept, list->lanes, list->count * sizeof *kept);
  }
  *lanes = (Selection){kept, list->count};
  return true;
}

/* The variables and the lists are gone after a run, so the next one finds them in the cache. */
bool vector_run(const Program *program, Cells *slots, uint32_t size, Selection *lanes, Exits *exits,
                Scope *scope) {
  uint32_t first_variable = program_first_output(program) + program->output_count;
  size_t cell_count = (size_t)(program->slot_count - first_variable) * size;
  size_t blocks = program->block_count, room = (size_t)lanes->count + 1;
  Value *cells = memory_alloc(cell_count * sizeof(Value) + blocks * sizeof(LaneList) +
                              (blocks + 1) * room * sizeof(Lane));
  if (cells == NULL)
    return false;
  for (uint32_t i = 0; i < program->constant_count; i++)
    slots[i] = (Cells){(Value *)&program->constants[i], 0};
  for (uint32_t i = first_variable; i < program->slot_count; i++)
    slots[i] = (Cells){cells + (size_t)(i - first_variable) * size, UINT32_MAX};
  LaneList *waiting = (LaneList *)(cells + cell_count);
  Lane *list_room = (Lane *)(waiting + blocks);
  for (size_t i = 0; i < blocks; i++)
    waiting[i] = (LaneList){.lanes = list_room + (i + 1) * room};
  Vector vector = {slots, waiting, {list_room, lanes->count, false}, scope};
  memcpy(list_room, lanes->lanes, lanes->count * sizeof(Lane));
  scope->fuel = FUEL_FOR_A_RUN + (exits->is_hurried ? 0 : (int64_t)FUEL_FOR_A_LANE * lanes->count);
  send_active(&vector, FIRST_BLOCK);
  run_blocks(&vector, program);
  for (uint32_t i = 0; i < waiting[BLOCK_EXIT].count; i++)
    exits_add(exits, waiting[BLOCK_EXIT].lanes[i]);
  bool is_done = select_kept(&waiting[BLOCK_KEEP], lanes, scope->arena);
  memory_free(cells);
  return is_done;
}
