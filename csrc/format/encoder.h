/* Batches to bytes. An encoder knows one format, and nothing of where the bytes go. */
#ifndef WEIR_FORMAT_ENCODER_H
#define WEIR_FORMAT_ENCODER_H

#include "base/buffer.h"
#include "base/problem.h"
#include "batch/batch.h"
#include "batch/stored.h"

typedef struct Encoder Encoder;

typedef struct EncoderClass {
  /*
   * Appends the selected items, after whatever must open the file. Returns how many it wrote,
   * each whole; if that is not all, `problem` says what is wrong with the next.
   */
  uint32_t (*encode)(Encoder *encoder, const Batch *batch, Buffer *bytes, Problem *problem);
  /* A quick test that `encode` will write this lane, now or later. The member may be NULL. */
  bool (*accepts)(const Encoder *encoder, const Batch *batch, Lane lane);
  /* Appends whatever must close the file, even one with no items. The member may be NULL. */
  void (*finish)(Encoder *encoder, Buffer *bytes);
  /* How much of the start of what it wrote is whole items. */
  size_t (*whole_items)(const Encoder *encoder, Text bytes);
  /*
   * An encoder for another thread, which gives later items the bytes that this one would; NULL
   * until this one has written an item, or without memory. The member may be NULL.
   */
  Encoder *(*clone)(const Encoder *encoder);
  void (*free)(Encoder *encoder);
  /* For a checkpoint: what it must know to go on in the same file. Both members may be NULL. */
  void (*save)(const Encoder *encoder, Saver *saver);
  void (*restore)(Encoder *encoder, Loader *loader);
} EncoderClass;

/* The first member of each format's own struct. */
struct Encoder {
  const EncoderClass *class;
};

static inline void encoder_save(const Encoder *encoder, Saver *saver) {
  if (encoder->class->save != NULL)
    encoder->class->save(encoder, saver);
}

static inline void encoder_restore(Encoder *encoder, Loader *loader) {
  if (encoder->class->restore != NULL)
    encoder->class->restore(encoder, loader);
}

/* Ends the item that began at `start`: unless it was written whole, its bytes are taken back. */
static inline bool encoder_keep_item(bool written, Buffer *bytes, size_t start, Problem *problem) {
  if (written && !bytes->failed)
    return true;
  if (bytes->failed)
    problem_no_memory(problem);
  bytes->length = start;
  return false;
}

/* A `whole_items` for a format that has a line for each. */
static inline size_t encoder_whole_lines(const Encoder *encoder, Text bytes) {
  (void)encoder;
  while (bytes.length > 0 && bytes.bytes[bytes.length - 1] != '\n')
    bytes.length--;
  return bytes.length;
}

#endif
