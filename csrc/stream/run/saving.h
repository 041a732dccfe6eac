/*
 * When a run with a checkpoint is saved: from time to time, as it fails, and for `keep` as its
 * input ends. Either all its stages are saved or none is, and the last checkpoint then stands. The
 * run's function for it (run_save_with) writes the records to the file.
 */
#ifndef WEIR_STREAM_RUN_SAVING_H
#define WEIR_STREAM_RUN_SAVING_H

#include "stream/run/stage.h"

/* The root's slots. The last has the error or the result that waits for a save. */
enum { SLOT_STOWAGE = SLOT_OWN, SLOT_SAVE, SLOT_AFTER_SAVE };

typedef enum Occasion { OCCASION_NONE, OCCASION_DUE, OCCASION_END, OCCASION_FAILURE } Occasion;

/* Zeroed, the run is never saved. */
typedef struct Saving {
  bool is_on;
  uint64_t due_at;
  Occasion occasion; /* of the save that is under way */
  Stage *origin;     /* whose move it was when that began */
  Stage *flushing;   /* has just handed on lanes that it held back */
  Stowage *stowage;
} Saving;

/* For when a stage is asked, and a save is due or under way. False if the stage is to go on. */
bool saving_takes_turn(Stage *stage, lua_State *L, Move *move);

/* These have the result or the error at the top, and close the stage or the run in the end. */
Move saving_end(Stage *stage, lua_State *L);
Move saving_fail(Run *run, lua_State *L);

/* run:save_with(save, ms): `save(occasion)` comes after `ms`, and returns the next such time. */
int run_save_with(lua_State *L);

#endif
