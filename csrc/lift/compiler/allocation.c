/* Liveness, an interference graph, coalescing of moves, and greedy colouring. */
#include "lift/compiler/allocation.h"

typedef uint64_t Word; /* of a set of slots */

typedef struct Allocation {
  Program *program;
  BasicBlock *blocks;
  Slot *numbers;
  uint32_t count, words;
  Word *live_in;   /* by block */
  Word *conflicts; /* by slot */
  Word *live;
  Slot *merged; /* by slot: one that it has been coalesced with, or itself */
} Allocation;

static bool has(const Word *set, uint32_t slot) {
  return (set[slot / 64] >> slot % 64 & 1) != 0;
}

static void add(Word *set, uint32_t slot) {
  set[slot / 64] |= (Word)1 << slot % 64;
}

static Word *set_at(const Allocation *allocation, Word *sets, uint32_t number) {
  return sets + (size_t)number * allocation->words;
}

/* The least member from `slot` on; past the last, the number of slots. */
static uint32_t next_member(const Allocation *allocation, const Word *set, uint32_t slot) {
  while (slot < allocation->count && !has(set, slot))
    slot = set[slot / 64] >> slot % 64 == 0 ? (slot / 64 + 1) * 64 : slot + 1;
  return slot < allocation->count ? slot : allocation->count;
}

#define FOR_EACH_MEMBER(slot, allocation, set)                                                     \
  for (uint32_t slot = next_member(allocation, set, 0); (slot) < (allocation)->count;              \
       (slot) = next_member(allocation, set, (slot) + 1))

/* A variable or an output. */
static bool is_written(const Allocation *allocation, Slot slot) {
  return allocation->numbers[slot] >= program_first_output(allocation->program);
}

static void add_conflict(const Allocation *allocation, uint32_t a, uint32_t b) {
  add(set_at(allocation, allocation->conflicts, a), b);
  add(set_at(allocation, allocation->conflicts, b), a);
}

static void step_back(const Allocation *allocation, const Op *op, bool notes_conflicts) {
  if (op->target != SLOT_NONE)
    allocation->live[op->target / 64] &= ~((Word)1 << op->target % 64);
  if (op->target != SLOT_NONE && notes_conflicts) {
    FOR_EACH_MEMBER(other, allocation, allocation->live) {
      if (op->code != OP_MOVE || other != op->inputs[0])
        add_conflict(allocation, op->target, other);
    }
  }
  for (uint16_t i = 0; i < op->count; i++) {
    if (is_written(allocation, op->inputs[i]))
      add(allocation->live, op->inputs[i]);
  }
}

/* Goes backwards through all blocks, and says whether more is now known to be live. */
static bool sweep(const Allocation *allocation, bool notes_conflicts) {
  bool has_grown = false;
  for (uint32_t number = allocation->program->block_count; number-- > FIRST_BLOCK;) {
    const BasicBlock *block = &allocation->blocks[number];
    Word *live_in = set_at(allocation, allocation->live_in, number);
    const Word *next = set_at(allocation, allocation->live_in, block->next);
    const Word *passed =
        block->ends_in_test ? set_at(allocation, allocation->live_in, block->passed) : next;
    for (uint32_t i = 0; i < allocation->words; i++)
      allocation->live[i] = next[i] | passed[i];
    for (uint32_t i = block->count; i-- > 0;)
      step_back(allocation, &block->ops[i], notes_conflicts);
    has_grown =
        has_grown || memcmp(live_in, allocation->live, allocation->words * sizeof(Word)) != 0;
    memcpy(live_in, allocation->live, allocation->words * sizeof(Word));
  }
  return has_grown;
}

static Slot representative(const Allocation *allocation, Slot slot) {
  while (allocation->merged[slot] != slot)
    slot = allocation->merged[slot];
  return slot;
}

/* An output stays the representative of what is coalesced with it. */
static void coalesce(const Allocation *allocation, const Op *move) {
  Slot a = representative(allocation, move->target),
       b = representative(allocation, move->inputs[0]);
  Slot kept = allocation->numbers[a] != SLOT_NONE ? a : b, gone = kept == a ? b : a;
  const Word *conflicts = set_at(allocation, allocation->conflicts, gone);
  if (a == b || !is_written(allocation, b) || allocation->numbers[gone] != SLOT_NONE ||
      has(conflicts, kept))
    return;
  allocation->merged[gone] = kept;
  FOR_EACH_MEMBER(other, allocation, conflicts)
  add_conflict(allocation, kept, other);
}

static Slot colour(const Allocation *allocation, Slot slot) {
  Program *program = allocation->program;
  slot = representative(allocation, slot);
  if (allocation->numbers[slot] != SLOT_NONE)
    return allocation->numbers[slot];
  Word *taken = memset(allocation->live, 0, allocation->words * sizeof(Word));
  FOR_EACH_MEMBER(other, allocation, set_at(allocation, allocation->conflicts, slot)) {
    if (allocation->numbers[other] != SLOT_NONE)
      add(taken, allocation->numbers[other]);
  }
  uint32_t number = program_first_output(program) + program->output_count;
  while (has(taken, number))
    number++;
  program->slot_count = number < program->slot_count ? program->slot_count : number + 1;
  return allocation->numbers[slot] = (Slot)number;
}

static void rewrite(const Allocation *allocation, BasicBlock *block) {
  Op *ops = (Op *)block->ops;
  uint32_t count = 0;
  for (uint32_t i = 0; i < block->count; i++) {
    Op op = ops[i];
    op.target = op.target == SLOT_NONE ? SLOT_NONE : colour(allocation, op.target);
    for (uint16_t input = 0; input < op.count; input++)
      op.inputs[input] = colour(allocation, op.inputs[input]);
    if (op.code != OP_MOVE || op.target != op.inputs[0])
      ops[count++] = op;
  }
  block->count = count;
}

bool allocate_variables(Program *program, BasicBlock *blocks, Slot *numbers, uint32_t count,
                        Arena *scratch) {
  uint32_t words = count / 64 + 1;
  size_t size = ((size_t)program->block_count + count + 1) * words * sizeof(Word);
  Word *sets = arena_alloc(scratch, size);
  Allocation allocation = {
      program, blocks, numbers, count, words, sets, .merged = ARENA_NEW(scratch, Slot, count)};
  if (sets == NULL || allocation.merged == NULL)
    return false;
  memset(sets, 0, size);
  allocation.conflicts = set_at(&allocation, sets, program->block_count);
  allocation.live = set_at(&allocation, allocation.conflicts, count);
  for (uint32_t slot = 0; slot < count; slot++) {
    allocation.merged[slot] = (Slot)slot;
    if (numbers[slot] != SLOT_NONE && is_written(&allocation, (Slot)slot))
      add(set_at(&allocation, sets, BLOCK_KEEP), slot);
  }
  while (sweep(&allocation, false))
    continue;
  sweep(&allocation, true);
  for (uint32_t number = FIRST_BLOCK; number < program->block_count; number++) {
    for (uint32_t i = 0; i < blocks[number].count; i++) {
      if (blocks[number].ops[i].code == OP_MOVE)
        coalesce(&allocation, &blocks[number].ops[i]);
    }
  }
  program->slot_count = program_first_output(program) + program->output_count;
  for (uint32_t number = FIRST_BLOCK; number < program->block_count; number++)
    rewrite(&allocation, &blocks[number]);
  return true;
}
