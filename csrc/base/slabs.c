#include "base/slabs.h"

#include "base/memory.h"

static size_t units_of(size_t size) {
  return size == 0 ? 1 : (size + ARENA_ALIGNMENT - 1) / ARENA_ALIGNMENT;
}

void *slabs_alloc(Slabs *slabs, size_t size) {
  if (size > SLABS_LARGEST)
    return memory_alloc(size);
  void **piece = slabs->free[units_of(size)];
  if (piece == NULL)
    return arena_alloc(&slabs->arena, units_of(size) * ARENA_ALIGNMENT);
  slabs->free[units_of(size)] = *piece;
  return piece;
}

void slabs_release(Slabs *slabs, void *piece, size_t size) {
  if (size > SLABS_LARGEST) {
    memory_free(piece);
    return;
  }
  *(void **)piece = slabs->free[units_of(size)];
  slabs->free[units_of(size)] = piece;
}

void slabs_free(Slabs *slabs) {
  arena_free(&slabs->arena);
  *slabs = (Slabs){0};
}
