#include "task/tree.h"

#include "task/admission.h"
#include "task/line.h"

/* More than these are in one table. */
enum { MOST_LOOSE_ARGUMENTS = 8 };

Task *task_push_blank(lua_State *L, size_t size, int extras, int first, int count) {
  int before = TASK_NOTES + extras, places = count > MOST_LOOSE_ARGUMENTS ? 1 : count;
  Task *task = lua_newuserdatauv(L, size, before + places);
  *task = (Task){.ref = LUA_NOREF, .values = count, .first_argument = (uint8_t)(before + 1)};
  for (int i = 0; i < places; i++) {
    values_pack(L, first + i, first + (places == count ? i : count - 1));
    lua_setiuservalue(L, -2, task->first_argument + i);
  }
  ring_init(&task->children);
  ring_init(&task->sibling);
  ring_init(&task->queued);
  ring_init(&task->member);
  ring_init(&task->awaiters);
  return task;
}

void values_pack(lua_State *L, int first, int last) {
  if (first > last) {
    lua_pushnil(L);
  } else if (first == last) {
    lua_pushvalue(L, first);
  } else {
    lua_createtable(L, last - first + 1, 0);
    for (int i = first; i <= last; i++) {
      lua_pushvalue(L, i);
      lua_rawseti(L, -2, i - first + 1);
    }
  }
}

void values_unpack(lua_State *L, int count) {
  if (count == 1)
    return;
  int table = lua_gettop(L);
  if (count > 0)
    luaL_checkstack(L, count, "too many values");
  for (int i = 1; i <= count; i++)
    lua_rawgeti(L, table, i);
  lua_remove(L, table);
}

Task *task_push_with_body(lua_State *L, int extras, int body) {
  Task *task = task_push_blank(L, sizeof *task, extras, body + 1, lua_gettop(L) - body);
  lua_pushvalue(L, body);
  lua_setiuservalue(L, -2, TASK_VALUE);
  return task;
}

void task_take_arguments(lua_State *L, const Task *task, int index) {
  int places = task->values > MOST_LOOSE_ARGUMENTS ? 1 : task->values;
  for (int value = task->first_argument; value < task->first_argument + places; value++) {
    lua_getiuservalue(L, index, value);
    lua_pushnil(L);
    lua_setiuservalue(L, index, value);
  }
  if (places != task->values)
    values_unpack(L, task->values);
}

int task_push_note(lua_State *L, const Task *task, const char *name) {
  if (!task->has_notes) {
    lua_pushnil(L);
    return LUA_TNIL;
  }
  push_value_of(L, task->ref, TASK_NOTES);
  int type = lua_getfield(L, -1, name);
  lua_replace(L, -2);
  return type;
}

/* For the task at the top. */
static void inherit_scope(lua_State *L, const Scheduler *scheduler, Task *task, const Task *maker) {
  if (task_push_note(L, maker, "scope") == LUA_TNIL) {
    lua_pop(L, 1);
    return;
  }
  lua_pop(L, 1);
  lua_createtable(L, 0, 1);
  push_service(L, scheduler, SERVICE_SCOPE_OF);
  push_ref(L, maker->ref);
  lua_call(L, 1, 1);
  lua_setfield(L, -2, "scope");
  lua_setiuservalue(L, -2, TASK_NOTES);
  task->has_notes = true;
}

