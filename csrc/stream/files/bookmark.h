/*
 * For a checkpoint: where a reader is in a file, and a hash of the text that it has used, by which
 * a later run tells whether that has changed. Both are kept in the file's `place`, a
 * weir.private.Place. Offsets count the text, as it is after unpacking and recoding.
 */
#ifndef WEIR_STREAM_FILES_BOOKMARK_H
#define WEIR_STREAM_FILES_BOOKMARK_H

#include "base/hash.h"
#include "stream/files/track.h"

/* Zeroed, it is in no file. */
typedef struct Bookmark {
  int64_t offset; /* of the text that is yet to be decoded */
  char last_byte; /* before that */
  Text unhashed;  /* the end of what has been, if it is still in the reader's hands */
  int64_t hashed; /* the hash is of this run's text up to here */
  Hasher *hasher; /* NULL if the file can be read only from its start */
  /* as of the reader's mark */
  int64_t marked, marked_line;
  char marked_byte;
  Buffer notes, next_notes;
  bool is_seeking; /* it has yet to arrive there */
} Bookmark;

/* For a track that has just been opened; `place` is an index. False without memory. */
bool bookmark_open(Bookmark *bookmark, Track *track, lua_State *L, int place);

/* The reader has decoded these bytes, which last until the next bookmark_mark. */
void bookmark_advance(Bookmark *bookmark, Text used);

/* All that it has decoded has been dealt with. Says whether it could go on from here. */
bool bookmark_mark(Bookmark *bookmark, const Track *track);

/*
 * While it `is_seeking`, in place of decoding: passes over what it can. False if the track has yet
 * to decode its opening, or to be filled; or with a problem that has a code.
 */
bool bookmark_seek(Bookmark *bookmark, Track *track, lua_State *L, int place, Problem *problem);

/* The hash then covers so many of the last batch's lanes too. */
void bookmark_save(Bookmark *bookmark, const Batch *batch, int64_t lanes, lua_State *L, int place);

void bookmark_free(Bookmark *bookmark);

#endif
