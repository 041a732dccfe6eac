#include <lauxlib.h>

#include "bind/bind.h"

int luaopen_weir_core(lua_State *L) {
  luaL_checkversion(L);
  lua_newtable(L);
  bind_memory(L);
  bind_values(L);
  bind_streams(L);
  bind_lifting(L);
  bind_relations(L);
  bind_readers(L);
  bind_csv(L);
  bind_writers(L);
  bind_json(L);
  bind_flows(L);
  bind_tasks(L);
  bind_descriptors(L);
  return 1;
}
