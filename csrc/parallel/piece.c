#include "parallel/piece.h"

#include <unistd.h>

/* Tiny rows among bad ones can take far more room decoded; past this, the reader does the rest. */
enum { MOST_ARENA_BYTES = 8 << 20 };

static ColumnSet column_bit(uint32_t place) {
  return (ColumnSet)1 << (place < 63 ? place : 63);
}

ColumnSet batch_columns_read(const Batch *batch) {
  ColumnSet read = 0;
  for (uint32_t i = 0; i < batch_width(batch); i++)
    read |= batch->columns[i]->decode == NULL ? column_bit(i) : 0;
  return read;
}

static void keep_cells(Column *column) {
  (void)column;
}

/* The columns still look undecoded afterwards, so that it shows whether any stage reads them. */
static void decode_wanted(const Batch *batch, ColumnSet wanted) {
  for (uint32_t i = 0; i < batch_width(batch); i++) {
    Column *column = batch->columns[i];
    if (column->decode != NULL && (wanted & column_bit(i)) != 0) {
      column->decode(column);
      column->decode = keep_cells;
    }
  }
}

/*
 * Adds a span for what was decoded from `start`, and returns the link for the next one. NULL after
 * one that took long: the reader, which unlike a worker can stop or be interrupted, does the rest.
 */
static Span **add_span(Piece *piece, Span **link, size_t start, const Decoded *decoded) {
  size_t end = start + decoded->consumed;
  /* After a lone CR a decoder is still waiting for an LF, and another could not take over. */
  if (piece->bytes.bytes[start - 1] != '\n' || piece->bytes.bytes[end - 1] != '\n')
    return link;
  Span *span = ARENA_NEW(&piece->arena, Span, 1);
  if (span == NULL)
    return link;
  *span = (Span){.start = start,
                 .end = end,
                 .lines = decoded->lines,
                 .dropped = decoded->dropped,
                 .batch = decoded->batch};
  span->prepared = runner_run(&piece->runner, &span->batch, &piece->arena);
  decode_wanted(&span->batch, piece->wanted);
  *link = span;
  return piece->runner.took_long ? NULL : &span->next;
}

static void decode_spans(Piece *piece) {
  const char *bytes = piece->bytes.bytes, *line_end = memchr(bytes, '\n', piece->bytes.length);
  if (line_end == NULL || piece->decoder == NULL)
    return;
  Span **link = &piece->spans;
  for (size_t at = (size_t)(line_end - bytes) + 1;
       link != NULL && piece->arena.held < MOST_ARENA_BYTES;) {
    Decoded decoded = {0};
    Text rest = {bytes + at, piece->bytes.length - at};
    DecodeStatus status =
        piece->decoder->class->decode(piece->decoder, rest, false, &piece->arena, &decoded);
    if (status == DECODE_BATCH)
      link = add_span(piece, link, at, &decoded);
    else if (status != DECODE_BAD_ROW)
      return;
    at += decoded.consumed;
  }
}

static void run_piece(Job *job) {
  Piece *piece = (Piece *)job;
  char *room = buffer_reserve(&piece->bytes, piece->size + DECODER_PADDING);
  ssize_t count = room == NULL ? -1 : pread(piece->descriptor, room, piece->size, piece->offset);
  if (count <= 0)
    return;
  piece->bytes.length = (size_t)count;
  memset(room + count, 0, DECODER_PADDING);
  decode_spans(piece);
  runner_finish(&piece->runner);
}

static void free_decoder(Piece *piece) {
  if (piece->decoder != NULL)
    piece->decoder->class->free(piece->decoder);
}

void piece_prepare(Piece *piece, const Decoder *decoder, const Errands *errands) {
  free_decoder(piece);
  piece->job.run = run_piece;
  piece->decoder = decoder->class->clone(decoder);
  runner_prepare(&piece->runner, errands);
  piece->spans = NULL;
  buffer_clear(&piece->bytes);
  arena_reset_to_fit(&piece->arena, MOST_ARENA_BYTES / 2);
}

void piece_free(Piece *piece) {
  free_decoder(piece);
  buffer_free(&piece->bytes);
  runner_free(&piece->runner);
  arena_free(&piece->arena);
}
