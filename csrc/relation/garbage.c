#include "relation/garbage.h"

enum { GARBAGE_ALLOWED = 1 << 14 };

void garbage_collect(Arena *arena, size_t *live, Buffer *holders, size_t size) {
  if (arena->held <= 2 * *live + holders->length + GARBAGE_ALLOWED)
    return;
  Arena fresh = {0};
  Buffer moved = {0};
  bool done = buffer_append(&moved, holders->bytes, holders->length);
  for (size_t at = 0; done && at < moved.length; at += size)
    done = value_copy((Value *)(void *)(moved.bytes + at), &fresh);
  arena_free(done ? arena : &fresh);
  buffer_free(done ? holders : &moved);
  if (done) {
    *arena = fresh;
    *holders = moved;
  }
  *live = arena->held;
}
