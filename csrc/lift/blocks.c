#include "lift/blocks.h"

bool register_set_unite(RegisterSet *set, const RegisterSet *other) {
  uint64_t fresh = 0;
  for (size_t i = 0; i < sizeof set->words / sizeof *set->words; i++) {
    fresh |= other->words[i] & ~set->words[i];
    set->words[i] |= other->words[i];
  }
  return fresh != 0;
}

Span instruction_fixed_reads(const Instruction *instruction) {
  Span reads = instruction->reads;
  if (reads.count == SPAN_OPEN)
    reads.count = instruction[-1].writes.first - reads.first;
  return reads;
}

/* Gives each instruction that starts a block the block's number, and returns how many do. */
static uint32_t number_blocks(const Bytecode *bytecode, uint32_t *numbers) {
  for (uint32_t at = 0; at <= bytecode->length; at++)
    numbers[at] = at == 0 || bytecode->code[at - 1].verb >= VERB_FOR_STEP ? 0 : NO_BLOCK;
  for (uint32_t at = 0; at < bytecode->length; at++) {
    if (instruction_may_jump(&bytecode->code[at]))
      numbers[bytecode->code[at].jump] = 0;
  }
  uint32_t count = 0;
  for (uint32_t at = 0; at < bytecode->length; at++) {
    if (numbers[at] != NO_BLOCK)
      numbers[at] = count++;
  }
  return count;
}

static void cut_blocks(const Bytecode *bytecode, const uint32_t *numbers, Block *blocks) {
  for (uint32_t first = 0, end = 1; first < bytecode->length; first = end++) {
    while (numbers[end] == NO_BLOCK)
      end++;
    const Instruction *last = &bytecode->code[end - 1];
    blocks[numbers[first]] =
        (Block){.first = first,
                .end = end,
                .next = instruction_may_go_on(last) ? numbers[end] : NO_BLOCK,
                .jump = instruction_may_jump(last) ? numbers[last->jump] : NO_BLOCK};
  }
}

/* A loop takes in the whole of any other that starts inside it. */
static void find_loops(Block *blocks, uint32_t count) {
  for (uint32_t i = 0; i < count; i++) {
    if (blocks[i].jump <= i)
      blocks[blocks[i].jump].end_of_loop = i + 1;
  }
  for (uint32_t head = count; head-- > 0;) {
    for (uint32_t i = head + 1; i < blocks[head].end_of_loop; i++) {
      if (blocks[i].end_of_loop > blocks[head].end_of_loop)
        blocks[head].end_of_loop = blocks[i].end_of_loop;
    }
  }
}

static bool is_reducible(const Block *blocks, uint32_t count) {
  for (uint32_t from = 0; from < count; from++) {
    uint32_t to = blocks[from].jump;
    for (uint32_t head = from + 1; to != NO_BLOCK && head < to; head++) {
      if (blocks[head].end_of_loop > to)
        return false;
    }
  }
  return true;
}

static RegisterSet find_captured(const Bytecode *bytecode) {
  RegisterSet captured = {0};
  for (uint32_t at = 0; at < bytecode->length; at++) {
    const Bytecode *inner = bytecode->code[at].inner;
    for (uint32_t i = 0; inner != NULL && i < inner->upvalues; i++) {
      if (inner->captures[i].kind == OPERAND_REGISTER)
        register_set_add(&captured, inner->captures[i].number);
    }
  }
  return captured;
}

/* Turns the registers that are live after an instruction into those that are live before it. */
static void step_back(const Instruction *instruction, RegisterSet *live) {
  Span writes = instruction->writes, reads = instruction_fixed_reads(instruction);
  for (uint32_t i = 0; writes.count != SPAN_OPEN && i < writes.count; i++)
    register_set_remove(live, writes.first + i);
  if (instruction->target.kind == OPERAND_REGISTER)
    register_set_remove(live, instruction->target.number);
  for (uint32_t i = 0; i < reads.count; i++)
    register_set_add(live, reads.first + i);
  const Operand *operands[] = {&instruction->a, &instruction->b, &instruction->c};
  for (size_t i = 0; i < sizeof operands / sizeof *operands; i++) {
    if (operands[i]->kind == OPERAND_REGISTER)
      register_set_add(live, operands[i]->number);
  }
}

static void find_live(const Bytecode *bytecode, Block *blocks, const Blocks *all) {
  for (bool has_grown = true; has_grown;) {
    has_grown = false;
    for (uint32_t i = all->count; i-- > 0;) {
      Block *block = &blocks[i];
      RegisterSet live = block->next == NO_BLOCK ? (RegisterSet){0} : blocks[block->next].live;
      if (block->jump != NO_BLOCK)
        register_set_unite(&live, &blocks[block->jump].live);
      for (uint32_t at = block->end; at-- > block->first;)
        step_back(&bytecode->code[at], &live);
      register_set_unite(&live, &all->captured);
      has_grown |= register_set_unite(&block->live, &live);
    }
  }
}

bool blocks_find(const Bytecode *bytecode, Arena *arena, Blocks *blocks) {
  uint32_t *numbers = ARENA_NEW(arena, uint32_t, (size_t)bytecode->length + 1);
  uint32_t count = numbers == NULL ? 0 : number_blocks(bytecode, numbers);
  Block *list = count == 0 ? NULL : ARENA_NEW(arena, Block, count);
  if (list == NULL)
    return false;
  cut_blocks(bytecode, numbers, list);
  find_loops(list, count);
  *blocks = (Blocks){list, count, find_captured(bytecode), is_reducible(list, count)};
  find_live(bytecode, list, blocks);
  return true;
}
