#include "stream/holding.h"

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
