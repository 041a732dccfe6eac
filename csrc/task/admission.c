#include "task/admission.h"

#include "task/line.h"

static lua_Integer count_free_places(const Pool *pool) {
  return pool->is_paused || pool->running > pool->limit ? 0 : pool->limit - pool->running;
}

bool pool_has_room(const Pool *pool) {
  return pool->queued + pool->admitted - count_free_places(pool) <
         (pool->backlog < 0 ? pool->limit : pool->backlog);
}

static void start(Scheduler *scheduler, Pool *pool, Task *task) {
  pool->queued--;
  pool->running++;
  task_start(scheduler, task);
}

void pool_add(Scheduler *scheduler, Pool *pool, Task *task) {
  task->pool = pool;
  pool->queued++;
  ring_insert_before(&pool->members, &task->member);
  if (task->takes_over || (ring_is_empty(&pool->queue) && count_free_places(pool) > 0))
    start(scheduler, pool, task);
  else
    ring_insert_before(&pool->queue, &task->queued);
}

void pool_remove(Scheduler *scheduler, Pool *pool, Task *task) {
  ring_leave(&task->member);
  if (task->has_started)
    pool->running--;
  else
    pool->queued--;
  pool->finished += !task->takes_over;
  pool_dispatch(scheduler, pool);
  line_serve_all(scheduler, &pool->watchers);
}

void pool_dispatch(Scheduler *scheduler, Pool *pool) {
  while (!ring_is_empty(&pool->queue) && count_free_places(pool) > 0)
    start(scheduler, pool, RING_MEMBER(pool->queue.after, Task, queued));
  while (pool_has_room(pool) && line_serve(scheduler, &pool->submitters))
    pool->admitted++;
}
