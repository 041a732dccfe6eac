#include "lift/compiler/draft.h"

#include <assert.h>

#include "batch/compare.h"
#include "lift/compiler/allocation.h"

static bool is_same_slot(const DraftSlot *a, const DraftSlot *b) {
  if (a->kind != b->kind || a->input != b->input || a->value.type != b->value.type)
    return false;
  return a->value.type < VALUE_ARRAY ? value_is_like(a->value, b->value, LIKENESS_IDENTICAL)
                                     : a->value.as.address == b->value.as.address;
}

Slot draft_add_slot(Draft *draft, DraftSlot slot, Arena *arena) {
  size_t count = BUFFER_COUNT(&draft->slots, DraftSlot);
  for (size_t i = 0; slot.kind <= SLOT_INPUT && i < count; i++) {
    if (is_same_slot(&BUFFER_ITEMS(&draft->slots, DraftSlot)[i], &slot))
      return (Slot)i;
  }
  return count < MOST_SLOTS && value_copy(&slot.value, arena) &&
                 buffer_append(&draft->slots, &slot, sizeof slot)
             ? (Slot)count
             : SLOT_NONE;
}

uint32_t draft_add_block(Draft *draft) {
  uint32_t number = FIRST_BLOCK + (uint32_t)BUFFER_COUNT(&draft->blocks, DraftBlock);
  return number < MOST_BLOCKS && buffer_append(&draft->blocks, &(DraftBlock){0}, sizeof(DraftBlock))
             ? number
             : 0;
}

bool draft_add_op(Draft *draft, uint32_t block, Op op) {
  return BUFFER_COUNT(&draft->ops, DraftOp) < MOST_OPS &&
         buffer_append(&draft->ops, &(DraftOp){op, block}, sizeof(DraftOp));
}

static DraftBlock *block_at(const Draft *draft, uint32_t number) {
  return &BUFFER_ITEMS(&draft->blocks, DraftBlock)[number - FIRST_BLOCK];
}

void draft_end_block(Draft *draft, uint32_t block, DraftBlock ending) {
  assert(block_at(draft, block)->rank == 0);
  ending.rank = FIRST_BLOCK + draft->ended++;
  *block_at(draft, block) = ending;
}

static uint32_t rank_of(const Draft *draft, uint32_t block) {
  return block < FIRST_BLOCK ? block : block_at(draft, block)->rank;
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
    const DraftBlock *ending = block_at(draft, number);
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
  return lay_out(draft, is_useful, blocks, arena) &&
         number_slots(draft, is_useful, numbers, program, arena) &&
         allocate_variables(program, blocks, numbers, slot_count, scratch) &&
         link_blocks(blocks, program, scratch);
}

void draft_free(Draft *draft) {
  buffer_free(&draft->slots);
  buffer_free(&draft->ops);
  buffer_free(&draft->blocks);
  *draft = (Draft){0};
}
