/*
 * The scheduler of one Lua state. Nothing outside this folder sees its fields.
 *
 * A task parks, and whatever it waits for wakes it. A wake may be for no reason, so the task looks
 * again. Code outside any task is the task `outside`, which parks by running the scheduler itself.
 * While it does not, luv's loop runs the scheduler, whoever turns that.
 *
 * Invariants, which invariants.c asserts in test builds:
 *   1. A task is live until it has an outcome. A live task has a live parent, up to `outside`, so
 *      it settles only after its children have.
 *   2. A live task is in just one phase. It is in a ready queue if and only if it is ready.
 *   3. A task has a runner from its first turn until its body ends. Only then can it be in a line
 *      or have a timer, and in at most one line.
 *   4. Cancelling a task cancels its children, but for those that a shield started. None is
 *      parked once it has been cancelled, unless it is in a shield.
 *   5. A pool's counts are those of its members.
 *   6. A virtual clock is listed if and only if it has a timer.
 *
 * Why no failure can break them:
 *   - Every object is a userdata without a finalizer, and is in the registry for as long as C
 *     points to it.
 *   - Only making an object takes memory, and that comes before anything is linked. Waking,
 *     cancelling, failing and settling take none.
 *   - No hook interrupts C. What C calls in Lua is protected, and finds the invariants holding.
 */
#ifndef WEIR_TASK_STATE_H
#define WEIR_TASK_STATE_H

#include <lauxlib.h>
#include <math.h>
#include <stdatomic.h>

#include "task/heap.h"
#include "task/ring.h"
#include "task/task.h"

typedef struct Task Task;
typedef struct Runner Runner;
typedef struct Pool Pool;

/* Keeps a userdata in the registry while it has users. */
typedef struct Anchor {
  int ref;
  size_t users;
} Anchor;

/* Milliseconds. A virtual clock gives back an integer where it was given integers. */
typedef struct Time {
  double ms;
  bool is_integer;
} Time;

typedef struct Clock {
  Anchor anchor; /* its users are live tasks and timers */
  uint64_t id;   /* 0 for the real one */
  Time time;     /* of a virtual one */
  HeapNode *timers;
  Link listed;
} Clock;

typedef struct Timer {
  HeapNode node;
  Clock *clock; /* while it is set */
  bool is_integer;
  Runner *sleeper; /* whom it serves; or NULL, and it calls a function of the userdata at `ref` */
  int ref;
} Timer;

/* A bound on the processor time of a task and of those that work for it. */
typedef struct Quota {
  Anchor anchor; /* its users are live tasks and inner quotas */
  struct Quota *outer;
  Task *task;  /* NULL once that has settled, which lifts the bound */
  double left; /* in milliseconds; below 0 it has been passed */
  bool is_used_up;
  bool has_expired; /* that is why its task was cancelled */
} Quota;

typedef enum Phase {
  PHASE_HELD, /* not yet started */
  PHASE_READY,
  PHASE_RUNNING,
  PHASE_PARKED,
  PHASE_ENDED, /* its body has, but perhaps not its children */
} Phase;

typedef enum Outcome { OUTCOME_NONE, OUTCOME_DONE, OUTCOME_FAILED, OUTCOME_CANCELLED } Outcome;

/* The user values of a task. */
enum {
  TASK_VALUE = 1, /* its body; then its results, or its failure */
  TASK_CAUSE,     /* of its cancellation */
  TASK_OVERSEER,  /* a function that is told when it has settled, or its pool */
  TASK_NOTES,     /* a table that is Lua's, made on demand */
  TASK_EXTRA,     /* only where asked for; then come its arguments */
};

struct Task {
  uint64_t id;
  Task *parent; /* NULL once it has settled */
  Task *maker;  /* whose work a helper does; its TASK_EXTRA */
  Runner *runner;
  Clock *clock;
  Quota *quota;
  Pool *pool;
  Link children, sibling; /* oldest first */
  Link queued;            /* in a ready queue; or while it is held, with whoever is to start it */
  Link member;            /* of its pool */
  Link awaiters;          /* a line */
  int ref;
  int values; /* how many arguments, and then results */
  unsigned shields;
  uint8_t phase, outcome;
  uint8_t first_argument; /* among its user values */
  bool has_started : 1, has_failed : 1, has_notes : 1, has_overseer : 1;
  bool is_cancelled : 1, is_settling : 1, was_awaited : 1;
  bool was_told : 1;     /* of its cancellation, which is then its outcome */
  bool is_shielded : 1;  /* a shield started it */
  bool insists : 1;      /* it is in a shield that holds even if it is killed */
  bool is_killed : 1;    /* shields do not hold, and none of the user's code runs any more */
  bool is_deferred : 1;  /* it is ready, but for the next poll */
  bool is_discreet : 1;  /* its overseer is not told that it is done */
  bool takes_over : 1;   /* the place of a pool's task that has failed */
  bool has_deadlock : 1; /* in RUNNER_DEADLOCK */
};

/* The user values of a runner. */
enum { RUNNER_THREAD = 1, RUNNER_WHAT, RUNNER_LINE, RUNNER_VALUE, RUNNER_DEADLOCK };

