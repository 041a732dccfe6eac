/*
 * A column of `over` that looks only back, for many groups at once. A value that leaves a frame is
 * taken away from its summary, so a row costs at most the logarithm of the frame's size.
 */
#ifndef WEIR_RELATION_FRAMES_H
#define WEIR_RELATION_FRAMES_H

#include "relation/aggregate.h"
#include "relation/rings.h"
#include "relation/shelf.h"
#include "relation/window.h"

/* A group's state. A Total or Moments follow it, if the aggregate has them. */
typedef struct Frame {
  int64_t rows;  /* that the group has had */
  Ring recent;   /* the cells of those in the frame, unless none will be needed again */
  int64_t count; /* of those that count */
  union {
    Line candidates; /* for an extreme or an end: each wins once those before it have left */
    SortedBag values;
  };
} Frame;

typedef struct Frames {
  const Window *window;
  Buffer states;
  Rings rings;
  Shelf shelf;
  Buffer sort_key;
} Frames;

/* With no groups yet. A lead works as a lag does. */
Frames frames_new(const Window *window);

/* Adds empty groups until there are this many. False without memory. */
bool frames_grow(Frames *frames, uint32_t groups);

uint32_t frames_count(const Frames *frames);
Frame *frames_at(const Frames *frames, uint32_t group);

/*
 * Adds the members' cells of the window's own keys, and sets each lane of `results`. These stand on
 * the keys, the arena, and the frames until more is added. Returns as aggregate_add does.
 */
uint32_t frames_add(Frames *frames, const Key *keys, Members members, Value *results, Arena *arena,
                    Problem *problem);

static inline size_t frames_size(const Frames *frames) {
  return frames->states.length + rings_size(&frames->rings) + shelf_size(&frames->shelf);
}

void frames_free(Frames *frames);

#endif
