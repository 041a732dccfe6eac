#include "spill/tape.h"

enum { LEAST_BLOCK = 1 << 10, LARGEST_BLOCK = 1 << 18 };

size_t tape_block_size(size_t memory, size_t tapes) {
  size_t share = memory / (tapes + 1);
  return share < LEAST_BLOCK ? LEAST_BLOCK : share < LARGEST_BLOCK ? share : LARGEST_BLOCK;
}

static bool add_extent(Tape *tape, Extent extent) {
  size_t count = BUFFER_COUNT(&tape->extents, Extent);
  Extent *last = count > 0 ? &BUFFER_ITEMS(&tape->extents, Extent)[count - 1] : NULL;
  tape->size += extent.length;
  if (last == NULL || last->offset + last->length != extent.offset)
    return buffer_append(&tape->extents, &extent, sizeof extent);
  last->length += extent.length;
  return true;
}

bool tape_write(Tape *tape, SpillFile *file, size_t block, Problem *problem) {
  if (tape->pending.failed)
    return problem_no_memory(problem);
  if (tape->pending.length < block)
    return true;
  for (Text rest = buffer_text(&tape->pending); rest.length > 0;) {
    Extent extent;
    if (!spill_file_write(file, rest, &extent, problem))
      return false;
    if (!add_extent(tape, extent))
      return problem_no_memory(problem);
    rest = text_after(rest, (size_t)extent.length);
  }
  buffer_clear(&tape->pending);
  return true;
}

bool tape_end(Tape *tape, SpillFile *file, Problem *problem) {
  bool is_written = tape_write(tape, file, 1, problem);
  buffer_free(&tape->pending);
  return is_written;
}

bool tape_shelve(Tape *tape, SpillFile *file, Buffer *tapes, Problem *problem) {
  if (!tape_end(tape, file, problem))
    return false;
  if (tape->size > 0 && !buffer_append(tapes, tape, sizeof *tape))
    return problem_no_memory(problem);
  *tape = (Tape){0};
  return true;
}

void tape_free(Tape *tape) {
  buffer_free(&tape->pending);
  buffer_free(&tape->extents);
  tape->size = 0;
}

void tape_erase(Tape *tape, SpillFile *file) {
  spill_file_reuse(file, BUFFER_ITEMS(&tape->extents, Extent),
                   BUFFER_COUNT(&tape->extents, Extent));
  tape_free(tape);
}

void tapes_free(Buffer *tapes) {
  for (size_t i = 0; i < BUFFER_COUNT(tapes, Tape); i++)
    tape_free(&BUFFER_ITEMS(tapes, Tape)[i]);
  buffer_free(tapes);
}

void tape_reader_start(TapeReader *reader, const Tape *tape, const SpillFile *file, size_t block) {
  *reader = (TapeReader){tape, file, block, .bytes = reader->bytes};
  buffer_clear(&reader->bytes);
}

void tape_reader_start_in_memory(TapeReader *reader, Tape *tape) {
  *reader = (TapeReader){tape, .bytes = tape->pending};
  tape->size = (int64_t)tape->pending.length;
  tape->pending = (Buffer){0};
}

/* The bytes that must be in hand for the next record to be whole, as far as can be told. */
static inline size_t bytes_needed(const TapeReader *reader) {
  return reader->bytes.length - reader->used < sizeof(SortRecordHead)
             ? sizeof(SortRecordHead)
             : sort_record_size(reader->bytes.bytes + reader->used);
}

static inline bool has_record(const TapeReader *reader) {
  return bytes_needed(reader) <= reader->bytes.length - reader->used;
}

static bool read_block(TapeReader *reader, Problem *problem) {
  size_t needed = bytes_needed(reader), held = reader->bytes.length - reader->used;
  if (held > 0)
    memmove(reader->bytes.bytes, reader->bytes.bytes + reader->used, held);
  reader->bytes.length = held;
  reader->used = 0;
  Extent extent = BUFFER_ITEMS(&reader->tape->extents, Extent)[reader->extent];
  size_t wanted = (needed > reader->block ? needed : reader->block) - held;
  size_t left = (size_t)(extent.length - reader->within);
  wanted = wanted < left ? wanted : left;
  char *room = buffer_reserve(&reader->bytes, wanted);
  if (room == NULL)
    return problem_no_memory(problem);
  if (!spill_file_read(reader->file, extent.offset + reader->within, room, wanted, problem))
    return false;
  reader->bytes.length += wanted;
  reader->within = wanted == left ? 0 : reader->within + (int64_t)wanted;
  reader->extent += wanted == left;
  return true;
}

bool tape_reader_take(TapeReader *reader, const char **records, uint32_t *count, Problem *problem) {
  while (!tape_reader_is_done(reader) && !has_record(reader)) {
    if (!read_block(reader, problem))
      return false;
  }
  size_t start = reader->used;
  uint32_t taken = 0;
  for (; taken < *count && has_record(reader); taken++) {
    records[taken] = reader->bytes.bytes + reader->used;
    reader->used += sort_record_size(records[taken]);
  }
  reader->passed += (int64_t)(reader->used - start);
  *count = taken;
  return true;
}

void tape_reader_free(TapeReader *reader) {
  buffer_free(&reader->bytes);
}
