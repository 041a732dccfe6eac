/*
 * A stretch of a file that a worker reads and decodes. It cannot know where its rows begin, so it
 * guesses that one does after its first line end. Nothing is lost by a wrong guess: the reader uses
 * a span only if its own decoding has arrived exactly at the span's start.
 */
#ifndef WEIR_PARALLEL_PIECE_H
#define WEIR_PARALLEL_PIECE_H

#include "base/workers.h"
#include "format/decoder.h"
#include "parallel/errands.h"

/* Columns by their place in a batch; the last bit stands for all further ones. */
typedef uint64_t ColumnSet;

/* Whole rows of a piece, as a batch. */
typedef struct Span {
  struct Span *next;
  size_t start, end;
  int64_t lines, dropped;
  Batch batch;
  const Prepared *prepared;
} Span;

/* A zeroed Piece is empty. */
typedef struct Piece {
  Job job;
  /* what to do; the piece owns its decoder */
  int descriptor;
  int64_t offset;
  size_t size;
  Decoder *decoder;
  Runner runner;
  ColumnSet wanted; /* to be decoded even if no errand needs them */
  /* the result */
  Buffer bytes; /* fewer than `size` if the file has ended, or reading failed */
  Span *spans;  /* in order; what lies between them, bad rows too, is left to the reader */
  Arena arena;
} Piece;

/* Lets go of the last result, and sets the piece up to be run as a job. */
void piece_prepare(Piece *piece, const Decoder *decoder, const Errands *errands);

/* The columns that have been read from a batch, by errands or by stages. */
ColumnSet batch_columns_read(const Batch *batch);

void piece_free(Piece *piece);

#endif
