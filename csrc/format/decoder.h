/* Bytes to batches. A decoder knows one format, and nothing of where the bytes come from. */
#ifndef WEIR_FORMAT_DECODER_H
#define WEIR_FORMAT_DECODER_H

#include "base/buffer.h"
#include "base/problem.h"
#include "base/word.h"
#include "batch/batch.h"

/* This many bytes past the end of any input can be read, so that scanners need no tail loop. */
enum { DECODER_PADDING = 64 };

typedef enum DecodeStatus {
  DECODE_BATCH,   /* `batch` holds one or more items */
  DECODE_BAD_ROW, /* `problem` is about one row, which was consumed; decoding can go on */
  DECODE_HEADER,  /* `heading` tells what stands above the rows; decoding can go on */
  DECODE_MORE,    /* no whole item is left: append bytes to the rest, or stop if it was the last */
  DECODE_FAILED,  /* `problem` says why decoding cannot go on */
} DecodeStatus;

typedef struct Heading {
  const Value *names; /* of the columns, if they have any */
  const bool *is_own; /* for each, whether this file has it, and not only another */
  const Value *types; /* for each, the name of a type that its cells show, or false; or NULL */
  uint32_t count;
  Text title; /* lines that were passed over on a guess */
} Heading;

/* Lines count from 0 at the start of the input, in `batch.origin.lines` and in `problem.line`. */
typedef struct Decoded {
  int64_t first_line;     /* given: the input's in its file, for the wording of a problem; or 0 */
  bool stops_before_rows; /* given: a decoder with `tell` says DECODE_MORE once it has come to them
                           */
  size_t consumed;        /* bytes that must not be offered again, under any status */
  int64_t lines;          /* line ends among them */
  int64_t dropped;        /* rows among them that are no items, such as blank ones */
  const Heading *heading;
  Batch batch; /* stands on the input and the arena, and on nothing that decoding changes */
  Problem problem;
} Decoded;

typedef struct Decoder Decoder;

typedef struct DecoderClass {
  /*
   * Decodes from the front of `input`, which it does not change; `last` says that no bytes follow.
   * `decoded` starts with no bytes and no lines, and a byte-order mark has been taken off.
   * The items before a bad row come first, as a batch of their own. Results never depend on how
   * the bytes were cut, nor does the time grow faster than their number.
   */
  DecodeStatus (*decode)(Decoder *decoder, Text input, bool last, Arena *arena, Decoded *decoded);
  /*
   * A decoder for another thread, which goes on from the start of any later row; NULL while this
   * one has yet to read its header, or without memory. The member is NULL if the format cannot be
   * cut at line ends. Every batch of the copy is one that the original would give; where it cannot
   * be sure of that, it fails.
   */
  Decoder *(*clone)(const Decoder *decoder);
  /*
   * Goes on to the start of another file, and keeps what the files must agree on. If the member is
   * NULL, each file gets a new decoder.
   */
  void (*restart)(Decoder *decoder);
  void (*free)(Decoder *decoder);
  /*
   * For a checkpoint: whether it is between rows, so that another could go on from here once that
   * has decoded the same file's opening. If so, it appends what it has learned from the rows, which
   * `seek` gives to the other. These notes are a stored format. Either member may be NULL.
   */
  bool (*tell)(const Decoder *decoder, Buffer *notes);
  void (*seek)(Decoder *decoder, Text notes);
} DecoderClass;

/* The first member of each format's own struct. */
struct Decoder {
  const DecoderClass *class;
};

/* A `tell` for a format that has no opening, and learns nothing. */
static inline bool decoder_tells_always(const Decoder *decoder, Buffer *notes) {
  (void)decoder;
  (void)notes;
  return true;
}

/* The first CR or LF of padded input from `at` on, or the length. */
static inline size_t decoder_find_line_end(Text input, size_t at) {
  for (; at < input.length; at += WORD_BYTES) {
    Word word = word_load(input.bytes + at);
    Word ends = word_find(word, '\n') | word_find(word, '\r');
    if (ends != 0) {
      at += word_first(ends);
      break;
    }
  }
  return at < input.length ? at : input.length;
}

/* For a row of more than `max_row` bytes, which starts on this line. */
static inline DecodeStatus decoder_refuse_long_row(Decoded *decoded, size_t max_row, int64_t line) {
  problem_set(&decoded->problem, PROBLEM_LIMIT,
              "the row is longer than %zu bytes; to read it, raise max_row", max_row);
  decoded->problem.line = line;
  return DECODE_FAILED;
}

#endif
