/* Which of a pool's tasks may run, and who may submit more. */
#ifndef WEIR_TASK_ADMISSION_H
#define WEIR_TASK_ADMISSION_H

#include "task/state.h"

/* The user values of a pool. */
enum { POOL_OWNER = 1, POOL_ON_FAILURE };

struct Pool {
  Task *owner;
  lua_Integer limit, backlog; /* a backlog below 0 follows the limit */
  lua_Integer queued, running, finished;
  lua_Integer admitted; /* submitters that were given room, and have yet to take it */
  Link members, queue;  /* oldest first */
  Link submitters, watchers;
  bool is_paused;
};

bool pool_has_room(const Pool *pool);

/* Takes in a held task, which starts if it may. */
void pool_add(Scheduler *scheduler, Pool *pool, Task *task);

/* Lets go of a task that has settled. */
void pool_remove(Scheduler *scheduler, Pool *pool, Task *task);

/* Starts what may start, and serves the submitters for whom there is room. */
void pool_dispatch(Scheduler *scheduler, Pool *pool);

#endif
