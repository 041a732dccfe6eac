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

static void encode(Piece *piece, Span *span) {
  const Pass *pass = &span->prepared.pass;
  uint32_t count = pass->output.selection.count;
  span->encoded_start = span->encoded_end = piece->encoded.length;
  if (piece->encoder == NULL || pass->exits.count > 0 || count == 0)
    return;
  Problem problem;
  if (piece->encoder->class->encode(piece->encoder, &pass->output, &piece->encoded, &problem) ==
      count)
    span->encoded_end = piece->encoded.length;
}

static bool run_errands(Piece *piece, Span *span) {
  if (!pass_run(&span->prepared.pass, piece->errands.kernels, piece->errands.kernel_count,
                &span->batch, &piece->arena))
    return false;
  encode(piece, span);
  decode_wanted(&span->batch, piece->wanted);
  return true;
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
  if (!run_errands(piece, span))
    return link;
  *link = span;
  return span->prepared.pass.took_long ? NULL : &span->next;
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
  for (Span *span = piece->spans; span != NULL && !piece->encoded.failed; span = span->next) {
    if (span->encoded_end > span->encoded_start)
      span->prepared.encoded = (Text){piece->encoded.bytes + span->encoded_start,
                                      span->encoded_end - span->encoded_start};
  }
}

static void free_coders(Piece *piece) {
  if (piece->decoder != NULL)
    piece->decoder->class->free(piece->decoder);
  if (piece->encoder != NULL)
    piece->encoder->class->free(piece->encoder);
}

void piece_prepare(Piece *piece, const Decoder *decoder, Errands errands) {
  free_coders(piece);
  const Encoder *encoder = errands.encoder;
  piece->job.run = run_piece;
  piece->decoder = decoder->class->clone(decoder);
  piece->encoder =
      encoder != NULL && encoder->class->clone != NULL ? encoder->class->clone(encoder) : NULL;
  piece->errands = errands;
  piece->spans = NULL;
  buffer_clear(&piece->bytes);
  buffer_clear(&piece->encoded);
  arena_reset_to_fit(&piece->arena, MOST_ARENA_BYTES / 2);
}

void piece_free(Piece *piece) {
  free_coders(piece);
  buffer_free(&piece->bytes);
  buffer_free(&piece->encoded);
  arena_free(&piece->arena);
}
