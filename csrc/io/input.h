/*
 * Where a decoder's bytes come from: a descriptor, or pieces that the owner feeds in. On the way
 * they may be unpacked and then recoded to UTF-8. Nothing here ever blocks on a pipe.
 */
#ifndef WEIR_IO_INPUT_H
#define WEIR_IO_INPUT_H

#include <iconv.h>

#include "base/stream_codec.h"
#include "io/window.h"

typedef struct InputOptions {
  bool is_text;        /* a byte-order mark is passed over */
  bool refuses_binary; /* such as Parquet, by its first bytes */
  bool has_limit;      /* a regular file is taken to end at `limit` */
  int64_t limit;
  const StreamCodec *codec; /* that unpacks the bytes, or NULL */
  const char *encoding;     /* an iconv name, or NULL; must outlive the input */
  size_t block;             /* the bytes that one step reads; at most WINDOW_BLOCK */
} InputOptions;

typedef enum InputStatus {
  INPUT_READ,    /* a step was made, which may not have added to the text yet */
  INPUT_BLOCKED, /* try again once `descriptor` can be read */
  INPUT_HUNGRY,  /* try again after setting `fed` or `fed_all` */
  INPUT_ENDED,
  INPUT_FAILED,
} InputStatus;

/* A zeroed Input is closed. */
typedef struct Input {
  InputOptions options;
  Window window; /* the result */
  bool is_open;
  bool at_start; /* the window may yet turn out to begin with a byte-order mark or a signature */
  int64_t bytes_read; /* as they were stored: before unpacking and the encoding */
  /* the origin */
  int descriptor; /* -1 if the input is fed */
  bool owns_descriptor;
  bool is_regular;     /* a file on disk, which is always ready */
  int64_t start, size; /* of such a file when it was opened: where reading began, and its end */
  Text fed;            /* what is left of the last piece */
  bool fed_all;
  /* unpacking */
  void *member;        /* the unpacker's state; to end while there is one is to be cut off */
  bool has_member;     /* one was begun */
  bool may_hold;       /* the unpacker may have output for which there was no room */
  CodecStatus verdict; /* of its last step */
  const char *fault;
  Window packed;
  /* the encoding */
  bool recodes;
  bool wants_bytes; /* `encoded` holds no whole character */
  iconv_t iconv;
  Window encoded;
} Input;

/* Opens a file, standard input for "-", or a fed input for NULL. Close it even after a failure. */
bool input_open(Input *input, const char *path, InputOptions options, Problem *problem);

/* Reads a block at most. It invalidates the text. */
InputStatus input_fill(Input *input, Problem *problem);

/* What has been read and not consumed, with a decoder's padding after it. */
static inline Text input_text(const Input *input) {
  Text text = window_text(&input->window);
  return (Text){text.bytes, input->at_start ? 0 : text.length};
}

static inline void input_consume(Input *input, size_t length) {
  input->window.used += length;
}

/* Whether the text is simply the bytes of a file on disk, which others may read for the input. */
static inline bool input_is_plain_file(const Input *input) {
  return input->is_regular && input->options.codec == NULL && !input->recodes && !input->at_start;
}

/* In a plain file: where the next byte is. */
static inline int64_t input_offset(const Input *input) {
  return input->start + input->bytes_read;
}

/* In a plain file: passes over bytes that were read elsewhere. */
static inline void input_skip(Input *input, size_t length) {
  input->bytes_read += (int64_t)length;
}

/* As input_skip, but adds those bytes, a block at most, to the text. False without memory. */
bool input_add(Input *input, Text bytes);

/* In a fed input: the bytes that have come and are not consumed; if it recodes, only whether any.
 */
size_t input_unread(const Input *input);
void input_drop_unread(Input *input);

/* Gives back the memory that it has no use for until more bytes come. */
void input_rest(Input *input);

void input_close(Input *input);

/* The size of a regular file, or of standard input for "-" if it is one; otherwise -1. */
int64_t input_size(const char *path);

bool input_knows_encoding(const char *encoding);

#endif