/* A coroutine that serves one task after another, and the wait that it is in. */
struct Runner {
  lua_State *thread; /* NULL for `outside` */
  int ref;
  Task *task;
  Link in_line; /* or among the idle */
  Timer timer;
  const char *what;   /* completes "waits for"; or NULL, for a task */
  uint64_t awaited;   /* the id of that */
  lua_CFunction then; /* goes on once it has been served */
  bool is_served;
  unsigned held_values; /* a bit for each user value of the wait */
};

/* The Lua functions and values that the scheduler relies on; lua/weir/task gives them by name. */
typedef enum Service {
  SERVICE_CHECK_WAIT,
  SERVICE_NEED_LOOP,
  SERVICE_TURN,
  SERVICE_BLOCK,
  SERVICE_STOP_BLOCKING,
  SERVICE_HAND_OVER,
  SERVICE_FINISH_CLOSING,
  SERVICE_SCOPE_OF,
  SERVICE_CLOSE_RESOURCES,
  SERVICE_LOSE,
  SERVICE_TRACE,
  SERVICE_POLL,
  SERVICE_DESCRIPTOR,
  SERVICE_OWN_SOURCE,
  CAUSE_FAILURE,
  CAUSE_QUOTA,
  CAUSE_INTERRUPT,
  CAUSE_GIVING_UP,
  ERROR_STRAY_YIELD,
  SERVICES,
} Service;

typedef struct Hook {
  lua_Hook call;
  int mask, count;
} Hook;

/* What bounds the turn of the running task; see watch.c. Times are by the real clock. */
typedef struct Watch {
  atomic_bool is_interrupted;
  bool allows_interrupts;
  bool is_on;  /* for this turn */
  bool raises; /* the hook does, where no shield holds */
  double give_up_at;
  double look_at;                    /* no quota can have run out before this */
  double charged_at, interrupted_at; /* these two by the thread's processor time */
  bool has_given_up;
  Hook hosts;
  int until_hosts; /* instructions */
} Watch;

enum { MOST_SPARE_REFS = 256 };

struct Scheduler {
  Task *outside, *running;
  Clock *real;
  Link round, next_round, deferred; /* the ready queues */
  Link doomed;                      /* held tasks that were cancelled, and are about to settle */
  Link virtual_clocks;              /* oldest first */
  Link idle_runners;
  Link awaiting_all; /* a line */
  size_t idle_count, live_count;
  uint64_t tasks_made, clocks_made, timers_made;
  uint64_t switches, switches_at_pause, rests;
  double turned_at;
  double poll_ends; /* HUGE_VAL but in a poll with a budget */
  double pause_at;  /* when the running task's run is to pause, at the latest */
  const char *ban;  /* why nothing may wait just now, if so */
  bool is_driving, is_blocking, has_budget, has_handed_over, has_loop, is_traced;
  bool has_lost_failure; /* a task without a parent has failed */
  Watch watch;
  int spare_refs[MOST_SPARE_REFS], spare_count; /* places in the registry that tasks have left */
  int services[SERVICES], task_class;
};

/* The functions of `core.tasks` have the scheduler as their upvalue. */
static inline Scheduler *scheduler_up(lua_State *L) {
  return lua_touserdata(L, lua_upvalueindex(1));
}

/* Adds such functions to the table at the top. */
void scheduler_set_functions(lua_State *L, Scheduler *scheduler, const luaL_Reg *functions);

/* Pushes a metatable that is its own `__index`, with such functions. */
void scheduler_new_class(lua_State *L, Scheduler *scheduler, const char *name,
                         const luaL_Reg *methods);

static inline Task *scheduler_current(const Scheduler *scheduler) {
  return scheduler->running != NULL ? scheduler->running : scheduler->outside;
}

static inline int push_ref(lua_State *L, int ref) {
  return lua_rawgeti(L, LUA_REGISTRYINDEX, ref);
}

static inline void push_service(lua_State *L, const Scheduler *scheduler, Service service) {
  push_ref(L, scheduler->services[service]);
}

/* Pushes a user value of the userdata at `ref`. */
static inline int push_value_of(lua_State *L, int ref, int number) {
  push_ref(L, ref);
  int type = lua_getiuservalue(L, -1, number);
  lua_replace(L, -2);
  return type;
}

/* Pops the top into one. */
static inline void set_value_of(lua_State *L, int ref, int number) {
  push_ref(L, ref);
  lua_pushvalue(L, -2);
  lua_setiuservalue(L, -2, number);
  lua_pop(L, 2);
}

/* Adds a user of the userdata at `index`. The first takes memory. */
static inline void anchor_hold(lua_State *L, Anchor *anchor, int index) {
  if (anchor->users == 0) {
    lua_pushvalue(L, index);
    anchor->ref = luaL_ref(L, LUA_REGISTRYINDEX);
  }
  anchor->users++;
}

/* Whether that was the last user. */
static inline bool anchor_release(lua_State *L, Anchor *anchor) {
  if (--anchor->users == 0)
    luaL_unref(L, LUA_REGISTRYINDEX, anchor->ref);
  return anchor->users == 0;
}

/* Whether its waits raise. */
static inline bool task_must_stop(const Task *task) {
  return task->is_cancelled && (task->shields == 0 || (task->is_killed && !task->insists));
}

/* The task whose work this one does, or NULL. */
static inline Task *task_principal(const Task *task) {
  return task->maker != NULL ? task->maker : task->parent;
}

#ifdef NDEBUG
#define scheduler_assert_invariants(scheduler) ((void)0)
#else
void scheduler_assert_invariants(const Scheduler *scheduler);
#endif

#endif
