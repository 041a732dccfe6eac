/* Lines: tasks that wait for one thing, in the order in which they came. */
#ifndef WEIR_TASK_LINE_H
#define WEIR_TASK_LINE_H

#include "task/ready.h"

/* The first waiter that has not been cancelled, or NULL. Those before it leave the line. */
static inline Runner *line_first(Link *line) {
  while (!ring_is_empty(line)) {
    Runner *first = RING_MEMBER(line->after, Runner, in_line);
    if (!task_must_stop(first->task))
      return first;
    ring_leave(&first->in_line);
  }
  return NULL;
}

static inline void runner_serve(Scheduler *scheduler, Runner *runner) {
  ring_leave(&runner->in_line);
  runner->is_served = true;
  task_wake(scheduler, runner->task);
}

/* Whether there was a waiter. */
static inline bool line_serve(Scheduler *scheduler, Link *line) {
  Runner *first = line_first(line);
  if (first != NULL)
    runner_serve(scheduler, first);
  return first != NULL;
}

static inline void line_serve_all(Scheduler *scheduler, Link *line) {
  while (line_serve(scheduler, line))
    continue;
}

#endif
