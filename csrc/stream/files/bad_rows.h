/* For a source of numbered rows, which decodes a batch whole and then finds that some are bad. */
#ifndef WEIR_STREAM_FILES_BAD_ROWS_H
#define WEIR_STREAM_FILES_BAD_ROWS_H

#include "stream/run/stage.h"

/* A row's number stands in for its line. */
Origin origin_of_rows(const char *file, int64_t first_row);

typedef struct Sifting {
  Batch rest;
  const Problem *const *problems; /* by lane; NULL for a good row */
} Sifting;

static inline bool sifting_has_rows(const Sifting *sifting) {
  return sifting->rest.selection.count > 0;
}

/* Hands on the good rows at the front, or else rejects the bad one there. */
Move sifting_give(Sifting *sifting, Stage *stage, lua_State *L);

#endif
