#include <lauxlib.h>

#include "bind/bind.h"
#include "bind/modules.h"
#include "parts.h"
#include "task/task.h"

#if LUA_VERSION_NUM != 504 || LUA_VERSION_RELEASE_NUM < 50403
#error "weir needs Lua 5.4.3 or a later 5.4"
#endif
_Static_assert(sizeof(lua_Integer) == 8 && LUA_FLOAT_TYPE == LUA_FLOAT_DOUBLE,
               "weir needs a Lua with 64-bit integers and floats, not one built with LUA_32BITS");

int luaopen_weir_core(lua_State *L) {
  luaL_checkversion(L);
  modules_preload(L);
  lua_newtable(L);
  lua_pushliteral(L, WEIR_PARTS);
  lua_setfield(L, -2, "parts");
  bind_memory(L);
  bind_values(L);
  bind_cells(L);
  bind_streams(L);
  bind_lifting(L);
  bind_relations(L);
  bind_readers(L);
  bind_headings(L);
  bind_csv(L);
  bind_writers(L);
  bind_parquet(L);
  bind_arrow(L);
  bind_postgres(L);
  bind_json(L);
  bind_xlsx(L);
  bind_flows(L);
  scheduler_register(L);
  bind_tasks(L);
  bind_descriptors(L);
  bind_downloads(L);
  bind_checkpoints(L);
  bind_code(L);
  bind_watchdog(L);
  return 1;
}
