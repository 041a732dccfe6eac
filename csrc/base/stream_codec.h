/*
 * Compression a step at a time, as files take it. io/gzip.h and io/zip_packer.h are in the core,
 * and the others come from `weir.packing_core`, which loads on first use.
 */
#ifndef WEIR_BASE_STREAM_CODEC_H
#define WEIR_BASE_STREAM_CODEC_H

#include "base/text.h"

/* The most of its output that a member may ask an unpacker to remember: 128 MiB. */
enum { CODEC_MOST_WINDOW_BITS = 27 };

/* What a codec starts with. It outlives the codec's state. */
typedef struct CodecSetup {
  void *(*alloc)(size_t size);
  void (*release)(void *block);
  Text contents; /* for an archive: see io/zip_packer.h */
} CodecSetup;

/* A step moves `from` and `to` past what it has taken and made. Neither is longer than 1 GiB. */
typedef struct CodecStep {
  Text from;
  char *to;
  size_t room;
  const char *fault; /* after CODEC_DAMAGED */
} CodecStep;

/* What a packer is to reach, once it has taken all of `from`. */
typedef enum CodecGoal {
  CODEC_RUN,   /* nothing: it may hold bytes back */
  CODEC_FLUSH, /* a reader can unpack all that was given, if the format has a cheap way to that */
  CODEC_REST, /* it holds little memory; where members can follow one another, by ending this one */
  CODEC_END,
} CodecGoal;

typedef enum CodecStatus {
  CODEC_BUSY,  /* step again: a packer with the same goal, an unpacker with more bytes or room */
  CODEC_READY, /* a packer has reached its goal, and the member goes on */
  CODEC_ENDED, /* the member has, and only `close` is left */
  CODEC_DAMAGED,
  CODEC_TOO_WIDE, /* its window is past the limit */
  CODEC_NO_MEMORY,
} CodecStatus;

/* One direction of a codec. A state serves one member; gzip's word for a frame or a stream. */
typedef struct Coder {
  void *(*open)(const CodecSetup *setup); /* NULL without memory */
  CodecStatus (*step)(void *state, CodecStep *step, CodecGoal goal);
  void (*close)(void *state);
} Coder;

typedef struct StreamCodec {
  const char *name;
  bool may_be_padded; /* with zeros, after any member */
  Coder packer, unpacker;
} StreamCodec;

/* For a library that has left so much of the step's bytes and room. */
static inline void codec_advance(CodecStep *step, size_t bytes_left, size_t room_left) {
  if (bytes_left < step->from.length)
    step->from = text_after(step->from, step->from.length - bytes_left);
  step->to += step->room - room_left;
  step->room = room_left;
}

#endif
