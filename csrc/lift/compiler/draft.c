#include "lift/compiler/draft.h"

#include <assert.h>

#include "batch/compare.h"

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

void draft_end_block(Draft *draft, uint32_t block, DraftBlock ending) {
  assert(draft_block(draft, block)->rank == 0);
  ending.rank = FIRST_BLOCK + draft->ended++;
  *draft_block(draft, block) = ending;
}

void draft_free(Draft *draft) {
  buffer_free(&draft->slots);
  buffer_free(&draft->ops);
  buffer_free(&draft->blocks);
  *draft = (Draft){0};
}
