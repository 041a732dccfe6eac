/*
 * Memory for many small pieces that last long, and are freed one by one. They lie together, and not
 * between the host's own, whose every allocation would then miss the cache. A piece that is freed
 * serves the next of its size. A zeroed Slabs is empty.
 */
#ifndef WEIR_BASE_SLABS_H
#define WEIR_BASE_SLABS_H

#include "base/arena.h"

enum { SLABS_LARGEST = 256 };

typedef struct Slabs {
  Arena arena;
  void *free[SLABS_LARGEST / ARENA_ALIGNMENT + 1]; /* lists, by size */
} Slabs;

/* NULL without memory. */
void *slabs_alloc(Slabs *slabs, size_t size);

void slabs_release(Slabs *slabs, void *piece, size_t size);

/* Leaves it empty and fit for use. Pieces over SLABS_LARGEST must have been released. */
void slabs_free(Slabs *slabs);

#endif
