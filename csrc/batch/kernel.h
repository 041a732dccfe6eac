/*
 * The batch form of a step that treats each item by itself: a lifted function, a field selector,
 * `select`. Every such step also has a Lua function, which defines it. A kernel does the lanes
 * for which it is sure to give that function's result, and lets the others *exit*; those are then
 * run through the function, so a kernel never reports bad data itself.
 */
#ifndef WEIR_BATCH_KERNEL_H
#define WEIR_BATCH_KERNEL_H

#include "batch/batch.h"

/* What a step's result is for. */
typedef enum Role {
  ROLE_MAP,        /* the new item; nil is an error */
  ROLE_FILTER,     /* whether to keep the item */
  ROLE_FILTER_MAP, /* the new item; nil drops it */
  ROLE_FLAT_MAP,   /* the new item, which is an array; or from Lua, a stream */
  ROLE_TAP,        /* nothing */
  ROLE_KEY,        /* the next key of the item */
  ROLE_FOLD,       /* the next accumulator; only a reduce has such a function, and it is no step */
} Role;

static inline bool role_makes_item(Role role) {
  return role == ROLE_MAP || role == ROLE_FILTER_MAP || role == ROLE_FLAT_MAP;
}

/* The lanes that have exited, in no order. */
typedef struct Exits {
  Lane lanes[BATCH_LANES];
  uint32_t count;
  bool is_hurried; /* set by the caller: a kernel may take about a millisecond */
  bool took_long;  /* some did because a kernel had used all the time that it may take */
} Exits;

typedef enum LaneFate { LANE_KEPT, LANE_DROPPED, LANE_EXITED } LaneFate;

typedef struct Kernel Kernel;
typedef struct Binding Binding;

/* A kernel is never written to, so threads may share one. */
struct Kernel {
  /*
   * Rewrites the view `*batch` as the step's output (shape, columns and keys), in which items keep
   * their lanes and no cell is filled yet. It may pass on the input's columns, and never writes to
   * them. All memory, now and when the binding runs, comes from `arena`. NULL when that ran out.
   */
  Binding *(*bind)(const Kernel *kernel, Batch *batch, Arena *arena);
};

/*
 * A kernel tied to one input. It points at the input's cells and reads a lane only when that is
 * run, so cells may be filled after binding, and a lane may be run again with new input.
 */
struct Binding {
  /*
   * Fills the output for `*lanes`, and narrows them to those that are kept. A lane that exits is
   * added to `exits`, once. False without memory.
   */
  bool (*run)(Binding *binding, Selection *lanes, Exits *exits);
  /* The same for one lane, cheaply; without memory it exits. May be NULL: see binding_run_lane. */
  LaneFate (*run_lane)(Binding *binding, Lane lane);
};

static inline void exits_add(Exits *exits, Lane lane) {
  exits->lanes[exits->count++] = lane;
}

/* Binds a kernel and runs it on the selected lanes, which it narrows. False without memory. */
bool kernel_run(const Kernel *kernel, Batch *batch, Exits *exits, Arena *arena);

/* The work of `run_lane`, by `run`. */
LaneFate binding_run_as_vector(Binding *binding, Lane lane);

static inline LaneFate binding_run_lane(Binding *binding, Lane lane) {
  return binding->run_lane != NULL ? binding->run_lane(binding, lane)
                                   : binding_run_as_vector(binding, lane);
}

/* The work of `run`, by `run_lane`. */
bool binding_run_by_lane(Binding *binding, Selection *lanes, Exits *exits, Arena *arena);

/* The binding of a step whose output is complete once it is bound: it keeps every lane. */
Binding *binding_that_keeps(void);

/* The binding of a step that can do nothing with this input: every lane exits. */
Binding *binding_that_exits(void);

/* Gives the batch one more key. False without memory. */
bool batch_add_key(Batch *batch, Key key, Arena *arena);

#endif
