/* A doubly linked ring through its own head, so that joining and leaving it take no memory. */
#ifndef WEIR_TASK_RING_H
#define WEIR_TASK_RING_H

#include <assert.h>
#include <stdbool.h>
#include <stddef.h>

/* A head, or a member's place. Alone, it points to itself. */
typedef struct Link {
  struct Link *before, *after;
} Link;

#define RING_MEMBER(link, Type, field) ((Type *)(void *)((char *)(link)-offsetof(Type, field)))

static inline void ring_init(Link *link) {
  link->before = link->after = link;
}

static inline bool ring_is_empty(const Link *link) {
  return link->after == link;
}

/* Before a head is the end of its ring. */
static inline void ring_insert_before(Link *place, Link *link) {
  assert(ring_is_empty(link));
  *link = (Link){place->before, place};
  place->before->after = link;
  place->before = link;
}

/* It can be repeated. */
static inline void ring_leave(Link *link) {
  link->before->after = link->after;
  link->after->before = link->before;
  ring_init(link);
}

/* Moves all members of `from` to the end of `to`. */
static inline void ring_append_all(Link *to, Link *from) {
  if (ring_is_empty(from))
    return;
  from->after->before = to->before;
  to->before->after = from->after;
  from->before->after = to;
  to->before = from->before;
  ring_init(from);
}

#endif
