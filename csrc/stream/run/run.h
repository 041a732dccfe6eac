/* The state of one run, shared by the driver and the helpers of stage.h. Stages need none of it. */
#ifndef WEIR_STREAM_RUN_RUN_H
#define WEIR_STREAM_RUN_RUN_H

#include "base/memory.h"
#include "spill/file.h"
#include "stream/run/saving.h"
#include "stream/run/stage.h"
#include "task/task.h"

/* The Lua functions that a run relies on, in its first slots. lua/weir/stream/run.lua has them. */
typedef enum Service {
  SERVICE_FAIL = 1,
  SERVICE_PLAN,
  SERVICE_CLOSE,
  SERVICE_PAUSE,
  SERVICE_COUNT = SERVICE_PAUSE,
} Service;

typedef struct Call {
  int arguments, results;
  Handler then, otherwise;
} Call;

struct Run {
  Account *account; /* of the Lua state */
  Scheduler *scheduler;
  Stage root;       /* stands for the caller, and consumes the last stage */
  Stage *current;   /* the stage whose move it is */
  Stage *closing;   /* the stage that has finished, while it and its inputs are being closed */
  Call call;        /* the one asked for, or under way */
  Handler opened;   /* what follows stage_open_input */
  const char *file; /* the place of the item in hand, where known */
  int64_t line;
  uint64_t epoch;        /* changes whenever the user's Lua code may have run */
  bool careful;          /* some lifted step went back to Lua, against the planner's assumptions */
  References references; /* their table is STAGE_SLOTS, so the stages take their slots there too */
  Disk disk;
  Saving saving;
  int free_slots; /* the first block of a list; each links to the next from its first slot */
  uint64_t turn;  /* changes when `close` takes over from a drive that is suspended */
  uint64_t pause_at, clock_read_at;
  int until_clock;     /* pulls left before the clock is read */
  int pulls_per_clock; /* what that starts from */
  bool driving, calling, finished;
};

static inline void run_push_service(lua_State *L, Service service) {
  lua_rawgeti(L, STAGE_SLOTS, service);
}

/* Makes stages of the list of nodes at the top, source first, as a new `input` of `consumer`. */
void run_add_input(Stage *consumer, lua_State *L);

/* Frees a stage that has no inputs. With a Lua state, it first reports and gives up its slots. */
void run_remove_stage(Stage *stage, lua_State *L);

/* Frees all stages, with no call of Lua. A drive that is suspended then finds the run over. */
void run_abandon(Run *run);

/* Adds counts to the tally of the node at the top, as far as that node speaks for its stage. */
void run_report(lua_State *L, Counts counts);

/* Notes in the tally of the node at the top that its function ran in C. */
void run_note_lifted(lua_State *L);

/* As stage_reject or stage_fail, with the node to blame at the top and the error below it. */
Move run_blame(Stage *stage, lua_State *L, bool skippable);

/* A handler for an error while closing: it becomes the run's failure, unless there is one. */
Move run_fail_in_cleanup(Stage *stage, lua_State *L);

/* Puts the run back as it was when a reducible's function began to feed it an item. */
void reducible_regain(Stage *stage);

#endif
