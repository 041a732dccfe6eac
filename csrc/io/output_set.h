/*
 * The files of one writer, each with its encoder. However many there are, the set keeps few of
 * them open and holds few bytes, and none is committed until all are written. A zeroed set is
 * empty.
 */
#ifndef WEIR_IO_OUTPUT_SET_H
#define WEIR_IO_OUTPUT_SET_H

#include "format/encoder.h"
#include "io/output.h"

enum { OUTPUT_SET_MOST_OPEN = 32 };

typedef struct Target {
  Output output;
  Encoder *encoder;
  size_t counted; /* the pending bytes that the set knows of */
  struct Target *next, *next_unflushed;
} Target;

typedef struct OutputSet {
  Target *targets; /* newest first */
  size_t count;
  Target *unflushed;
  size_t held; /* their pending bytes */
  bool flush_is_due;
  Target *open[OUTPUT_SET_MOST_OPEN]; /* a ring; the oldest is parked to make room */
  size_t oldest;
  Target *unended; /* where output_set_end goes on */
  int blocked_on;  /* after OUTPUT_BLOCKED: that output's descriptor */
} OutputSet;

/* Adds a zeroed target, for the caller to give an encoder and to open. NULL without memory. */
Target *output_set_add(OutputSet *set);

/* Opens the newest target's output. */
bool output_set_open(OutputSet *set, const char *name, OutputOptions options, Problem *problem);

/* Frees the newest target, of whose bytes the set has not been told. */
void output_set_remove(OutputSet *set);

/* Tells the set that bytes were appended to a target's `pending`. It may set `flush_is_due`. */
void output_set_note(OutputSet *set, Target *target);

/* Call these until they are done, and append nothing meanwhile. */
OutputStatus output_set_flush(OutputSet *set, Problem *problem);
OutputStatus output_set_end(OutputSet *set, Problem *problem);

/* For a checkpoint, and so for regular files: writes all that is pending, and ends its members. */
bool output_set_settle(OutputSet *set, Problem *problem);

/* Appends what closes each file, before output_set_end. False without memory. */
bool output_set_finish(OutputSet *set);

bool output_set_commit(OutputSet *set, Problem *problem);

void output_set_free(OutputSet *set);

#endif
