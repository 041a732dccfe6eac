/*
 * How a stage of a run with a checkpoint goes on in a later process.
 *
 * Each stage is saved as it was at its last *mark*: a point at which it had dealt with all that it
 * had taken. A pull is one, and a source makes its own. The stage may have given more since, so its
 * consumer notes at its own mark how much it has *taken*, and a later run drops the difference.
 * Stages with no state thus can be saved at any moment.
 *
 * A stage with state either saves it, which it can only while that is still as at the mark, or has
 * its input kept in a journal (journal.h). Its mark then stays where the journal began.
 *
 * All of this is kept in the node's `record`, a weir.private.Record.
 */
#ifndef WEIR_STREAM_RUN_RESUMPTION_H
#define WEIR_STREAM_RUN_RESUMPTION_H

#include "stream/run/stage.h"

struct Resumption {
  Counts mark;
  int64_t taken;            /* of its output, by its consumer's mark */
  int64_t to_drop;          /* of its next output, since an earlier run has used it */
  int64_t rejected;         /* items that failed in it, and were skipped */
  int64_t rejected_at_mark; /* those after it fail again, */
  int64_t to_pass_over;     /* but are not reported again */
  bool is_journaled, has_ended;
  Problem damage; /* found as it was restored, if it has a code */
};

/* Once a stage is open: gives it a Resumption and its state, if its node has a record. */
void resumption_open(Stage *stage, lua_State *L, int node);

/* Pushes the record, and returns its index. */
int resumption_push_record(const Stage *stage, lua_State *L);

/* For the marks of a stage that has a journal: its input has been taken this far. */
void resumption_note_taken(const Stage *input, uint32_t untaken);

/* The memory in which the run saves and loads. */
Stowage *run_stowage(Run *run, lua_State *L);

/* Gives a stage the state in a loader, whose damage is then a problem. */
bool resumption_restore(Stage *stage, lua_State *L, Loader *loader, Problem *problem);

bool resumption_can_save(const Stage *stage);

/* Fills in the record. The `state` is left out unless it is to have one. */
bool resumption_save(Stage *stage, lua_State *L, bool with_state, Problem *problem);

/* The problem of a saver, as that of a checkpoint. Returns false. */
bool resumption_refuse(const Saver *saver, Problem *problem);

#define CHECKPOINT_DAMAGE "the checkpoint is damaged; remove it to start again"

#endif
