#include "parallel/read_ahead.h"

#include "base/memory.h"

enum {
  PIECES_PER_THREAD = 3,
  FEWEST_PIECES = 8, /* less is done before threads would pay for their start */
};

static bool make_workers(ReadAhead *ahead) {
  size_t ring_size = ahead->threads * PIECES_PER_THREAD;
  if (ahead->ring == NULL)
    ahead->ring = memory_zeroed(ring_size, sizeof *ahead->ring);
  if (ahead->ring == NULL)
    return false;
  ahead->ring_size = ring_size;
  if (ahead->workers == NULL)
    ahead->workers = workers_new(ahead->threads - 1);
  return ahead->workers != NULL;
}

bool read_ahead_start(ReadAhead *ahead, int descriptor, int64_t offset, int64_t size) {
  if (ahead->threads < 2 || size - offset < (int64_t)ahead->piece_size * FEWEST_PIECES)
    return false;
  ahead->descriptor = descriptor;
  ahead->offset = ahead->next_piece = offset;
  ahead->size = size;
  ahead->is_reading = make_workers(ahead);
  return ahead->is_reading;
}

static void submit_pieces(ReadAhead *ahead, const Decoder *decoder, const Errands *errands) {
  while (ahead->submitted - ahead->taken < ahead->ring_size && ahead->next_piece < ahead->size) {
    Piece *piece = &ahead->ring[ahead->submitted++ % ahead->ring_size];
    piece_prepare(piece, decoder, errands);
    piece->descriptor = ahead->descriptor;
    piece->offset = ahead->next_piece;
    size_t left = (size_t)(ahead->size - ahead->next_piece);
    piece->size = left < ahead->piece_size ? left : ahead->piece_size;
    piece->wanted = ahead->wanted;
    ahead->next_piece += (int64_t)piece->size;
    workers_submit(ahead->workers, &piece->job);
  }
}

/* A piece that came short makes those after it useless, since they do not follow on. */
static bool take_piece(ReadAhead *ahead) {
  while (ahead->taken < ahead->submitted) {
    Piece *piece = &ahead->ring[ahead->taken++ % ahead->ring_size];
    workers_finish(ahead->workers, &piece->job);
    if (piece->offset == ahead->offset && piece->bytes.length > 0) {
      ahead->piece = piece;
      ahead->span = piece->spans;
      return true;
    }
  }
  ahead->piece = NULL;
  return false;
}

Stretch read_ahead_next(ReadAhead *ahead, bool between_rows, const Decoder *decoder,
                        const Errands *errands) {
  if (ahead->given != NULL)
    ahead->wanted = batch_columns_read(&ahead->given->batch);
  ahead->given = NULL;
  const Piece *piece = ahead->piece;
  if (piece == NULL || ahead->offset == piece->offset + (int64_t)piece->bytes.length) {
    submit_pieces(ahead, decoder, errands);
    ahead->is_reading = take_piece(ahead);
    if (!ahead->is_reading)
      return (Stretch){0};
    piece = ahead->piece;
  }
  const Span *span = ahead->span;
  size_t start = (size_t)(ahead->offset - piece->offset);
  size_t end = span != NULL ? span->start : piece->bytes.length;
  if (span != NULL && span->start == start) {
    end = span->end;
    ahead->span = span->next;
    ahead->given = between_rows ? span : NULL;
  }
  ahead->offset += (int64_t)(end - start);
  return (Stretch){ahead->given, {piece->bytes.bytes + start, end - start}};
}

void read_ahead_end_file(ReadAhead *ahead) {
  ahead->given = NULL;
}

void read_ahead_end_workers(ReadAhead *ahead) {
  workers_free(ahead->workers);
  ahead->workers = NULL;
  ahead->is_reading = false;
  ahead->threads = 1;
}

void read_ahead_free(ReadAhead *ahead) {
  read_ahead_end_workers(ahead);
  for (size_t i = 0; i < ahead->ring_size; i++)
    piece_free(&ahead->ring[i]);
  memory_free(ahead->ring);
}
