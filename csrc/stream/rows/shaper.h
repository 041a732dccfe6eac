/*
 * For a stage that makes new rows of the columns of its items. Whatever comes, it sees batches with
 * a shape. Its `form` for THE_ITEM is CELL_UNUSED, and it defers nothing.
 */
#ifndef WEIR_STREAM_ROWS_SHAPER_H
#define WEIR_STREAM_ROWS_SHAPER_H

#include "batch/edit.h"
#include "stream/run/stage.h"
#include "value/read.h"

/* Zeroed, it is ready. */
typedef struct Shaper {
  Arena arena; /* is reset with each batch that is taken; the owner may use it */
  ShapeMemo memo;
  Edit edit;   /* for the owner to fill in, on `plans`; see shaper_has_plan */
  Arena plans; /* is reset with it */
  Batch rest;  /* of rows that are given one by one */
} Shaper;

/*
 * Takes up to `most` of the first lanes, and puts the others back. The tables in a loose item stay
 * in Lua, as opaque cells, unless it `goes_deep`. If it is false, the item in hand is to blame.
 */
bool shaper_take(Shaper *shaper, Stage *stage, lua_State *L, uint32_t most, bool goes_deep,
                 Batch *batch, Problem *problem);

/* Whether `edit` is for this shape. If not, it is emptied. */
bool shaper_has_plan(Shaper *shaper, const Shape *shape);

/* Hands on a batch; one by one if it was made of a loose item, whose `original` it then has. */
Move shaper_give(Shaper *shaper, Stage *stage, lua_State *L, const Batch *batch);

/* While this is true, a pull is answered with shaper_give_rest. */
static inline bool shaper_has_rest(const Shaper *shaper) {
  return shaper->rest.selection.count > 0;
}

Move shaper_give_rest(Shaper *shaper, Stage *stage, lua_State *L);

void shaper_free(Shaper *shaper);

#endif
