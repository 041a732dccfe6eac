/*
 * The stage protocol. Stages are passive: they call neither each other nor Lua. The driver hands
 * one an event by calling a handler, which answers with a move; so the C stack stays flat however
 * many stages there are, and any callback can yield.
 *
 * A stage is made from a *node*, the table that the planner (lua/weir/stream/plan.lua) made for it.
 * Handlers run on the driver's Lua stack, with the item in hand at STAGE_ITEM. What a stage leaves
 * above it is still there after a call, and gone after any other move; Lua values that must last
 * go in the stage's slots. A handler may raise only when memory runs out, which ends the run.
 */
#ifndef WEIR_STREAM_RUN_STAGE_H
#define WEIR_STREAM_RUN_STAGE_H

#include <lua.h>

#include "base/problem.h"
#include "batch/references.h"
#include "parallel/errands.h"
#include "stream/run/node.h"
#include "value/stowage.h"

typedef struct Run Run;
typedef struct Stage Stage;
typedef struct Resumption Resumption;

typedef enum Move {
  MOVE_PULL,  /* ask `input` for more; with no input left, end or fail as the last one did */
  MOVE_AGAIN, /* ask this stage for output again; long work does this now and then */
  MOVE_ITEM,  /* hand on the item at STAGE_ITEM, with any keys above it */
  MOVE_BATCH, /* see stage_give_batch */
  MOVE_CALL,  /* see stage_call */
  MOVE_END,   /* close this stage and its inputs, and hand on the result at the top */
  MOVE_FAIL,  /* the same, with an error that is already in its final form */
  MOVE_CLOSE, /* the driver's own */
  MOVE_LEAVE, /* the driver's own */
} Move;

typedef Move (*Handler)(Stage *stage, lua_State *L);

/* How a loose item, or one of its keys, becomes a cell. Scalars are the same in every form. */
typedef enum CellForm {
  CELL_UNUSED,  /* it is null */
  CELL_ITSELF,  /* a table is opaque, and so keeps its identity */
  CELL_CONTENT, /* a table is read; functions and userdata are opaque */
  CELL_DATA,    /* a table is read; functions and userdata are refused */
} CellForm;

enum { THE_ITEM = -1 };

/* What a checkpoint keeps of a stage's input; see journal.h. These numbers are stored. */
typedef enum Journaling {
  JOURNAL_NONE,
  JOURNAL_CHOSEN, /* the lanes that the stage hands to stage_journal */
  JOURNAL_ALL,
} Journaling;

/* Every handler may be NULL. */
typedef struct StageClass {
  const char *name; /* in `core.stages` */
  size_t size;      /* of the struct that begins with a Stage; it starts zeroed */
  /* Reads the node at the absolute index `node`. Files and the like wait for the first pull. */
  void (*open)(Stage *stage, lua_State *L, int node);
  /* Downstream wants output. The default is MOVE_PULL. */
  Handler pull;
  /* The input gave an item; see stage_key for its keys. */
  Handler item;
  /* The input gave a batch, never an empty one. Without this, its items come one by one. */
  Move (*batch)(Stage *stage, lua_State *L, const Batch *batch);
  /*
   * In place of `item`: the run gathers loose items into batches (gather.c), with THE_ITEM and each
   * key in this form. Their opaque cells last until the next pull, unless `holder` keeps them.
   */
  CellForm (*form)(const Stage *stage, int key);
  /*
   * Whether a lane, which has its keys, may come later, together with those after it: taking it
   * can neither fail nor be seen by Lua, and gives nothing. That must hold whichever other lanes
   * with this answer come first. Memory and the disk may still run out. See stage_may_defer.
   */
  bool (*may_defer)(const Stage *stage, const Batch *batch, Lane lane);
  /* The input ended or `failed`; it is closed, and `input` is NULL. The default is MOVE_PULL. */
  Handler finish;
  /* Says what threads may do ahead with the input's batches; see stage_prepared. */
  void (*name_errands)(const Stage *stage, Errands *errands);
  /* The source has nothing for now; see stage_report_quiet. */
  Handler quiet;
  /*
   * For a checkpoint (resumption.h): the state as of the last mark, and whether that can be told
   * now, if not always. Any `restore` follows `open`, and finds `counts` as they were at the mark.
   */
  void (*save)(Stage *stage, lua_State *L, Saver *saver);
  void (*restore)(Stage *stage, lua_State *L, Loader *loader);
  bool (*can_save)(const Stage *stage);
  /* Comes before a pull, and before any save then, for a stage that can make a mark there. */
  void (*mark)(Stage *stage);
  /* Hands on the lanes that it holds back, and is asked until it says MOVE_PULL. */
  Handler flush;
  /* Adds to the node's tally in place of the default, which adds `counts`. */
  void (*report)(Stage *stage, lua_State *L);
  /* Frees what the stage holds in C. Called once, on every way out, after the node's `close`. */
  void (*release)(Stage *stage);
} StageClass;

