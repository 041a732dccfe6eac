#include "task/pool.h"

#include "task/admission.h"
#include "task/handles.h"
#include "task/ready.h"
#include "task/tree.h"
#include "task/wait.h"

#define POOL_CLASS "weir.private.Pool"

enum { POOL = 1 };

static Pool *pool_at(lua_State *L) {
  return lua_touserdata(L, POOL);
}

static bool is_inside(const Scheduler *scheduler, const Pool *pool) {
  const Task *task = scheduler_current(scheduler);
  while (task != NULL && task->pool != pool)
    task = task_principal(task);
  return task != NULL;
}

/* A pool that no live task owns lends its tasks to the outermost task of the submitter. */
static Task *parent_for(const Scheduler *scheduler, const Pool *pool) {
  Task *outside = scheduler->outside, *parent = pool->owner;
  if (parent != outside && parent->outcome == OUTCOME_NONE)
    return parent;
  parent = scheduler_current(scheduler);
  while (task_principal(parent) != NULL && task_principal(parent) != outside)
    parent = task_principal(parent);
  return parent->outcome == OUTCOME_NONE ? parent : outside;
}

/* Takes in the task at the top. */
static int add(lua_State *L, Scheduler *scheduler, Task *task, Task *parent) {
  lua_pushvalue(L, POOL);
  lua_setiuservalue(L, -2, TASK_OVERSEER);
  task_adopt(L, scheduler, task, parent);
  pool_add(scheduler, pool_at(L), task);
  scheduler_notify(L, scheduler);
  return 1;
}

static int add_submitted(lua_State *L) {
  Scheduler *scheduler = scheduler_up(L);
  if (!scheduler->has_loop && parent_for(scheduler, pool_at(L)) == scheduler->outside)
    scheduler_need_loop(L, scheduler);
  return add(L, scheduler, lua_touserdata(L, -1), parent_for(scheduler, pool_at(L)));
}

static int add_admitted(lua_State *L) {
  pool_at(L)->admitted--;
  wait_return_nothing(L);
  return add_submitted(L);
}

/* pool:submit(f, ...). The task is made first, so that room is not given to one who cannot use it.
 */
static int submit(lua_State *L) {
  Pool *pool = pool_at(L);
  task_push_public(L, scheduler_up(L), 2);
  if (pool_has_room(pool) || is_inside(scheduler_up(L), pool))
    return add_submitted(L);
  return wait_in_line_of(L, POOL, &pool->submitters, "room in a pool", add_admitted);
}

/* pool:take_over(parent, f, ...) */
static int take_over(lua_State *L) {
  Task *task = task_push_public(L, scheduler_up(L), 3);
  task->takes_over = task->is_shielded = true;
  return add(L, scheduler_up(L), task, lua_touserdata(L, 2));
}

/* pool:counts(): queued, running, finished, and the limit. */
static int counts(lua_State *L) {
  const Pool *pool = pool_at(L);
  lua_pushinteger(L, pool->queued);
  lua_pushinteger(L, pool->running);
  lua_pushinteger(L, pool->finished);
  lua_pushinteger(L, pool->limit);
  return 4;
}

static int wait_for_change(lua_State *L) {
  return wait_in_line_of(L, POOL, &pool_at(L)->watchers, "the tasks of a pool",
                         wait_return_nothing);
}

static int dispatch(lua_State *L) {
  pool_dispatch(scheduler_up(L), pool_at(L));
  scheduler_notify(L, scheduler_up(L));
  return 0;
}

/* pool:set_paused(is_paused) */
static int set_paused(lua_State *L) {
  pool_at(L)->is_paused = lua_toboolean(L, 2);
  return dispatch(L);
}

/* pool:set_limit(limit) */
static int set_limit(lua_State *L) {
  pool_at(L)->limit = luaL_checkinteger(L, 2);
  return dispatch(L);
}

/* pool:cancel(cause). Cancelling calls Lua, which may change the members, so they are listed first.
 */
static int cancel(lua_State *L) {
  enum { CAUSE = 2, MEMBERS };
  Pool *pool = pool_at(L);
  lua_settop(L, CAUSE);
  lua_createtable(L, (int)(pool->queued + pool->running), 0);
  lua_Integer count = 0;
  for (Link *link = pool->members.after; link != &pool->members; link = link->after) {
    const Task *task = RING_MEMBER(link, Task, member);
    if (!task->takes_over) {
      push_ref(L, task->ref);
      lua_rawseti(L, MEMBERS, ++count);
    }
  }
  bool was_paused = pool->is_paused;
  pool->is_paused = true;
  for (lua_Integer i = 1; i <= count; i++) {
    lua_rawgeti(L, MEMBERS, i);
    lua_pushvalue(L, CAUSE);
    task_cancel(L, scheduler_up(L), lua_touserdata(L, -2));
    lua_pop(L, 1);
  }
  pool->is_paused = was_paused;
  return dispatch(L);
}

/* new_pool(limit, backlog, on_failure) */
static int new_pool(lua_State *L) {
  Task *owner = scheduler_current(scheduler_up(L));
  Pool *pool = lua_newuserdatauv(L, sizeof *pool, POOL_ON_FAILURE);
  *pool = (Pool){
      .owner = owner, .limit = luaL_checkinteger(L, 1), .backlog = luaL_optinteger(L, 2, -1)};
  ring_init(&pool->members);
  ring_init(&pool->queue);
  ring_init(&pool->submitters);
  ring_init(&pool->watchers);
  push_ref(L, owner->ref);
  lua_setiuservalue(L, -2, POOL_OWNER);
  lua_pushvalue(L, 3);
  lua_setiuservalue(L, -2, POOL_ON_FAILURE);
  luaL_setmetatable(L, POOL_CLASS);
  return 1;
}

void pool_register(lua_State *L, Scheduler *scheduler) {
  static const luaL_Reg methods[] = {
      {"submit", submit},         {"take_over", take_over},
      {"counts", counts},         {"wait_for_change", wait_for_change},
      {"set_paused", set_paused}, {"set_limit", set_limit},
      {"cancel", cancel},         {NULL, NULL},
  };
  static const luaL_Reg functions[] = {{"new_pool", new_pool}, {NULL, NULL}};
  scheduler_new_class(L, scheduler, POOL_CLASS, methods);
  lua_pop(L, 1);
  scheduler_set_functions(L, scheduler, functions);
}
