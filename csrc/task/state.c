#include "task/state.h"

void scheduler_set_functions(lua_State *L, Scheduler *scheduler, const luaL_Reg *functions) {
  lua_pushlightuserdata(L, scheduler);
  luaL_setfuncs(L, functions, 1);
}

void scheduler_new_class(lua_State *L, Scheduler *scheduler, const char *name,
                         const luaL_Reg *methods) {
  luaL_newmetatable(L, name);
  scheduler_set_functions(L, scheduler, methods);
  lua_pushvalue(L, -1);
  lua_setfield(L, -2, "__index");
}
