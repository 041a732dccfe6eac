/* The numbers are those of state.h. */
#include "task/admission.h"
#include "task/tree.h"

#ifndef NDEBUG

/* Checking takes time in proportion to the tasks, so with more it is done less often. */
enum { TASKS_PER_TURN = 32 };

static size_t count_ready(const Link *queue) {
  size_t count = 0;
  for (const Link *link = queue->after; link != queue; link = link->after, count++)
    assert(RING_MEMBER(link, Task, queued)->phase == PHASE_READY); /* 2 */
  return count;
}

static void check_pool(const Pool *pool) {
  lua_Integer running = 0, queued = 0;
  for (const Link *link = pool->members.after; link != &pool->members; link = link->after) {
    const Task *task = RING_MEMBER(link, Task, member);
    assert(task->pool == pool);
    *(task->has_started ? &running : &queued) += 1;
  }
  assert(running == pool->running && queued == pool->queued && pool->admitted >= 0); /* 5 */
}

static void check_task(const Scheduler *scheduler, const Task *task) {
  const Task *parent = task->parent;
  assert(task->outcome == OUTCOME_NONE && task->ref != LUA_NOREF);                         /* 1 */
  assert(task->phase != PHASE_ENDED || !ring_is_empty(&task->children));                   /* 1 */
  assert(task->phase != PHASE_RUNNING || task == scheduler->outside);                      /* 2 */
  assert(task->runner != NULL ? task->runner->task == task : task->phase != PHASE_PARKED); /* 3 */
  assert(task->runner == NULL || (task->phase != PHASE_HELD && task->phase != PHASE_ENDED));
  assert(task->phase != PHASE_PARKED || !task_must_stop(task)); /* 4 */
  if (parent != NULL && parent != scheduler->outside)
    assert(!parent->is_cancelled || task->is_cancelled || task->is_shielded); /* 4 */
  if (task->pool != NULL && task->pool->members.after == &task->member)
    check_pool(task->pool);
  const Clock *clock = task->clock;
  assert(clock->id == 0 || (clock->timers == NULL) == ring_is_empty(&clock->listed)); /* 6 */
}

void scheduler_assert_invariants(const Scheduler *scheduler) {
  if (scheduler->switches % (scheduler->live_count / TASKS_PER_TURN + 1) != 0)
    return;
  size_t live = 0, ready = 0;
  for (const Task *task = scheduler->outside; task != NULL;
       task = task_walk(scheduler->outside, task, true)) {
    check_task(scheduler, task);
    live += task != scheduler->outside;
    ready += task->phase == PHASE_READY;
  }
  assert(live == scheduler->live_count && ring_is_empty(&scheduler->doomed));
  assert(ready == count_ready(&scheduler->round) + count_ready(&scheduler->next_round) +
                      count_ready(&scheduler->deferred));
}

#endif
