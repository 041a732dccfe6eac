/* From a draft to a program: dead code goes, operations are fused, and jumps are shortened. */
#include <assert.h>

#include "lift/compiler/allocation.h"
#include "lift/compiler/draft.h"

static uint32_t rank_of(const Draft *draft, uint32_t block) {
  return block < FIRST_BLOCK ? block : draft_block(draft, block)->rank;
}

/* Marks the slots that an output, a test, an effect or an exit depends on. */
static void find_useful(const Draft *draft, bool *is_useful) {
  const DraftOp *ops = BUFFER_ITEMS(&draft->ops, const DraftOp);
  for (size_t i = 0; i < BUFFER_COUNT(&draft->slots, DraftSlot); i++)
    is_useful[i] = BUFFER_ITEMS(&draft->slots, const DraftSlot)[i].kind == SLOT_OUTPUT;
  for (bool has_grown = true; has_grown;) {
    has_grown = false;
    for (size_t i = BUFFER_COUNT(&draft->ops, DraftOp); i-- > 0;) {
      const Op *op = &ops[i].op;
      if ((OPERATIONS[op->code].traits & IS_SAFE) != 0 && !is_useful[op->target])
        continue;
      if (op->target != SLOT_NONE)
        is_useful[op->target] = true;
      for (uint16_t input = 0; input < op->count; input++) {
        has_grown = has_grown || !is_useful[op->inputs[input]];
        is_useful[op->inputs[input]] = true;
      }
    }
  }
}

/* Puts the blocks in order, each with its operations that are of use. */
static bool lay_out(const Draft *draft, const bool *is_useful, BasicBlock *blocks, Arena *arena) {
  const DraftOp *first = BUFFER_ITEMS(&draft->ops, const DraftOp);
  size_t count = BUFFER_COUNT(&draft->ops, DraftOp);
  Op *ops = ARENA_NEW(arena, Op, count);
  if (ops == NULL)
    return false;
  memset(blocks, 0, (FIRST_BLOCK + draft->ended) * sizeof *blocks);
  for (size_t i = 0; i < count; i++)
    blocks[rank_of(draft, first[i].block)].count++;
  for (uint32_t number = FIRST_BLOCK; number < FIRST_BLOCK + draft->ended; number++) {
    const DraftBlock *ending = draft_block(draft, number);
    uint32_t room = blocks[ending->rank].count;
    blocks[ending->rank] = (BasicBlock){.ops = ops,
                                        .ends_in_test = ending->ends_in_test,
                                        .next = rank_of(draft, ending->next),
                                        .passed = rank_of(draft, ending->passed)};
    ops += room;
  }
  for (size_t i = 0; i < count; i++) {
    BasicBlock *block = &blocks[rank_of(draft, first[i].block)];
    if (first[i].op.target == SLOT_NONE || is_useful[first[i].op.target])
      ((Op *)block->ops)[block->count++] = first[i].op;
  }
  return true;
}

static bool is_constant_one(const Draft *draft, Slot slot) {
  const DraftSlot *known = &BUFFER_ITEMS(&draft->slots, const DraftSlot)[slot];
  return known->kind == SLOT_CONSTANT && known->value.type == VALUE_INTEGER &&
         known->value.as.integer == 1;
}

/* The operation before `end` that gives a slot, if nothing since can have changed a table. */
static Op *find_maker(const BasicBlock *block, Op *end, Slot slot) {
  for (Op *op = end; op > block->ops;) {
    if ((--op)->target == slot)
      return op;
    if ((OPERATIONS[op->code].traits & (HAS_STATE | IS_SAFE)) == HAS_STATE)
      break;
  }
  return NULL;
}

/* `t[#t + 1] = v` is one operation, where nothing else uses the length. */
static void fuse_appends(const Draft *draft, BasicBlock *block, const uint32_t *uses) {
  for (Op *set = (Op *)block->ops; set < block->ops + block->count; set++) {
    Op *add = set->code == OP_SET ? find_maker(block, set, set->inputs[1]) : NULL;
    Op *length = add != NULL && add->code == OP_ADD && is_constant_one(draft, add->inputs[1])
                     ? find_maker(block, add, add->inputs[0])
                     : NULL;
    if (length == NULL || length->code != OP_LENGTH || length->inputs[0] != set->inputs[0] ||
        uses[add->target] > 1 || uses[length->target] > 1)
      continue;
    set->inputs[1] = set->inputs[2];
    *set = (Op){OP_APPEND, SLOT_NONE, 2, .inputs = set->inputs};
    const Op *end = block->ops + block->count;
    memmove(add, add + 1, (size_t)(end - add - 1) * sizeof *add);
    memmove(length, length + 1, (size_t)(end - length - 2) * sizeof *length);
    block->count -= 2;
    set -= 2;
  }
}

static bool fuse_operations(const Draft *draft, BasicBlock *blocks, Arena *scratch) {
  size_t count = BUFFER_COUNT(&draft->slots, DraftSlot), end = FIRST_BLOCK + draft->ended;
  uint32_t *uses = ARENA_NEW(scratch, uint32_t, count);
  if (uses == NULL)
    return false;
  memset(uses, 0, count * sizeof *uses);
  for (size_t i = FIRST_BLOCK; i < end; i++) {
    for (const Op *op = blocks[i].ops; op < blocks[i].ops + blocks[i].count; op++) {
      for (uint16_t input = 0; input < op->count; input++)
        uses[op->inputs[input]]++;
    }
  }
  for (size_t i = FIRST_BLOCK; i < end; i++)
    fuse_appends(draft, &blocks[i], uses);
  return true;
}

