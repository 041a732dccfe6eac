/* The cells of the latest rows of many groups, each group's side by side. Zeroed, all are empty. */
#ifndef WEIR_RELATION_RINGS_H
#define WEIR_RELATION_RINGS_H

#include <stddef.h>

#include "relation/garbage.h"

/* Zero it, then set the first two. */
typedef struct Rings {
  int64_t reach;  /* the rows that a ring keeps */
  uint32_t width; /* the cells of a row */
  Buffer slots;
  Arena arena;
  size_t live;
} Rings;

/* It grows until it has room for `reach` rows, and only then goes round. */
typedef struct Ring {
  uint32_t start, capacity;
} Ring;

/* The slots of a row, by its number in the group. */
static inline Value *ring_slots(const Rings *rings, Ring ring, int64_t row) {
  return BUFFER_ITEMS(&rings->slots, Value) + ring.start +
         (ring.capacity > 1 ? (uint64_t)row % ring.capacity * rings->width : 0);
}

bool ring_grow(Rings *rings, Ring *ring);

/* Before a row is set. False without memory. */
static inline bool ring_make_room(Rings *rings, Ring *ring, int64_t row) {
  return row < ring->capacity || ring->capacity == rings->reach || ring_grow(rings, ring);
}

/* Short text is kept in the slot itself, so that to read it is not to wait for memory twice. */
enum { SLOT_TEXT_BYTES = offsetof(Value, type) };

/* Copies a value. False without memory. */
static inline bool slot_set(Rings *rings, Value *slot, Value value) {
  *slot = value.type == VALUE_NIL ? value_null() : value;
  if (value.type != VALUE_TEXT || value.length > SLOT_TEXT_BYTES)
    return value.type < VALUE_TEXT || value_copy(slot, &rings->arena);
  *slot = (Value){.type = VALUE_NULL, .marked = (uint16_t)(value.length + 1)};
  memcpy(slot, value.as.bytes, value.length);
  return true;
}

/* The value stands on the arena, and on the rings until they are tidied. False without memory. */
static inline bool slot_get(const Value *slot, Value *value, Arena *arena) {
  *value = *slot;
  if (slot->type != VALUE_NULL || slot->marked == 0)
    return true;
  char *bytes = arena_alloc(arena, SLOT_TEXT_BYTES);
  if (bytes != NULL)
    *value = value_text((Text){memcpy(bytes, slot, SLOT_TEXT_BYTES), slot->marked - 1U});
  return bytes != NULL;
}

/* The same, but it stands on the slot. */
static inline Value slot_view(const Value *slot) {
  return slot->type == VALUE_NULL && slot->marked != 0
             ? value_text((Text){(const char *)slot, slot->marked - 1U})
             : *slot;
}

static inline void rings_tidy(Rings *rings) {
  garbage_collect(&rings->arena, &rings->live, &rings->slots, sizeof(Value));
}

static inline size_t rings_size(const Rings *rings) {
  return rings->slots.length + rings->arena.held;
}

void rings_free(Rings *rings);

#endif
