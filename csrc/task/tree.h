/*
 * How tasks begin, fail, are cancelled and settle. A failure goes to those who await the task; or
 * else to its overseer; or else to its parent, which is cancelled and ends with that failure. Later
 * ones go to the log.
 */
#ifndef WEIR_TASK_TREE_H
#define WEIR_TASK_TREE_H

#include "task/state.h"

#define TASK_CLASS "weir.Task"

/*
 * Pushes a task that is in no tree, of `size` bytes and with `extras` further user values. Its
 * arguments are the `count` values from `first` on.
 */
Task *task_push_blank(lua_State *L, size_t size, int extras, int first, int count);

/* The same, with the function at `body` and all above that as its arguments. */
Task *task_push_with_body(lua_State *L, int extras, int body);

/* Pushes the arguments of the task at `index`, which lets go of them. */
void task_take_arguments(lua_State *L, const Task *task, int index);

/* Makes the task at the top a held child. Once this has returned, the task must be seen to. */
void task_adopt(lua_State *L, Scheduler *scheduler, Task *task, Task *parent);

/* Pushes the values from `first` to `last` as one: nil, the value, or a table of them. */
void values_pack(lua_State *L, int first, int last);

/* Replaces such a value at the top with the `count` that it stands for. */
void values_unpack(lua_State *L, int count);

/* Pushes a field of a live task's notes, and returns its type. */
int task_push_note(lua_State *L, const Task *task, const char *name);

/* Cancels a task for the cause at the top, which it pops. */
void task_cancel(lua_State *L, Scheduler *scheduler, Task *task);

/* The same for every task, and to `kill` them makes no shield hold. */
void task_cancel_all(lua_State *L, Scheduler *scheduler, bool kill);

/* Pops an error, with which the task ends unless it has one. */
void task_fail(lua_State *L, Scheduler *scheduler, Task *task);

/* Gives a task its outcome, if it has ended and so have its children. */
void task_settle(lua_State *L, Scheduler *scheduler, Task *task);

/* Lets go of a settled task. The runner does so for the running one. */
void task_release(lua_State *L, Scheduler *scheduler, Task *task);

_Noreturn void task_raise_cancellation(lua_State *L, Task *task);

static inline void task_check_cancelled(lua_State *L, Task *task) {
  if (task_must_stop(task))
    task_raise_cancellation(L, task);
}

/* The task after this one in a walk of those below `root`, parents first; or NULL. */
Task *task_walk(const Task *root, const Task *task, bool descends);

#endif
