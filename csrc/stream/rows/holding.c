#include "stream/rows/holding.h"

#include <inttypes.h>

#include "value/anchors.h"

Move holding_fail(Stage *stage, lua_State *L, const char *what) {
  Problem problem;
  stage_push_field(stage, L, "memory");
  problem_set(&problem, PROBLEM_LIMIT,
              "%s outgrew the %" PRId64 " bytes that a stage may hold; raise `memory` with "
              "weir.configure",
              what, (int64_t)lua_tointeger(L, -1));
  return stage_fail_with(stage, L, &problem);
}

/* Weighing takes long, so it waits until the whole heap would be too much, and then grows rarer. */
bool holding_is_over(const Stage *stage, lua_State *L, Budget *budget, size_t bytes) {
  const Holder *holder = &stage->holder;
  if (bytes > budget->memory || holder->kept == 0)
    return bytes > budget->memory;
  size_t heap = heap_size(L), room = budget->memory - bytes;
  if (heap <= room)
    return false;
  if (heap > budget->next_heap || holder->kept > budget->next_count || budget->weight > room) {
    budget->weight = anchors_weigh(L, holder, room);
    heap = heap_size(L);
    size_t spare = budget->weight < room ? room - budget->weight : 0;
    budget->next_heap = heap + (spare > budget->weight / 4 ? spare : budget->weight / 4);
    budget->next_count = 2 * (size_t)holder->kept;
  }
  return budget->weight > room;
}

static size_t estimate(lua_State *L, int index, int depth) {
  enum { OBJECT = 56, ENTRY = 48, DEEPEST = 3 };
  enum { MOST_NESTED_ENTRIES = 48 }; /* a larger table is more likely shared than the item's own */
  if (lua_type(L, index) == LUA_TSTRING)
    return OBJECT / 2 + lua_rawlen(L, index);
  if (!lua_istable(L, index) || depth == DEEPEST)
    return 0;
  size_t size = OBJECT;
  int entries = 0;
  for (lua_pushnil(L); lua_next(L, index); lua_pop(L, 1)) {
    size += ENTRY + estimate(L, lua_gettop(L), depth + 1);
    if (depth > 0 && ++entries == MOST_NESTED_ENTRIES) {
      lua_pop(L, 2);
      break;
    }
  }
  return size;
}

size_t holding_estimate(lua_State *L, int index) {
  return estimate(L, index, 0);
}
