#include "relation/rings.h"

/* It moves to the end, and leaves nils behind: at most as many as it then has slots. */
bool ring_grow(Rings *rings, Ring *ring) {
  enum { LEAST_CAPACITY = 4 };
  int64_t capacity = ring->capacity > 0 ? 2 * (int64_t)ring->capacity : LEAST_CAPACITY;
  capacity = 3 * capacity < rings->reach ? capacity : rings->reach;
  size_t start = BUFFER_COUNT(&rings->slots, Value), end = start + (size_t)capacity * rings->width;
  size_t used = (size_t)ring->capacity * rings->width * sizeof(Value);
  if (end > UINT32_MAX || !buffer_extend(&rings->slots, end * sizeof(Value)))
    return false;
  Value *slots = BUFFER_ITEMS(&rings->slots, Value);
  memcpy(slots + start, slots + ring->start, used);
  memset(slots + ring->start, 0, used);
  *ring = (Ring){(uint32_t)start, (uint32_t)capacity};
  return true;
}

void rings_free(Rings *rings) {
  buffer_free(&rings->slots);
  arena_free(&rings->arena);
}