/* The driver counts input and output. */
typedef struct Counts {
  int64_t input, output, dropped;
  int64_t spilled; /* bytes */
} Counts;

struct Stage {
  const StageClass *class;
  Run *run;
  Stage *input; /* the one that MOVE_PULL asks; a stage with several sets it before each pull */
  bool failed;  /* how the last input to finish did so; its result or error is in SLOT_OUTCOME */
  Counts counts;
  const Prepared *prepared; /* a stage may set this for the batch that it has just given */
  Holder holder;            /* of the Lua values that its cells refer to, in STAGE_SLOTS */
  bool keyed_by_item;       /* with `form`, a stage may open with this: items are their last key */
  Journaling journaling;    /* with `form`, it may set this before it pulls an input */
  bool reads_only_keys;     /* so its journal needs no items */
  Resumption *resumption;   /* NULL without a checkpoint */
  /* the driver's own */
  bool has_taken; /* since its last mark */
  bool relays;    /* the last batch was its input's, which gets back what is put back */
  Stage *consumer, *first_input, *next_input;
  Batch batch;           /* the last one given */
  Selection rest;        /* what the consumer has yet to take of it */
  uint64_t pushing_turn; /* the run's turn while a reducible's function is on the stack, or 0 */
  int first_slot;
  int nesting;     /* how many streams it is inside of, each opened by the one before */
  bool must_close; /* the node has a `close` that is yet to be called */
};

/* Places on the driver's stack. */
enum { STAGE_RUN = 1, STAGE_SLOTS, STAGE_ITEM };

/* A stage numbers its own slots from SLOT_OWN, and may have five. */
enum { SLOT_NODE, SLOT_OUTCOME, SLOT_OWN, SLOTS_PER_STAGE = SLOT_OWN + 5 };

static inline int stage_push(const Stage *stage, lua_State *L, int slot) {
  return lua_rawgeti(L, STAGE_SLOTS, stage->first_slot + slot);
}

/* Pops the top into a slot. */
static inline void stage_keep(const Stage *stage, lua_State *L, int slot) {
  lua_rawseti(L, STAGE_SLOTS, stage->first_slot + slot);
}

/* Pushes a field of the stage's node, and returns its type. */
int stage_push_field(const Stage *stage, lua_State *L, const char *name);

/* Sets a field of its node, for Lua to read. */
void stage_set_count(const Stage *stage, lua_State *L, const char *name, int64_t count);

/* Each key of an item takes two places above it: the value, and whether it is untyped (see Key). */
static inline int stage_key(int number) {
  return STAGE_ITEM + 1 + 2 * number;
}

/* Hands on the value at the top, which is not nil. */
Move stage_give_item(Stage *stage, lua_State *L);

/* As stage_give_item, for an item that is made of several and so has no one place in a file. */
Move stage_give_combined(Stage *stage, lua_State *L);

/* Hands on a batch, whose memory must last until the next pull. An empty one is MOVE_AGAIN. */
Move stage_give_batch(Stage *stage, const Batch *batch);

/* Whether the stage may hold a lane of its output back while Lua runs; see `may_defer`. */
static inline bool stage_may_defer(const Stage *stage, const Batch *batch, Lane lane) {
  const Stage *consumer = stage->consumer;
  return consumer->class->may_defer != NULL && consumer->class->may_defer(consumer, batch, lane);
}

/* A `form` for a stage that takes only data. */
CellForm stage_takes_data(const Stage *stage, int key);

/* A `form` for one that takes data as keys, and reads a loose item itself if it needs it. */
CellForm stage_takes_data_keys(const Stage *stage, int key);

/* A `may_defer` for a stage that takes anything. */
bool stage_defers_all(const Stage *stage, const Batch *batch, Lane lane);

