/*
 * Values that come and go, in lines and in sorted bags that share one pool of links. A line or a
 * bag is a few bytes, so each of millions of groups may have some. Zeroed, all three are empty.
 */
#ifndef WEIR_RELATION_SHELF_H
#define WEIR_RELATION_SHELF_H

#include "base/buffer.h"
#include "batch/value.h"

typedef struct Link {
  Value value;            /* nil if the link is free */
  uint32_t before, after; /* its neighbours in a line, or its subtrees in a bag; 0 for none */
  int64_t mark;           /* in a line, the owner's; in a bag, how often the value is there */
  int64_t weight;         /* in a bag, how many values its subtree has */
} Link;

typedef struct Shelf {
  Buffer links;
  uint32_t first_free;
  uint64_t seed;
  Arena arena; /* the text and tables of the values */
  size_t live; /* its size when it last held nothing else */
} Shelf;

typedef struct Line {
  uint32_t first, last;
} Line;

typedef struct SortedBag {
  uint32_t root;
  uint32_t variety; /* how many of its values differ */
} SortedBag;

/* Links are numbered from 1. */
static inline Link *shelf_link(const Shelf *shelf, uint32_t number) {
  return BUFFER_ITEMS(&shelf->links, Link) + (number - 1);
}

static inline uint32_t shelf_link_count(const Shelf *shelf) {
  return (uint32_t)BUFFER_COUNT(&shelf->links, Link);
}

/* Copies a value, which is not nil, to the end of a line. False without memory. */
bool line_push(Shelf *shelf, Line *line, Value value, int64_t mark);

/* These take a line that is not empty. What they return lasts until the shelf is tidied. */
Value line_pop_first(Shelf *shelf, Line *line);
Value line_pop_last(Shelf *shelf, Line *line);

/* With `is_exact`, a bag tells 1 from 1.0, as a quantile does. False without memory. */
bool sorted_bag_add(Shelf *shelf, SortedBag *bag, Value value, bool is_exact);

/* For a value that is there. */
void sorted_bag_remove(Shelf *shelf, SortedBag *bag, Value value, bool is_exact);

/* The value with so many before it. */
Value sorted_bag_at(const Shelf *shelf, SortedBag bag, int64_t index);

/* Frees the text and tables of values that have left, once they take half the room. */
void shelf_tidy(Shelf *shelf);

static inline size_t shelf_size(const Shelf *shelf) {
  return shelf->links.length + shelf->arena.held;
}

void shelf_free(Shelf *shelf);

#endif
