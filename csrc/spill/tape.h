/* Records in a spill file, written once and read in their order. A zeroed Tape is empty. */
#ifndef WEIR_SPILL_TAPE_H
#define WEIR_SPILL_TAPE_H

#include "spill/file.h"
#include "spill/record.h"

typedef struct Tape {
  Buffer pending; /* the owner appends records */
  Buffer extents; /* of the file */
  int64_t size;   /* of those */
} Tape;

/* The bytes to read or write at a time, if so many tapes are to share `memory`. */
size_t tape_block_size(size_t memory, size_t tapes);

/* Writes what is pending, if that is at least `block` bytes. */
bool tape_write(Tape *tape, SpillFile *file, size_t block, Problem *problem);

/* Writes the rest, after which the tape can be read. */
bool tape_end(Tape *tape, SpillFile *file, Problem *problem);

/* Ends a tape, and moves it to a list of them unless it is empty. It is then empty itself. */
bool tape_shelve(Tape *tape, SpillFile *file, Buffer *tapes, Problem *problem);

void tape_free(Tape *tape);

/* The same, and other tapes may then have its room in the file. */
void tape_erase(Tape *tape, SpillFile *file);

/* Frees a list of tapes. */
void tapes_free(Buffer *tapes);

typedef struct TapeReader {
  const Tape *tape;
  const SpillFile *file;
  size_t block;
  size_t extent;  /* the one to read next, */
  int64_t within; /* and how much of it has been read */
  int64_t passed; /* the bytes of the records that have been taken */
  Buffer bytes;
  size_t used;
} TapeReader;

/* Goes to the start of a tape. The reader is zeroed, or has been used before. */
void tape_reader_start(TapeReader *reader, const Tape *tape, const SpillFile *file, size_t block);

/* The same for a tape of which nothing was written. The zeroed reader takes its records over. */
void tape_reader_start_in_memory(TapeReader *reader, Tape *tape);

/* Takes up to `*count` records, and sets it to how many: 0 at the end. They last until the next. */
bool tape_reader_take(TapeReader *reader, const char **records, uint32_t *count, Problem *problem);

static inline bool tape_reader_is_done(const TapeReader *reader) {
  return reader->passed == reader->tape->size;
}

void tape_reader_free(TapeReader *reader);

#endif
