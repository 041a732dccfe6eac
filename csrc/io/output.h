/*
 * Where an encoder's bytes go: a file, perhaps through a codec. A regular file is
 * written as a draft beside it, which takes its place in one step. Nothing here ever blocks on a
 * pipe, or lets SIGPIPE through.
 *
 *   output_open, { append to `pending`, output_flush }, output_end, output_commit, output_close
 */
#ifndef WEIR_IO_OUTPUT_H
#define WEIR_IO_OUTPUT_H

#include "base/buffer.h"
#include "base/problem.h"
#include "base/stream_codec.h"

/* What becomes of a regular file. The last two write in place. */
typedef enum OutputMode { OUTPUT_REPLACE, OUTPUT_APPEND, OUTPUT_OVERWRITE } OutputMode;

typedef struct OutputOptions {
  OutputMode mode;
  bool sync;
  bool is_lines;      /* what is appended to a file starts on a line of its own */
  bool owes_line_end; /* of a packed file, where only unpacking tells: its last line has no end */
  const StreamCodec *codec; /* that packs the bytes, or NULL */
  Text contents;            /* for the codec's setup; it is copied */
  /* A checkpoint's own draft. It is added to, and neither removed nor put in the file's place. */
  const char *kept_draft; /* it need last only until the output is open */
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
  size_t sent;    /* of `pending`, or with a codec of `packed` */
  /* packing */
  CodecSetup setup;
  Buffer contents;
  void *member;    /* the packer's state, until it has ended one */
  bool has_member; /* one was begun */
  size_t taken;    /* of `pending` */
  size_t unended;  /* the bytes in the file of a member whose end is not */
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

/* Between flushes: gives up the descriptor and the packer's memory until the next one. */
bool output_park(Output *output, Problem *problem);

/* After a flush: ends a packed member, so that the file can be cut here and added to. */
bool output_end_member(Output *output, Problem *problem);

/* The last flush. Once it is done, nothing but the commit can fail. */
OutputStatus output_end(Output *output, Problem *problem);

/* Puts the draft, if there is one, in the file's place. */
bool output_commit(Output *output, Problem *problem);

/* What a flush that failed or was given up has written of `pending`, in a file that others see. */
Text output_torn(const Output *output);

/* Takes the last bytes back out of such a file, unless another writer has added to them. */
void output_take_back(Output *output, size_t length);

/* Removes a draft that was not committed. In a file that others see, a packed member is ended or
 * taken back. */
void output_close(Output *output);

#endif
