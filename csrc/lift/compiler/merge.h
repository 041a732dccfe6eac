/* Where paths meet. A variable that they disagree on gets a new slot, which each of them fills. */
#ifndef WEIR_LIFT_COMPILER_MERGE_H
#define WEIR_LIFT_COMPILER_MERGE_H

#include "lift/compiler/path.h"

/* Makes one path in hand of a list of them, which have as many registers; none, of none. */
void merge_paths(Compiler *compiler, Path *list);

typedef struct Loop {
  struct LoopNote *note;
  Path *head; /* as each round starts */
} Loop;

/* Starts a loop on the path in hand. `place` is its own in the function. */
Loop loop_open(Compiler *compiler, const void *place);

/* Leads a list of paths back to the start, and leaves none in hand. */
void loop_close(Compiler *compiler, Loop loop, Path *list);

#endif
