/*
 * The ranks of `over`. Rows are sorted by column, group and order. Only a group's rows need to
 * meet, so in memory the groups are dealt to piles, and each pile is sorted by itself, within the
 * cache.
 */
#ifndef WEIR_RELATION_RANKS_H
#define WEIR_RELATION_RANKS_H

#include "relation/aggregate.h"
#include "relation/answers.h"
#include "relation/window.h"

enum { RANK_PILES = 256 };

typedef struct Pile {
  Buffer records;
  size_t count;
} Pile;

/* Zero it, then set the first four. */
typedef struct Ranks {
  const Window *windows;
  uint32_t count;    /* of those; only some need be ranks */
  uint32_t per;      /* how many keys make a group */
  ExternalSort sort; /* of one pile; or of all rows, if some came after its file was opened */
  Pile piles[RANK_PILES];
  size_t piled, tallest; /* the bytes in them all, and the most records that one has had */
  uint32_t next_pile;
  Buffer key;
  int64_t rows, rank; /* so far, in the group of that key */
} Ranks;

/*
 * `ordinals` are by lane. Once the file is open, members may come without `ids`, if their groups
 * never have one.
 */
bool ranks_add(Ranks *ranks, const Key *keys, Members members, const Value *ordinals,
               Problem *problem);

/* After the last: answers some, and is to be called until it is done. */
bool ranks_conclude(Ranks *ranks, Answers *answers, bool *is_done, Problem *problem);

/* The bytes that they take to hold and to sort. */
size_t ranks_size(const Ranks *ranks);

void ranks_free(Ranks *ranks);

#endif
