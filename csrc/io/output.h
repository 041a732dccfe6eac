/*
 * Where an encoder's bytes go: a file, through gzip if its name ends in .gz. A regular file is
 * written as a draft beside it, which takes its place in one step. Nothing here ever blocks on a
 * pipe, or lets SIGPIPE through.
 *
 *   output_open, { append to `pending`, output_flush }, output_end, output_commit, output_close
 */
#ifndef WEIR_IO_OUTPUT_H
#define WEIR_IO_OUTPUT_H

#include <zlib.h>

#include "base/buffer.h"
#include "base/problem.h"

/* What becomes of a regular file. The last two write in place. */
typedef enum OutputMode { OUTPUT_REPLACE, OUTPUT_APPEND, OUTPUT_OVERWRITE } OutputMode;

typedef struct OutputOptions {
  OutputMode mode;
  bool sync;
  bool is_lines;      /* what is appended to a file starts on a line of its own */
  bool owes_line_end; /* for gzip, which only unpacking can tell: the last line has no end */
} OutputOptions;

typedef enum OutputStatus {
  OUTPUT_DONE,
  OUTPUT_BUSY,    /* a step was made; call again */
  OUTPUT_BLOCKED, /* call again once `descriptor` has room; if it is -1, a pipe has no reader yet */
  OUTPUT_FAILED,
} OutputStatus;

/* A zeroed Output is closed. It must not move while it is open. */
typedef struct Output {
  OutputOptions options;
  Buffer pending; /* the owner appends to it, but not between the calls of one flush */
  char *name;     /* for errors; NULL while it is closed */
  char *path;     /* the same for all names of one file */
  char *draft;    /* NULL if it is written in place */
  int descriptor; /* -1 while it is parked */
  bool is_regular;
  bool is_shared; /* a descriptor of the process's, which others may write to and which may block */
  size_t sent;    /* of `pending`, or with gzip of `packed` */
  /* gzip */
  bool packs;
  bool has_member, in_member;
  size_t taken;   /* of `pending` */
  size_t unended; /* the bytes in the file of a member whose end is not */
  z_stream zlib;
  Buffer packed;
} Output;

/* Opens a file, or standard output for "-". Close it even after a failure. */
bool output_open(Output *output, const char *name, OutputOptions options, Problem *problem);

/* Whether others see the bytes before the commit, and so should see them at once. */
static inline bool output_is_live(const Output *output) {
  return output->draft == NULL;
}

/* Writes what is pending. */
OutputStatus output_flush(Output *output, Problem *problem);

/* Whether output_park may be called: a pipe would take it for the end. */
static inline bool output_can_park(const Output *output) {
  return output->is_regular && !output->is_shared;
}

/* Between flushes: gives up the descriptor and zlib's memory until the next one. */
bool output_park(Output *output, Problem *problem);

/* The last flush. Once it is done, nothing but the commit can fail. */
OutputStatus output_end(Output *output, Problem *problem);

/* Puts the draft, if there is one, in the file's place. */
bool output_commit(Output *output, Problem *problem);

/* What a flush that failed or was given up has written of `pending`, in a file that others see. */
Text output_torn(const Output *output);

/* Takes the last bytes back out of such a file, unless another writer has added to them. */
void output_take_back(Output *output, size_t length);

/* Removes a draft that was not committed. In a file that others see, gzip is ended or taken back.
 */
void output_close(Output *output);

#endif
