#include "stream/rows/holding.h"

#include <inttypes.h>

Move holding_fail(Stage *stage, lua_State *L, const char *what) {
  Problem problem;
  stage_push_field(stage, L, "memory");
  problem_set(&problem, PROBLEM_LIMIT,
              "%s outgrew the %" PRId64 " bytes that a stage may hold; raise `memory` with "
              "weir.configure",
              what, (int64_t)lua_tointeger(L, -1));
  return stage_fail_with(stage, L, &problem);
}

void holding_new_table(const Stage *stage, lua_State *L, int slot) {
  lua_newtable(L);
  stage_keep(stage, L, slot);
}

int holding_push_table(const Stage *stage, lua_State *L, int slot) {
  stage_push(stage, L, slot);
  return lua_gettop(L);
}

bool holding_is_empty(const Stage *stage, lua_State *L, int slot) {
  int table = holding_push_table(stage, L, slot);
  lua_pushnil(L);
  bool is_empty = !lua_next(L, table);
  lua_settop(L, table - 1);
  return is_empty;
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
