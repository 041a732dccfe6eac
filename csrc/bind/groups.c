#include "stream/groups.h"
#include "bind/bind.h"

void bind_groups(lua_State *L) {
  stage_register(L, &group_by_stage);
  stage_register(L, &aggregate_stage);
  stage_register(L, &distinct_stage);
  stage_register(L, &dedupe_stage);
  stage_register(L, &group_adjacent_stage);
}
