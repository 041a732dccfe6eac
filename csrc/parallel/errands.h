/*
 * What the stages after a source do to every batch without Lua, so that any thread can do it ahead
 * of them. Each errand works on the output of the one before.
 */
#ifndef WEIR_PARALLEL_ERRANDS_H
#define WEIR_PARALLEL_ERRANDS_H

#include "batch/pass.h"
#include "format/encoder.h"

/* An errand's result for one batch. It lasts as long as the batch does. */
typedef struct Prepared {
  const void *subject; /* the errand's, by which a stage knows its own; NULL for `encoded` */
  const struct Prepared *next; /* for all of the pass's output; or NULL */
  Pass pass;                   /* its output is empty unless the errand has one */
  const void *findings;        /* whatever else the errand has worked out */
  Text encoded;
} Prepared;

typedef struct Errand {
  /* Fills in a result that is zeroed but for its subject. If it is false, there is none. */
  bool (*run)(const struct Errand *errand, const Batch *batch, Prepared *prepared, Arena *arena);
  const void *subject; /* must last until the source's threads have ended */
  size_t count;
} Errand;

enum { MOST_ERRANDS = 6 };

/* Last comes the encoding of the output, if there is an encoder. */
typedef struct Errands {
  Errand list[MOST_ERRANDS];
  size_t count;
  const Encoder *encoder;
} Errands;

/* False if there is no room: those that follow must then be left out too. */
static inline bool errands_add(Errands *errands, Errand errand) {
  if (errands->count == MOST_ERRANDS)
    return false;
  errands->list[errands->count++] = errand;
  return true;
}

/* Errands as one job has them. A zeroed Runner has none. */
typedef struct Runner {
  Errands errands;
  Encoder *encoder; /* its own */
  Buffer encoded;
  Buffer texts;   /* of that, each with where it starts */
  bool took_long; /* some pass did */
} Runner;

/* Lets go of the last results. Only the stages' own thread may call it. */
void runner_prepare(Runner *runner, const Errands *errands);

/* The first result, or NULL. What cannot be done is left to the stages. */
const Prepared *runner_run(Runner *runner, const Batch *batch, Arena *arena);

/* After the last batch, and before any result is read. */
void runner_finish(Runner *runner);

void runner_free(Runner *runner);

#endif