void task_adopt(lua_State *L, Scheduler *scheduler, Task *task, Task *parent) {
  const Task *maker = scheduler_current(scheduler);
  if (maker->has_notes)
    inherit_scope(L, scheduler, task, maker);
  lua_pushvalue(L, -1);
  if (scheduler->spare_count > 0)
    lua_rawseti(L, LUA_REGISTRYINDEX, task->ref = scheduler->spare_refs[--scheduler->spare_count]);
  else
    task->ref = luaL_ref(L, LUA_REGISTRYINDEX);
  if (parent->outcome != OUTCOME_NONE) /* from a log that is told of its end */
    parent = scheduler->outside;
  const Task *model = task->maker != NULL ? maker : parent;
  task->id = ++scheduler->tasks_made;
  task->parent = parent;
  task->clock = model->clock;
  task->clock->anchor.users++;
  task->quota = model->quota;
  if (task->quota != NULL)
    task->quota->anchor.users++;
  ring_insert_before(&parent->children, &task->sibling);
  scheduler->live_count++;
  task->is_shielded |= parent->shields > 0 && parent == maker;
  task->is_killed = model->is_killed;
  if (task->is_killed || (parent->is_cancelled && !task->is_shielded)) {
    push_value_of(L, task->is_killed ? model->ref : parent->ref, TASK_CAUSE);
    lua_setiuservalue(L, -2, TASK_CAUSE);
    task->is_cancelled = true;
  }
}

Task *task_walk(const Task *root, const Task *task, bool descends) {
  if (descends && !ring_is_empty(&task->children))
    return RING_MEMBER(task->children.after, Task, sibling);
  for (; task != root; task = task->parent) {
    if (task->sibling.after != &task->parent->children)
      return RING_MEMBER(task->sibling.after, Task, sibling);
  }
  return NULL;
}

/* Calls nothing, so the tree stands still. The cause is at the top. */
static void mark_cancelled(lua_State *L, Scheduler *scheduler, Task *task) {
  if (!task->is_cancelled) {
    lua_pushvalue(L, -1);
    set_value_of(L, task->ref, TASK_CAUSE);
    task->is_cancelled = true;
    task->was_told = task->phase == PHASE_ENDED;
  }
  if (task->phase == PHASE_HELD) {
    task->phase = PHASE_ENDED;
    task->was_told = true;
    ring_leave(&task->queued);
    ring_insert_before(&scheduler->doomed, &task->queued);
  } else if (task_must_stop(task)) {
    task_wake(scheduler, task);
  }
}

static void settle_doomed(lua_State *L, Scheduler *scheduler) {
  while (!ring_is_empty(&scheduler->doomed)) {
    Task *task = RING_MEMBER(scheduler->doomed.after, Task, queued);
    ring_leave(&task->queued);
    task_settle(L, scheduler, task);
  }
}

static void mark_subtree(lua_State *L, Scheduler *scheduler, Task *root) {
  for (Task *task = root; task != NULL;) {
    bool is_reached = !task->is_cancelled && (task == root || !task->is_shielded);
    if (is_reached)
      mark_cancelled(L, scheduler, task);
    task = task_walk(root, task, is_reached);
  }
}

void task_cancel(lua_State *L, Scheduler *scheduler, Task *task) {
  if (task->outcome == OUTCOME_NONE)
    mark_subtree(L, scheduler, task);
  lua_pop(L, 1);
  settle_doomed(L, scheduler);
}

void task_cancel_all(lua_State *L, Scheduler *scheduler, bool kill) {
  Task *outside = scheduler->outside;
  for (Task *task = outside; (task = task_walk(outside, task, kill || task == outside)) != NULL;) {
    task->is_killed |= kill;
    if (kill)
      mark_cancelled(L, scheduler, task);
    else
      mark_subtree(L, scheduler, task);
  }
  lua_pop(L, 1);
  settle_doomed(L, scheduler);
}

void task_fail(lua_State *L, Scheduler *scheduler, Task *task) {
  if (task == scheduler->outside || task->has_failed) {
    push_value_of(L, task->ref, TASK_VALUE);
    bool is_new = !(task->has_failed && lua_rawequal(L, -1, -2));
    lua_pop(L, 1);
    if (task == scheduler->outside)
      scheduler->has_lost_failure = true;
    if (is_new)
      scheduler_lose(L, scheduler);
    else
      lua_pop(L, 1);
    return;
  }
  set_value_of(L, task->ref, TASK_VALUE);
  task->has_failed = true;
  push_service(L, scheduler, CAUSE_FAILURE);
  task_cancel(L, scheduler, task);
}

