#include "base/index.h"

#include "base/memory.h"
#include "base/pages.h"

enum { FIRST_SLOTS = 16 };

static size_t slot_count(const Index *index) {
  return index->slots == NULL ? 0 : index->mask + 1;
}

static void place(Index *index, IndexSlot slot) {
  size_t at = slot.hash & index->mask;
  while (index->slots[at].id_plus_one != 0)
    at = (at + 1) & index->mask;
  index->slots[at] = slot;
}

static bool grow(Index *index) {
  size_t old_count = slot_count(index);
  size_t new_count = old_count == 0 ? FIRST_SLOTS : 2 * old_count;
  Index grown = {memory_zeroed(new_count, sizeof(IndexSlot)), new_count - 1, index->count};
  if (grown.slots == NULL)
    return false;
  pages_prefer_huge(grown.slots, new_count * sizeof(IndexSlot));
  for (size_t i = 0; i < old_count; i++) {
    if (index->slots[i].id_plus_one != 0)
      place(&grown, index->slots[i]);
  }
  memory_free(index->slots);
  *index = grown;
  return true;
}

bool index_insert(Index *index, uint64_t hash, uint32_t id) {
  if (2 * index->count >= slot_count(index) && !grow(index))
    return false;
  place(index, (IndexSlot){(uint32_t)hash, id + 1});
  index->count++;
  return true;
}

/* Later slots move back into the gap where their probe passes it, so no tombstone is needed. */
void index_remove(Index *index, uint64_t hash, uint32_t id) {
  IndexSlot *slots = index->slots;
  size_t mask = index->mask, gap = (uint32_t)hash & mask;
  while (slots[gap].id_plus_one != id + 1)
    gap = (gap + 1) & mask;
  for (size_t at = (gap + 1) & mask; slots[at].id_plus_one != 0; at = (at + 1) & mask) {
    if (((at - slots[at].hash) & mask) >= ((at - gap) & mask)) {
      slots[gap] = slots[at];
      gap = at;
    }
  }
  slots[gap] = (IndexSlot){0};
  index->count--;
}

size_t index_size(const Index *index) {
  return slot_count(index) * sizeof(IndexSlot);
}

void index_free(Index *index) {
  memory_free(index->slots);
  *index = (Index){0};
}
