#include "task/mapping.h"

#include "task/line.h"
#include "task/queue.h"
#include "task/tree.h"
#include "task/wait.h"
#include "value/error.h"

#define MAPPING_CLASS "weir.private.Mapping"

/* The user values of a mapping. All but the first two are fields of its settings. */
enum { BODY = 1, EARLY, OUT, CONSUMERS, PRODUCERS, CALL, REJECT, OVERSEE, ON_FINISH };

typedef struct Mapping {
  lua_Integer limit, running;
  lua_Integer added, handed_on; /* jobs so far, which also numbers them */
  lua_Integer early;            /* results that wait for their turn, by number in EARLY */
  Link startable;
  Link *consumers, *producers;
  Queue *out;
  bool is_ordered, has_on_finish, is_stopped;
} Mapping;

enum { JOB_FILE = TASK_EXTRA };

typedef struct Job {
  Task task;
  lua_Integer number, line;
} Job;

static void dispatch(Scheduler *scheduler, Mapping *mapping) {
  for (; mapping->running < mapping->limit && !ring_is_empty(&mapping->startable);
       mapping->running++)
    task_start(scheduler, RING_MEMBER(mapping->startable.after, Task, queued));
}

/* A job's body. It has the mapping as its second upvalue. */

enum { ITEM = 1, RESULT, OUTS, EARLY_RESULTS };

#define OWN_MAPPING lua_upvalueindex(2)

/* Pops a result, if there is one. */
static void hand_on(lua_State *L, Scheduler *scheduler, Mapping *mapping, bool has_result) {
  if (has_result) {
    queue_append(L, OUTS);
    line_serve(scheduler, mapping->consumers);
  }
  mapping->handed_on++;
}

/* The table stands for an item that was skipped. */
static void keep_early(lua_State *L, Mapping *mapping, const Job *job, bool has_result) {
  lua_getiuservalue(L, OWN_MAPPING, EARLY);
  lua_pushvalue(L, has_result ? RESULT : EARLY_RESULTS);
  lua_rawseti(L, EARLY_RESULTS, job->number);
  mapping->early++;
}

static void hand_on_early(lua_State *L, Scheduler *scheduler, Mapping *mapping) {
  lua_getiuservalue(L, OWN_MAPPING, EARLY);
  for (; lua_rawgeti(L, EARLY_RESULTS, mapping->handed_on) != LUA_TNIL; mapping->early--) {
    hand_on(L, scheduler, mapping, !lua_rawequal(L, -1, EARLY_RESULTS));
    lua_settop(L, EARLY_RESULTS);
    lua_pushnil(L);
    lua_rawseti(L, EARLY_RESULTS, mapping->handed_on - 1);
  }
}

/* RESULT is at the top. */
static int finish(lua_State *L, Scheduler *scheduler, bool has_result) {
  Mapping *mapping = lua_touserdata(L, OWN_MAPPING);
  const Job *job = (Job *)scheduler->running;
  if (mapping->is_stopped)
    return 0;
  lua_getiuservalue(L, OWN_MAPPING, OUT);
  if (mapping->is_ordered && job->number != mapping->handed_on) {
    keep_early(L, mapping, job, has_result);
  } else {
    if (has_result)
      lua_pushvalue(L, RESULT);
    hand_on(L, scheduler, mapping, has_result);
    if (mapping->early > 0)
      hand_on_early(L, scheduler, mapping);
  }
  if (mapping->has_on_finish) {
    lua_getiuservalue(L, OWN_MAPPING, ON_FINISH);
    push_ref(L, scheduler->running->ref);
    lua_call(L, 1, 0);
  }
  mapping->running--;
  dispatch(scheduler, mapping);
  line_serve_all(scheduler, mapping->producers);
  return 0;
}

static const Job *own_job(lua_State *L, const Scheduler *scheduler, lua_KContext id) {
  if (scheduler->running == NULL || scheduler->running->id != (uint64_t)id)
    error_raise_usage(L, "a task's coroutine was resumed by other code");
  return (const Job *)scheduler->running;
}

static int after_skipping(lua_State *L, int status, lua_KContext id) {
  (void)status;
  own_job(L, scheduler_up(L), id);
  lua_settop(L, RESULT);
  return finish(L, scheduler_up(L), false);
}

static int after_call(lua_State *L, int status, lua_KContext id) {
  Scheduler *scheduler = scheduler_up(L);
  const Job *job = own_job(L, scheduler, id);
  bool has_returned = status == LUA_OK || status == LUA_YIELD;
  if (has_returned && !lua_isnil(L, RESULT))
    return finish(L, scheduler, true);
  lua_getiuservalue(L, OWN_MAPPING, REJECT);
  lua_insert(L, RESULT);
  lua_pushboolean(L, has_returned);
  lua_pushvalue(L, ITEM);
  push_value_of(L, job->task.ref, JOB_FILE);
  lua_pushinteger(L, job->line);
  lua_callk(L, 5, 0, id, after_skipping);
  return after_skipping(L, LUA_OK, id);
}

static int work(lua_State *L) {
  lua_KContext id = (lua_KContext)scheduler_up(L)->running->id;
  lua_getiuservalue(L, OWN_MAPPING, CALL);
  lua_pushvalue(L, ITEM);
  return after_call(L, lua_pcallk(L, 1, 1, 0, id, after_call), id);
}

