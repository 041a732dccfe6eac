/*
 * Has workers read and decode the pieces of a file that come next, a bounded number at a time. The
 * reader gets the file in order, as spans that are decoded already and as the bytes between them.
 */
#ifndef WEIR_PARALLEL_READ_AHEAD_H
#define WEIR_PARALLEL_READ_AHEAD_H

#include "parallel/piece.h"

/* Zero it, then set `threads` and `piece_size`. */
typedef struct ReadAhead {
  size_t threads; /* the caller's among them */
  size_t piece_size;
  Workers *workers;
  Piece *ring;
  size_t ring_size;
  ColumnSet wanted;
  /* the file in hand */
  bool is_reading;
  int descriptor;
  int64_t offset;           /* of the next byte to hand on */
  int64_t next_piece, size; /* the offset of the next piece to submit, and where to stop */
  size_t submitted, taken;  /* pieces so far */
  Piece *piece;             /* being handed on, or NULL */
  const Span *span;         /* the first in it that has not been handed on */
  const Span *given;        /* what the last call gave, or NULL */
} ReadAhead;

/* What comes next in the file. */
typedef struct Stretch {
  const Span *span; /* NULL if the caller must decode `bytes` itself */
  Text bytes;       /* empty when reading ahead is over: the caller reads on from `offset` */
} Stretch;

/* Begins at `offset` of a regular file of `size` bytes, unless that is not worth it or fails. */
bool read_ahead_start(ReadAhead *ahead, int descriptor, int64_t offset, int64_t size);

/*
 * The stretch lasts until the next call, and a span comes only if the caller is `between_rows`.
 * The decoder must have `clone`.
 */
Stretch read_ahead_next(ReadAhead *ahead, bool between_rows, const Decoder *decoder,
                        const Errands *errands);

/* Lets go of the last span, whose shape lasts only as long as the file's decoder. */
void read_ahead_end_file(ReadAhead *ahead);

/* Reading ahead is over after this; what was handed on stays. It can be repeated. */
void read_ahead_end_workers(ReadAhead *ahead);

void read_ahead_free(ReadAhead *ahead);

#endif
