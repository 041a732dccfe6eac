#include "base/arena.h"

#include <stdint.h>
#include <string.h>

#include "base/memory.h"

struct ArenaBlock {
  ArenaBlock *older;
  size_t size;
  char bytes[];
};

/* Blocks double between these sizes, so small arenas stay small and large ones waste little. */
enum { FIRST_BLOCK = 1 << 10, LARGEST_BLOCK = 1 << 21 };

static void start_block(Arena *arena, ArenaBlock *block) {
  arena->blocks = block;
  arena->next = block->bytes;
  arena->room = block->size;
}

void *arena_alloc_in_new_block(Arena *arena, size_t size) {
  if (size > SIZE_MAX / 2)
    return NULL;
  size_t needed = (size / ARENA_ALIGNMENT + 1) * ARENA_ALIGNMENT;
  size_t usual = arena->blocks == NULL ? FIRST_BLOCK : 2 * arena->blocks->size;
  if (usual > LARGEST_BLOCK)
    usual = LARGEST_BLOCK;
  size_t block_size = needed > usual ? needed : usual;
  ArenaBlock *block = memory_alloc(sizeof *block + block_size);
  if (block == NULL)
    return NULL;
  block->older = arena->blocks;
  block->size = block_size;
  start_block(arena, block);
  arena->held += block_size;
  arena->next += needed;
  arena->room -= needed;
  return block->bytes;
}

void *arena_copy(Arena *arena, const void *bytes, size_t size) {
  void *copy = arena_alloc(arena, size);
  return copy != NULL && size > 0 ? memcpy(copy, bytes, size) : copy;
}

static void free_blocks(ArenaBlock *block) {
  while (block != NULL) {
    ArenaBlock *older = block->older;
    memory_free(block);
    block = older;
  }
}

void arena_reset(Arena *arena) {
  ArenaBlock *newest = arena->blocks;
  if (newest == NULL)
    return;
  free_blocks(newest->older);
  newest->older = NULL;
  start_block(arena, newest);
  arena->held = newest->size;
}

void arena_reset_to_fit(Arena *arena, size_t most) {
  size_t size = arena->held < most ? arena->held : most;
  if (arena->blocks != NULL && arena->blocks->size < size) {
    arena_free(arena);
    arena_alloc(arena, size);
  }
  arena_reset(arena);
}

void arena_free(Arena *arena) {
  free_blocks(arena->blocks);
  *arena = (Arena){0};
}