/* Methods */

enum { MAPPING = 1 };

static bool has_room(const Mapping *mapping) {
  return (mapping->added - mapping->handed_on + queue_count(mapping->out)) / 2 < mapping->limit;
}

static void make_startable(Scheduler *scheduler, Mapping *mapping, Task *job) {
  if (job->phase == PHASE_HELD)
    ring_insert_before(&mapping->startable, &job->queued);
  dispatch(scheduler, mapping);
}

bool mapping_add(lua_State *L, Scheduler *scheduler, bool is_blocked) {
  int own = lua_gettop(L) + 1, line = own - 1, file = own - 2, item = own - 3, index = own - 4;
  Mapping *mapping = lua_touserdata(L, index);
  Job *job = (Job *)task_push_blank(L, sizeof *job, 1, item, 1);
  job->line = 0;
  job->task.has_overseer = job->task.is_discreet = true;
  lua_getiuservalue(L, index, BODY);
  lua_setiuservalue(L, own, TASK_VALUE);
  lua_getiuservalue(L, index, OVERSEE);
  lua_setiuservalue(L, own, TASK_OVERSEER);
  if (!lua_isnil(L, file)) {
    lua_pushvalue(L, file);
    lua_setiuservalue(L, own, JOB_FILE);
    job->line = lua_tointeger(L, line);
  }
  task_adopt(L, scheduler, &job->task, scheduler->running);
  job->number = mapping->added++;
  if (job->task.is_cancelled) /* nothing would cancel it again, so it must not stay held */
    task_start(scheduler, &job->task);
  else if (!is_blocked)
    make_startable(scheduler, mapping, &job->task);
  return has_room(mapping) && !job->task.is_cancelled;
}

/* mapping:add(item, file, line, is_blocked) */
static int add(lua_State *L) {
  bool is_blocked = lua_toboolean(L, 5);
  lua_settop(L, 4);
  mapping_add(L, scheduler_up(L), is_blocked);
  return 1;
}

/* mapping:unblock(job). It starts once the job that calls this has left its place. */
static int unblock(lua_State *L) {
  make_startable(scheduler_up(L), lua_touserdata(L, MAPPING), lua_touserdata(L, 2));
  return 0;
}

static int wait_for_room(lua_State *L) {
  const Mapping *mapping = lua_touserdata(L, MAPPING);
  if (!has_room(mapping))
    return wait_in_line_of(L, MAPPING, mapping->producers, "room among the calls", wait_for_room);
  wait_return_nothing(L);
  task_check_cancelled(L, scheduler_up(L)->running);
  return 0;
}

static int is_idle(lua_State *L) {
  lua_pushboolean(L, ((const Mapping *)lua_touserdata(L, MAPPING))->running == 0);
  return 1;
}

static int stop(lua_State *L) {
  ((Mapping *)lua_touserdata(L, MAPPING))->is_stopped = true;
  return 0;
}

/* Copies a setting into a user value of the mapping at the top. NULL if it is no userdata. */
static void *take_setting(lua_State *L, const char *name, int value) {
  lua_getfield(L, 1, name);
  void *address = lua_touserdata(L, -1);
  lua_setiuservalue(L, -2, value);
  return address;
}

/* new_mapping(settings) */
static int new_mapping(lua_State *L) {
  lua_getfield(L, 1, "limit");
  bool has_on_finish = lua_getfield(L, 1, "on_finish") != LUA_TNIL;
  Mapping *mapping = lua_newuserdatauv(L, sizeof *mapping, ON_FINISH);
  *mapping = (Mapping){.limit = lua_tointeger(L, -3), .has_on_finish = has_on_finish};
  ring_init(&mapping->startable);
  mapping->out = take_setting(L, "out", OUT);
  lua_getfield(L, 1, "is_ordered");
  mapping->is_ordered = lua_toboolean(L, -1);
  lua_pop(L, 1);
  lua_newtable(L);
  lua_setiuservalue(L, -2, EARLY);
  mapping->consumers = take_setting(L, "consumers", CONSUMERS);
  mapping->producers = take_setting(L, "producers", PRODUCERS);
  take_setting(L, "call", CALL);
  take_setting(L, "reject", REJECT);
  take_setting(L, "oversee", OVERSEE);
  take_setting(L, "on_finish", ON_FINISH);
  lua_pushvalue(L, lua_upvalueindex(1));
  lua_pushvalue(L, -2);
  lua_pushcclosure(L, work, 2);
  lua_setiuservalue(L, -2, BODY);
  luaL_setmetatable(L, MAPPING_CLASS);
  return 1;
}

void mapping_register(lua_State *L, Scheduler *scheduler) {
  static const luaL_Reg methods[] = {
      {"add", add},         {"unblock", unblock}, {"wait_for_room", wait_for_room},
      {"is_idle", is_idle}, {"stop", stop},       {NULL, NULL},
  };
  static const luaL_Reg functions[] = {{"new_mapping", new_mapping}, {NULL, NULL}};
  scheduler_new_class(L, scheduler, MAPPING_CLASS, methods);
  lua_pop(L, 1);
  scheduler_set_functions(L, scheduler, functions);
}
