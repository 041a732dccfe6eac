/* What the sources of Parquet and Arrow share. They decode a batch whole, bad rows and all. */
#ifndef WEIR_STREAM_FILES_COLUMNAR_SOURCE_H
#define WEIR_STREAM_FILES_COLUMNAR_SOURCE_H

#include "format/columnar/read.h"
#include "stream/rows/holding.h"

/*
 * Reads the two lists at the top: the numbers of columns from 1, or 0 for COLUMN_ABSENT, and their
 * names. False without memory.
 */
bool read_chosen_columns(lua_State *L, Arena *arena, const uint32_t **numbers, const Shape **shape);

/* Completes a serving that has its batch. A row's number stands in for its line. */
void serving_number_rows(Serving *serving, const char *file, int64_t first_row, const BadRows *bad);

/* What is left of a batch with bad rows. Zeroed, there is none. */
typedef struct Sifting {
  Batch rest;
  const Problem *const *problems; /* by lane; NULL for a good row */
} Sifting;

/* Of one with lanes left: hands on the next good rows, or rejects a bad one. */
Move sifting_give_front(Sifting *sifting, Stage *stage, lua_State *L);

/* The same for the servings of portions. Once all are gone it is MOVE_PULL. */
Move sifting_serve(Sifting *sifting, Holding *holding, lua_State *L);

#endif
