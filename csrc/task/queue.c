#include "task/queue.h"

#include <lauxlib.h>
#include <stdbool.h>

typedef enum Overflow {
  OVERFLOW_WAIT,
  OVERFLOW_DROP_NEWEST,
  OVERFLOW_DROP_OLDEST,
  OVERFLOW_FAIL
} Overflow;

/* The items are in a ring: a Lua table, the queue's user value, that doubles when it is full. */
struct Queue {
  lua_Integer size, count;
  lua_Integer first, ring; /* the ring's length is a power of two */
  Overflow overflow;
  bool is_sealed;
};

enum { QUEUE = 1, ITEM, IS_AWAITED };

static lua_Integer place_of(const Queue *queue, lua_Integer rank) {
  return ((queue->first + rank) & (queue->ring - 1)) + 1;
}

lua_Integer queue_count(const Queue *queue) {
  return queue->count;
}

bool queue_is_sealed(const Queue *queue) {
  return queue->is_sealed;
}

/* Replaces the ring at the top. */
static void grow(lua_State *L, int index, Queue *queue) {
  lua_createtable(L, queue->ring < INT_MAX / 2 ? 2 * (int)queue->ring : 0, 0);
  for (lua_Integer rank = 0; rank < queue->count; rank++) {
    lua_rawgeti(L, -2, place_of(queue, rank));
    lua_rawseti(L, -2, rank + 1);
  }
  lua_copy(L, -1, -2);
  lua_setiuservalue(L, index, 1);
  queue->first = 0;
  queue->ring *= 2;
}

void queue_append(lua_State *L, int index) {
  Queue *queue = lua_touserdata(L, index);
  lua_getiuservalue(L, index, 1);
  if (queue->count == queue->ring)
    grow(L, index, queue);
  lua_pushvalue(L, -2);
  lua_rawseti(L, -2, place_of(queue, queue->count));
  lua_pop(L, 2);
  queue->count++;
}

void queue_peek(lua_State *L, int index) {
  const Queue *queue = lua_touserdata(L, index);
  lua_getiuservalue(L, index, 1);
  lua_rawgeti(L, -1, queue->count > 0 ? place_of(queue, 0) : 0);
  lua_replace(L, -2);
}

/* The ring is at `ring`, once one more value has been pushed. */
static void remove_oldest(lua_State *L, Queue *queue, int ring) {
  lua_pushboolean(L, false);
  lua_rawseti(L, ring, place_of(queue, 0));
  queue->first++;
  queue->count--;
}

void queue_remove_oldest(lua_State *L, int index) {
  lua_getiuservalue(L, index, 1);
  remove_oldest(L, lua_touserdata(L, index), -2);
  lua_pop(L, 1);
}

static bool has_no_room(const Queue *queue, bool is_awaited) {
  return queue->count - is_awaited >= queue->size;
}

static int put(lua_State *L) {
  const Queue *queue = lua_touserdata(L, QUEUE);
  bool is_full = has_no_room(queue, lua_toboolean(L, IS_AWAITED));
  bool drops = is_full &&
               (queue->overflow == OVERFLOW_DROP_NEWEST || queue->overflow == OVERFLOW_DROP_OLDEST);
  bool is_taken = !is_full || (queue->overflow == OVERFLOW_DROP_OLDEST && queue->count > 0);
  if (is_taken) {
    if (is_full)
      queue_remove_oldest(L, QUEUE);
    lua_settop(L, ITEM);
    queue_append(L, QUEUE);
  }
  lua_pushboolean(L, is_taken);
  lua_pushinteger(L, drops);
  return 2;
}

static int is_full(lua_State *L) {
  lua_pushboolean(L, has_no_room(lua_touserdata(L, QUEUE), lua_toboolean(L, 2)));
  return 1;
}

static int peek(lua_State *L) {
  queue_peek(L, QUEUE);
  return 1;
}

static int take(lua_State *L) {
  Queue *queue = lua_touserdata(L, QUEUE);
  if (queue->count == 0) {
    lua_pushnil(L);
    return 1;
  }
  lua_getiuservalue(L, QUEUE, 1);
  lua_rawgeti(L, -1, place_of(queue, 0));
  remove_oldest(L, queue, -3);
  return 1;
}

static int seal(lua_State *L) {
  ((Queue *)lua_touserdata(L, QUEUE))->is_sealed = true;
  return 0;
}

static int length(lua_State *L) {
  lua_pushinteger(L, ((const Queue *)lua_touserdata(L, QUEUE))->count);
  return 1;
}

/* Its upvalue is the metatable. */
static int new_queue(lua_State *L) {
  static const char *const policies[] = {"wait", "drop_newest", "drop_oldest", "fail", NULL};
  Queue made = {.size = luaL_optinteger(L, 1, LUA_MAXINTEGER),
                .ring = 1,
                .overflow = (Overflow)luaL_checkoption(L, 2, "wait", policies)};
  *(Queue *)lua_newuserdatauv(L, sizeof made, 1) = made;
  lua_createtable(L, 1, 0);
  lua_setiuservalue(L, -2, 1);
  lua_pushvalue(L, lua_upvalueindex(1));
  lua_setmetatable(L, -2);
  return 1;
}

void queue_register(lua_State *L) {
  static const luaL_Reg methods[] = {{"put", put},   {"is_full", is_full}, {"peek", peek},
                                     {"take", take}, {"seal", seal},       {"__len", length},
                                     {NULL, NULL}};
  luaL_newlib(L, methods);
  lua_pushvalue(L, -1);
  lua_setfield(L, -2, "__index");
  lua_pushcclosure(L, new_queue, 1);
  lua_setfield(L, -2, "new_queue");
}
