/* Dotted names, as `flatten` makes them: "user.name", "tags.1". */
#ifndef WEIR_BATCH_PATH_H
#define WEIR_BATCH_PATH_H

#include "batch/batch.h"

static inline bool key_is_path(Value key) {
  return key.type == VALUE_TEXT && memchr(key.as.bytes, '.', key.length) != NULL;
}

/* The position that a part of a name spells, from 1 on and without leading zeros; or 0. */
int64_t path_position(Text part);

/*
 * What a selector reads from an array or a record: the field of that very name, or else the rest
 * of the name in the table under its shortest start. Nil where there is none.
 */
Value value_select(Value table, Value key);

/* The same in a lane of a batch of rows. It decodes only the columns that it looks at. */
Value batch_select(const Batch *batch, Lane lane, Value key);

/*
 * Finds the cell that value_select reads, to be changed: `*table` and the tables on the way become
 * copies. `*cell` is NULL where there is none. False without memory.
 */
bool value_open_path(Value *table, Value key, Arena *arena, Value **cell);

/* Whether the shape has a field under a start of the name, which a selector may reach into. */
bool shape_may_nest(const Shape *shape, Value key);

#endif
