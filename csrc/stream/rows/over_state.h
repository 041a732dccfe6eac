/*
 * What the parts of the `over` stage share.
 *
 *   over.c       Takes rows. If no column needs a later row, it gives them at once.
 *   over_wait.c  Otherwise they wait in a spool, until the oldest has all its answers.
 *   over_spill.c Past `memory` all rows wait, on disk, until the input has ended. The groups that
 *                it knows stay, and the keys of other rows are sorted by their hash, so that at the
 *                end their groups can be worked out a few at a time.
 */
#ifndef WEIR_STREAM_ROWS_OVER_STATE_H
#define WEIR_STREAM_ROWS_OVER_STATE_H

#include "relation/ranks.h"
#include "relation/windows.h"
#include "stream/rows/holding.h"
#include "stream/rows/shaper.h"

enum { SLOT_CULPRIT = SLOT_OWN };

typedef enum OverPhase { OVER_TAKE, OVER_CONCLUDE, OVER_REGATHER, OVER_RANK, OVER_GIVE } OverPhase;

typedef struct Over {
  Holding holding;
  Shaper shaper;
  Windows windows;
  Field *fields;       /* of its columns */
  WindowKind furthest; /* the last of their kinds */
  uint32_t key_count;
  uint32_t most_lanes; /* at a time */
  OverPhase phase;
  int64_t rows;    /* that it has taken */
  Problem refusal; /* of the item in SLOT_CULPRIT, if it has a code; it follows the rows before */
  /* waiting */
  Spool waiting;
  Answers answers;
  Ranks ranks;
  bool is_stuck; /* the oldest row lacked an answer when it was last looked at */
  Buffer cells;  /* packed, of one row */
  /* past `memory` */
  bool defers;
  ExternalSort deferred;
  uint64_t last_hash; /* that was taken from it */
  Arena fixed;
} Over;

static inline bool over_has_spilled(const Over *over) {
  return spill_file_is_open(&over->holding.file);
}

static inline bool over_has_stopped_short(const Over *over) {
  return over->holding.stage.failed || over->refusal.code != PROBLEM_NONE;
}

/* over.c */

/* Makes the results and the ordinals of a batch's lanes, which it returns; NULL without memory. */
Value *over_begin_lanes(Over *over, const Batch *batch, WindowLanes *lanes);

/* over_wait.c */

/* For rows whose `lanes` have been added, but for those that are deferred. */
bool over_hold(Over *over, lua_State *L, const Batch *rows, WindowLanes lanes, Problem *problem);

/* Hands on rows that have their answers, or else is MOVE_PULL. */
Move over_give_waiting(Over *over, lua_State *L);

/* Once the input has ended, failed or been refused: works for a moment, or gives rows. */
Move over_go_on(Over *over, lua_State *L);

/* over_spill.c */

/* Makes room if it has to, and then is MOVE_PULL, or after the input MOVE_AGAIN. */
Move over_check_size(Over *over, lua_State *L);

bool over_defer(Over *over, const Sifted *sifted, const Value *ordinals, Problem *problem);

/* Adds some deferred lanes, unless there are no more or their groups would be too many. */
bool over_regather(Over *over, bool *is_done, Problem *problem);

#endif
