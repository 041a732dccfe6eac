/*
 * The input of a stage whose state a checkpoint does not save, in a file that only grows. A later
 * run gives the stage those batches again, and it comes to the same state, spilled or not.
 *
 * A journal is a stored format. Each entry is its length and its XXH3 hash, in 8 bytes each, and
 * then numbers and values as in value/stowage.h: a stage's state, which can only be the first, or a
 * batch. The node of the stage that gave the input has `journal`, the file's path, and its record
 * has `journal_size` and `journaling`.
 */
#ifndef WEIR_STREAM_RUN_JOURNAL_H
#define WEIR_STREAM_RUN_JOURNAL_H

#include "stream/run/stage.h"

/* Zeroed, there is none. */
typedef struct Journal {
  Journaling journaling; /* the most that the stage has asked for, in any run */
  char *path;            /* NULL until it is open */
  int descriptor;
  int64_t size, marked; /* in all, and as of the stage's last mark */
  int64_t replayed, to_replay;
  Buffer unwritten; /* the last of those bytes */
  Buffer entry;     /* the one being replayed */
  Arena arena;
} Journal;

/* The file has this size, or does not exist. */
bool journal_open(Journal *journal, const char *path, int64_t size, Problem *problem);

bool journal_add_state(Journal *journal, Stage *stage, lua_State *L, Problem *problem);

/* Its keys, and unless the stage `reads_only_keys`, its items. */
bool journal_add_batch(Journal *journal, const Stage *stage, lua_State *L, const Batch *batch,
                       Problem *problem);

static inline bool journal_is_replaying(const Journal *journal) {
  return journal->replayed < journal->to_replay;
}

/*
 * The next batch, which lasts until the next call; it is empty after the stage's state. The item of
 * one whose `original` is not 0 is left at the top.
 */
bool journal_replay(Journal *journal, Stage *stage, lua_State *L, Batch *batch, Problem *problem);

/* Writes what it holds, and tells the record. */
bool journal_save(Journal *journal, lua_State *L, int record, Problem *problem);

void journal_close(Journal *journal);

#endif
