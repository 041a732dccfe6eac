/* Memory that is handed out piece by piece and taken back all at once. A zeroed Arena is empty. */
#ifndef WEIR_BASE_ARENA_H
#define WEIR_BASE_ARENA_H

#include <stddef.h>

typedef struct ArenaBlock ArenaBlock;

typedef struct Arena {
  ArenaBlock *blocks; /* newest first */
  char *next;
  size_t room; /* bytes left at `next` */
  size_t held; /* bytes taken from the system */
} Arena;

enum { ARENA_ALIGNMENT = 8 };

void *arena_alloc_in_new_block(Arena *arena, size_t size);

/* Returns `size` uninitialised bytes; NULL means that memory ran out, even for a size of 0. */
static inline void *arena_alloc(Arena *arena, size_t size) {
  if (size >= arena->room)
    return arena_alloc_in_new_block(arena, size);
  size = (size + ARENA_ALIGNMENT - 1) / ARENA_ALIGNMENT * ARENA_ALIGNMENT;
  void *piece = arena->next;
  arena->next += size;
  arena->room -= size;
  return piece;
}

#define ARENA_NEW(arena, Type, count) ((Type *)arena_alloc((arena), sizeof(Type) * (count)))

/* Takes back all but the first `size` bytes of the piece that was handed out last. */
static inline void arena_trim(Arena *arena, void *piece, size_t size) {
  char *end = (char *)piece + (size + ARENA_ALIGNMENT - 1) / ARENA_ALIGNMENT * ARENA_ALIGNMENT;
  arena->room += (size_t)(arena->next - end);
  arena->next = end;
}

void *arena_copy(Arena *arena, const void *bytes, size_t size);

/* Takes everything back, and keeps the newest block so that steady use stops allocating. */
void arena_reset(Arena *arena);

/* The same, but the one block is as large as all were, up to `most`: for large, even loads. */
void arena_reset_to_fit(Arena *arena, size_t most);

/* Leaves the arena empty and fit for use. */
void arena_free(Arena *arena);

#endif