/* Where a jump leads, past empty blocks. One that leads backwards stays, for it may be a loop. */
static uint32_t past_empty(const BasicBlock *blocks, uint32_t number) {
  while (number >= FIRST_BLOCK && blocks[number].count == 0 &&
         (blocks[number].next > number || blocks[number].next < FIRST_BLOCK))
    number = blocks[number].next;
  return number;
}

static void shorten_jumps(const BasicBlock *blocks, BasicBlock *block) {
  uint32_t next = past_empty(blocks, block->next), passed = past_empty(blocks, block->passed);
  if (!block->ends_in_test || next != BLOCK_EXIT)
    block->next = next;
  if (block->ends_in_test && passed != BLOCK_EXIT && passed != block->next)
    block->passed = passed;
  assert(!block->ends_in_test || block->passed != block->next);
}

/* Shortens the jumps, and leaves out the blocks that then have none to them. */
static bool link_blocks(BasicBlock *blocks, Program *program, Arena *scratch) {
  uint32_t *numbers = ARENA_NEW(scratch, uint32_t, program->block_count), count = FIRST_BLOCK;
  if (numbers == NULL)
    return false;
  for (uint32_t i = 0; i < program->block_count; i++)
    numbers[i] = i <= FIRST_BLOCK ? i : 0;
  for (uint32_t i = FIRST_BLOCK; i < program->block_count; i++) {
    BasicBlock *block = &blocks[i];
    if (numbers[i] == 0)
      continue;
    numbers[i] = count++;
    shorten_jumps(blocks, block);
    const uint32_t targets[] = {block->next, block->passed};
    for (int j = 0; j <= (int)block->ends_in_test; j++) {
      blocks[targets[j]].starts_loop |= targets[j] >= FIRST_BLOCK && targets[j] <= i;
      numbers[targets[j]] += targets[j] > i && numbers[targets[j]] == 0;
    }
  }
  for (uint32_t i = FIRST_BLOCK; i < program->block_count; i++) {
    BasicBlock block = blocks[i];
    block.next = numbers[block.next];
    block.passed = numbers[block.passed];
    if (numbers[i] != 0)
      blocks[numbers[i]] = block;
  }
  program->block_count = count;
  return true;
}

/* Numbers the constants, inputs and outputs that are of use; the others get SLOT_NONE. */
static bool number_slots(const Draft *draft, const bool *is_useful, Slot *numbers, Program *program,
                         Arena *arena) {
  const DraftSlot *slots = BUFFER_ITEMS(&draft->slots, const DraftSlot);
  size_t count = BUFFER_COUNT(&draft->slots, DraftSlot);
  uint32_t counts[SLOT_VARIABLE + 1] = {0};
  for (size_t i = 0; i < count; i++)
    numbers[i] =
        is_useful[i] && slots[i].kind != SLOT_VARIABLE ? (Slot)counts[slots[i].kind]++ : SLOT_NONE;
  Value *constants = ARENA_NEW(arena, Value, counts[SLOT_CONSTANT]);
  Input *inputs = ARENA_NEW(arena, Input, counts[SLOT_INPUT]);
  if (constants == NULL || inputs == NULL)
    return false;
  for (size_t i = 0; i < count; i++) {
    if (numbers[i] != SLOT_NONE && slots[i].kind == SLOT_CONSTANT)
      constants[numbers[i]] = slots[i].value;
    else if (numbers[i] != SLOT_NONE && slots[i].kind == SLOT_INPUT)
      inputs[numbers[i]] = (Input){slots[i].input, slots[i].value};
    for (SlotKind kind = 0; numbers[i] != SLOT_NONE && kind < slots[i].kind; kind++)
      numbers[i] += counts[kind];
  }
  program->constants = constants;
  program->inputs = inputs;
  program->constant_count = counts[SLOT_CONSTANT];
  program->input_count = counts[SLOT_INPUT];
  program->output_count = counts[SLOT_OUTPUT];
  return true;
}

bool draft_finish(const Draft *draft, Program *program, Arena *arena, Arena *scratch) {
  uint32_t slot_count = (uint32_t)BUFFER_COUNT(&draft->slots, DraftSlot);
  assert(draft->ended == BUFFER_COUNT(&draft->blocks, DraftBlock));
  program->block_count = FIRST_BLOCK + draft->ended;
  BasicBlock *blocks = ARENA_NEW(arena, BasicBlock, program->block_count);
  bool *is_useful = ARENA_NEW(scratch, bool, slot_count);
  Slot *numbers = ARENA_NEW(scratch, Slot, slot_count);
  if (blocks == NULL || is_useful == NULL || numbers == NULL)
    return false;
  program->blocks = blocks;
  find_useful(draft, is_useful);
  return lay_out(draft, is_useful, blocks, arena) && fuse_operations(draft, blocks, scratch) &&
         number_slots(draft, is_useful, numbers, program, arena) &&
         allocate_variables(program, blocks, numbers, slot_count, scratch) &&
         link_blocks(blocks, program, scratch);
}
