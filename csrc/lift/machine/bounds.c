/*
 * Follows every way through the blocks that some row could take. It knows tests of fields against
 * constants and each other, and gives up at any other operation.
 */
#include "lift/machine/bounds.h"

#include <math.h>

#include "batch/compare.h"

/* What a slot may hold. The bounds are of its numbers but NaN, or of its text. */
typedef struct Range {
  Types types;
  bool may_be_nan;
  Value least, greatest;
} Range;

typedef struct Search {
  const Program *program;
  Range *slots;
  int fuel;
} Search;

enum { MAY_PASS = 1, MAY_FAIL = 2, MAY_EXIT = 4 };

static const Range anything = {.types = TYPES_ANY};

static Range range_of_value(Value value) {
  bool is_nan = value.type == VALUE_FLOAT && isnan(value.as.real);
  return is_nan || value.type > VALUE_TEXT ? anything
                                           : (Range){type_of(value), false, value, value};
}

static Range range_of_bounds(Bounds bounds) {
  if (!bounds.is_known || bounds.is_only_null)
    return bounds.is_known ? (Range){.types = TYPE_NULL} : anything;
  Types types = value_is_number(bounds.least) ? TYPES_NUMBER
                                              : type_of(bounds.least) | type_of(bounds.greatest);
  return (Range){(Types)(types | (bounds.may_be_null ? TYPE_NULL : 0)), bounds.may_be_nan,
                 bounds.least, bounds.greatest};
}

static bool is_only(Range range, unsigned types) {
  return (range.types & ~types) == 0;
}

static int test_order(Range a, Range b, bool or_equal) {
  if (!(is_only(a, TYPES_NUMBER) && is_only(b, TYPES_NUMBER)) &&
      !(is_only(a, TYPE_TEXT) && is_only(b, TYPE_TEXT)))
    return MAY_EXIT;
  return (value_compare(a.least, b.greatest) < or_equal ? MAY_PASS : 0) |
         (value_compare(a.greatest, b.least) >= or_equal || a.may_be_nan || b.may_be_nan ? MAY_FAIL
                                                                                         : 0);
}

static int test_equality(Range a, Range b) {
  enum { ORDERED = TYPES_NUMBER | TYPE_TEXT };
  if (a.types == TYPES_ANY || b.types == TYPES_ANY)
    return a.types == b.types ? MAY_EXIT : MAY_PASS | MAY_FAIL;
  bool overlap = (a.types & ORDERED) != 0 && (b.types & ORDERED) != 0 &&
                 value_compare(a.least, b.greatest) <= 0 && value_compare(b.least, a.greatest) <= 0;
  bool is_one_value = overlap && is_only(a, ORDERED) && is_only(b, ORDERED) && !a.may_be_nan &&
                      !b.may_be_nan && value_equal(a.least, a.greatest) &&
                      value_equal(b.least, b.greatest);
  return (overlap || (a.types & b.types & ~ORDERED) != 0 ? MAY_PASS : 0) |
         (is_one_value ? 0 : MAY_FAIL);
}

static int outcomes_of(const Search *search, const Op *op) {
  Range a = search->slots[op->inputs[0]], b = search->slots[op->inputs[op->count > 1]];
  switch (op->code) {
  case OP_IS:
  case OP_NEED:
    return ((a.types & op->types) != 0 ? MAY_PASS : 0) | (is_only(a, op->types) ? 0 : MAY_FAIL);
  case OP_NOT:
    return ((a.types & TYPES_FALSY) != 0 ? MAY_PASS : 0) | (is_only(a, TYPES_FALSY) ? 0 : MAY_FAIL);
  case OP_IS_EQUAL:
    return test_equality(a, b);
  case OP_IS_LESS:
  case OP_IS_AT_MOST:
    return test_order(a, b, op->code == OP_IS_AT_MOST);
  default:
    return MAY_EXIT;
  }
}

/* False if a lane may exit. */
static bool follow(Search *search, const Op *op) {
  if (op->code == OP_MOVE) {
    search->slots[op->target] = search->slots[op->inputs[0]];
    return true;
  }
  int outcomes = op->count > 0 ? outcomes_of(search, op) : MAY_EXIT;
  if (op->target != SLOT_NONE)
    search->slots[op->target] =
        (Range){.types = (Types)(((outcomes & MAY_PASS) != 0 ? TYPE_TRUE : 0) |
                                 ((outcomes & MAY_FAIL) != 0 ? TYPE_FALSE : 0))};
  return outcomes != MAY_EXIT && (op->code != OP_NEED || outcomes == MAY_PASS);
}

static bool drops_from(Search *search, uint32_t number, Arena *arena);

/* After a test of its type, a slot has only the types that go that way. */
static bool drops_after(const Search *before, const Op *test, bool passes, uint32_t next,
                        Arena *arena) {
  Search search = *before;
  search.slots = arena_copy(arena, before->slots, before->program->slot_count * sizeof(Range));
  search.fuel /= 2;
  if (search.slots == NULL)
    return false;
  Range *tested = &search.slots[test->inputs[0]];
  if (test->code == OP_IS && tested->types != TYPES_ANY)
    tested->types &= passes ? test->types : (Types)~test->types;
  return drops_from(&search, next, arena);
}

static bool drops_from(Search *search, uint32_t number, Arena *arena) {
  while (number >= FIRST_BLOCK) {
    const BasicBlock *block = &search->program->blocks[number];
    uint32_t plain = block->count - block->ends_in_test;
    for (uint32_t i = 0; i < plain; i++) {
      if (!follow(search, &block->ops[i]))
        return false;
    }
    int outcomes = block->ends_in_test ? outcomes_of(search, &block->ops[plain]) : MAY_FAIL;
    if (block->starts_loop || outcomes == MAY_EXIT || search->fuel == 0)
      return false;
    if (outcomes == (MAY_PASS | MAY_FAIL))
      return drops_after(search, &block->ops[plain], true, block->passed, arena) &&
             drops_after(search, &block->ops[plain], false, block->next, arena);
    number = outcomes == MAY_PASS ? block->passed : block->next;
  }
  return number == BLOCK_DROP;
}

bool program_drops_all(const Program *program, const Shape *shape, const Bounds *bounds,
                       Arena *arena) {
  enum { MOST_WAYS = 1 << 8 };
  Search search = {program, ARENA_NEW(arena, Range, program->slot_count), MOST_WAYS};
  for (uint32_t i = 0; search.slots != NULL && i < program->slot_count; i++) {
    search.slots[i] =
        i < program->constant_count ? range_of_value(program->constants[i]) : anything;
    if (i < program->constant_count || i >= program_first_output(program))
      continue;
    Input input = program->inputs[i - program->constant_count];
    int field = input.kind == INPUT_FIELD ? shape_find(shape, input.key) : -1;
    if (input.kind == INPUT_GLANCE)
      search.slots[i] = (Range){.types = TYPE_RECORD};
    else if (field >= 0)
      search.slots[i] = range_of_bounds(bounds[field]);
  }
  return search.slots != NULL && drops_from(&search, FIRST_BLOCK, arena);
}
