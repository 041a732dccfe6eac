/* One input on its way through a decoder: what the reader and the follower share. */
#ifndef WEIR_STREAM_FILES_TRACK_H
#define WEIR_STREAM_FILES_TRACK_H

#include "format/decoder.h"
#include "io/input.h"
#include "stream/run/stage.h"

/* Zeroed, it is closed. It must not move while it has a decoder. */
typedef struct Track {
  Input input;
  Decoder *decoder;
  const char *file; /* for errors; or NULL */
  int64_t line;     /* on which its text starts */
  bool ended;       /* no bytes follow its text */
  bool starved;     /* the decoder can do no more with its text */
  bool is_opening;  /* it decodes only what stands above the rows, to go on from a later place */
} Track;

/* The options that a reader's node has. */
InputOptions track_options(lua_State *L, int node);

/* Goes on to another input; see input_open. The decoder keeps what files must agree on. */
bool track_open(Track *track, Stage *stage, lua_State *L, const char *path, InputOptions options,
                Problem *problem);

/* Reads a block at most. If it is INPUT_FAILED, the problem has its place. */
InputStatus track_fill(Track *track, Problem *problem);

/* Decodes from the front of the text into an arena, which it resets. `*used` is what it consumed.
 */
DecodeStatus track_decode(Track *track, Arena *arena, Decoded *decoded, Text *used);

/* Gives what a decoder made of the text that starts on `track->line`, and moves past it. */
Move track_hand_on(Track *track, Stage *stage, lua_State *L, DecodeStatus status, Decoded *decoded);

/* Whether the decoder is between rows, and could go on from here. If so, `notes` are its own. */
static inline bool track_tell(const Track *track, Buffer *notes) {
  const DecoderClass *class = track->decoder->class;
  buffer_clear(notes);
  return class->tell != NULL && class->tell(track->decoder, notes);
}

/* After the opening: goes on from a place, the table at an index, with `line` and `notes`. */
void track_seek(Track *track, lua_State *L, int place);

/* Sets those two fields of such a table. */
void track_note_place(int64_t line, const Buffer *notes, lua_State *L, int place);

void track_free(Track *track);

#endif
