/*
 * The columns that a stage need not hold, as lua/weir/stream/projection.lua has worked them out.
 * They are *blanked*: a column keeps its name and its place, so that clashes and messages stay as
 * they are, and only its cells become null.
 */
#ifndef WEIR_RELATION_PROJECTION_H
#define WEIR_RELATION_PROJECTION_H

#include "batch/batch.h"

/* Arrays of names. Zeroed, it blanks nothing. */
typedef struct Projection {
  Value dropped; /* the stage itself lets go of these */
  Value seen;    /* in any letter case; nil if all may be */
  /* A later stage could fail, and its error show all of a row, unless the rows... */
  Value needed;  /* have these, spelled just so and not dropped, */
  Value foreign; /* and have none of these, in any letter case */
} Projection;

/* Whether only the `seen` columns of such rows can be seen. */
bool projection_fits(const Projection *projection, const Shape *shape);

/* The batch with the columns blanked. Without memory, it keeps more of them. */
Batch projection_apply(const Projection *projection, const Batch *batch, Arena *arena);

#endif
