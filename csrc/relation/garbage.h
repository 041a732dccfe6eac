/* For values that come and go in one arena, where those that have gone still take room. */
#ifndef WEIR_RELATION_GARBAGE_H
#define WEIR_RELATION_GARBAGE_H

#include "base/buffer.h"
#include "batch/value.h"

/*
 * `holders` are structs of this size that begin with a Value. Once garbage fills half the arena,
 * their values move to a new one, whose size `*live` then is. Without memory they stay.
 */
void garbage_collect(Arena *arena, size_t *live, Buffer *holders, size_t size);

#endif
