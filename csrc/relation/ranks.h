/* The ranks of `over`. Rows are sorted by column, group and order, so no table of keys is needed.
 */
#ifndef WEIR_RELATION_RANKS_H
#define WEIR_RELATION_RANKS_H

#include "relation/answers.h"
#include "relation/window.h"

/* Zero it, then set the first four. */
typedef struct Ranks {
  const Window *windows;
  uint32_t count; /* of those; only some need be ranks */
  uint32_t per;   /* how many keys make a group */
  ExternalSort sort;
  Buffer key;
  int64_t rows, rank; /* so far, in the group of that key */
} Ranks;

/* `ordinals` are by lane. */
bool ranks_add(Ranks *ranks, const Batch *batch, const Value *ordinals, Problem *problem);

/* After the last: answers some, and is to be called until it is done. */
bool ranks_conclude(Ranks *ranks, Answers *answers, bool *is_done, Problem *problem);

void ranks_free(Ranks *ranks);

#endif