/* Adds what the stage's consumer would have done ahead with the stage's batches. */
void stage_ask_errands(const Stage *stage, Errands *errands);

/* From a batch handler: the results of the errands for this whole batch, or NULL. */
const Prepared *stage_take_prepared(const Stage *stage);

/* The same, if the first is that of an errand with this subject. */
const Prepared *stage_prepared(const Stage *stage, const void *subject);

/* A batch handler that hands the batch on as it is. */
Move stage_pass_batch(Stage *stage, lua_State *L, const Batch *batch);

/* Hands on some lanes of the input's batch, without their keys; a loose item goes on as one. */
Move stage_give_lanes(Stage *stage, lua_State *L, const Batch *batch, Selection lanes);

/* From a batch handler: these last lanes were not taken, and come again at the next MOVE_PULL. */
void stage_put_back(Stage *stage, Selection rest);

/* Ends with no result. */
Move stage_end(Stage *stage, lua_State *L);

/*
 * Calls the function below the `arguments` at the top. It may yield. Then comes `then`, with the
 * results at the top, or `otherwise`, with the error there: stage_fail, stage_reject or another.
 */
Move stage_call(Stage *stage, int arguments, int results, Handler then, Handler otherwise);

/* Fails with the error at the top, which gains the stage's name and the item's place. */
Move stage_fail(Stage *stage, lua_State *L);

/*
 * As stage_fail, for the failure of the one item at STAGE_ITEM. If an on_error downstream skips
 * it, the stage is asked for output again.
 */
Move stage_reject(Stage *stage, lua_State *L);

/* The same two for a problem; the item is its `raw` text, or else the one in hand. */
Move stage_fail_with(Stage *stage, lua_State *L, const Problem *problem);
Move stage_reject_with(Stage *stage, lua_State *L, const Problem *problem);
Move stage_fail_no_memory(Stage *stage, lua_State *L);

/* Makes a lane of the input's batch the item in hand, with its keys and its place. */
void stage_unpack(Stage *stage, lua_State *L, const Batch *batch, Lane lane);

/* As stage_unpack, without the keys. */
void stage_unpack_item(Stage *stage, lua_State *L, const Batch *batch, Lane lane);

/* From a batch handler: unpacks the first lane, and puts the others back. */
void stage_unpack_first(Stage *stage, lua_State *L, const Batch *batch);

/* Calls the function in a slot on the item in hand, for one result; an error rejects the item. */
Move stage_call_on_item(Stage *stage, lua_State *L, int slot, Handler then);

/* Opens the stream at the top as a further input, makes it `input`, and goes on with `then`. */
Move stage_open_input(Stage *stage, lua_State *L, Handler then);

/* Handlers that only make their move. */
Move stage_pull(Stage *stage, lua_State *L);
Move stage_again(Stage *stage, lua_State *L);

/* As stage_fail, for an error that has its stage and place already. */
Move stage_fail_as_it_is(Stage *stage, lua_State *L);

/* Says whether the last item was only looked at, so that a pipe's `rest()` can take it back. */
void stage_set_peeked(const Stage *stage, lua_State *L, bool peeked);

/* For a source that waits: turns to the nearest stage downstream that has a `quiet`, if any. */
Move stage_report_quiet(Stage *stage, lua_State *L);

/* Checkpoints. The first three do nothing in a run that has none. */

/* For a source: it can go on from here, by the state that it would save. */
void stage_mark(Stage *stage);

/* From a batch handler, under JOURNAL_CHOSEN: these lanes have changed its state. */
bool stage_journal(Stage *stage, lua_State *L, const Batch *lanes, Problem *problem);

/* Between batches, for a stage that will not be able to save its state: JOURNAL_ALL from now on. */
bool stage_journal_all(Stage *stage, lua_State *L, Problem *problem);

/* A mark in the middle of a batch, with so many lanes yet to be taken and to be given. */
void stage_mark_within(Stage *stage, uint32_t untaken, uint32_t held);

/* A `can_save` for a stage whose state changes with what it takes, and when its input ends. */
bool stage_is_at_mark(const Stage *stage);

/* How many items a later run would drop after the stage's mark. */
int64_t stage_taken_since_mark(const Stage *stage);

/* Adds a class to the table `core.stages`, given `core` at the top. */
void stage_register(lua_State *L, const StageClass *class);

#endif