void task_raise_cancellation(lua_State *L, Task *task) {
  task->was_told = true;
  push_value_of(L, task->ref, TASK_CAUSE);
  lua_error(L);
  __builtin_unreachable();
}

void task_release(lua_State *L, Scheduler *scheduler, Task *task) {
  anchor_release(L, &task->clock->anchor);
  for (Quota *quota = task->quota; quota != NULL && anchor_release(L, &quota->anchor);)
    quota = quota->outer;
  task->clock = NULL;
  task->quota = NULL;
  if (scheduler->spare_count < MOST_SPARE_REFS) {
    lua_pushboolean(L, false);
    lua_rawseti(L, LUA_REGISTRYINDEX, scheduler->spare_refs[scheduler->spare_count++] = task->ref);
  } else {
    luaL_unref(L, LUA_REGISTRYINDEX, task->ref);
  }
  task->ref = LUA_NOREF;
}

/* Calls the function at the top with the task, whether it is awaited, and its parent. */
static void tell_overseer(lua_State *L, Scheduler *scheduler, Task *task) {
  push_ref(L, task->ref);
  lua_pushboolean(L, line_first(&task->awaiters) != NULL);
  push_ref(L, task->parent->ref);
  if (!scheduler_call(L, 3, 0))
    task_fail(L, scheduler, task->parent);
}

static void report(lua_State *L, Scheduler *scheduler, Task *task) {
  if (task->pool != NULL) {
    if (task->has_failed || (task->takes_over && task->outcome == OUTCOME_CANCELLED)) {
      push_value_of(L, task->ref, TASK_OVERSEER);
      lua_getiuservalue(L, -1, POOL_ON_FAILURE);
      lua_replace(L, -2);
      tell_overseer(L, scheduler, task);
    }
    pool_remove(scheduler, task->pool, task);
  } else if (task->has_overseer) {
    if (!task->is_discreet || task->outcome != OUTCOME_DONE) {
      push_value_of(L, task->ref, TASK_OVERSEER);
      tell_overseer(L, scheduler, task);
    }
  } else if (task->has_failed && line_first(&task->awaiters) == NULL) {
    push_value_of(L, task->ref, TASK_VALUE);
    task_fail(L, scheduler, task->parent);
  }
}

static void call_before_settling(lua_State *L, Scheduler *scheduler, Task *task) {
  if (task_push_note(L, task, "before_settling") == LUA_TNIL) {
    lua_pop(L, 1);
    return;
  }
  push_ref(L, task->ref);
  if (!scheduler_call(L, 1, 0))
    task_fail(L, scheduler, task);
}

static bool may_settle(const Task *task) {
  return task->phase == PHASE_ENDED && !task->is_settling && ring_is_empty(&task->children);
}

/* Until a task has been reported it stays its parent's child, so that no callback settles that. */
void task_settle(lua_State *L, Scheduler *scheduler, Task *task) {
  while (may_settle(task)) {
    if (task->has_notes) {
      task->is_settling = true;
      call_before_settling(L, scheduler, task);
      task->is_settling = false;
      if (!may_settle(task))
        return;
    }
    task->is_settling = true;
    task->outcome = task->has_failed ? OUTCOME_FAILED
                    : task->was_told ? OUTCOME_CANCELLED
                                     : OUTCOME_DONE;
    if (task->quota != NULL && task->quota->task == task)
      task->quota->task = NULL;
    report(L, scheduler, task);
    line_serve_all(scheduler, &task->awaiters);
    Task *parent = task->parent;
    ring_leave(&task->sibling);
    task->parent = NULL;
    if (task != scheduler->running)
      task_release(L, scheduler, task);
    if (--scheduler->live_count == 0)
      line_serve_all(scheduler, &scheduler->awaiting_all);
    task = parent;
  }
}
