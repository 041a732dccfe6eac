#include <lauxlib.h>

#include "bind/bind.h"
#include "format/cell.h"

static Text check_text(lua_State *L, int index) {
  Text text = {0};
  text.bytes = luaL_checklstring(L, index, &text.length);
  return text;
}

/* core.fault_of_type(name): what is wrong with it, or nil. */
static int fault_of_type(lua_State *L) {
  CellType type;
  Problem problem;
  lua_pushstring(L, cell_type_parse(check_text(L, 1), &type, &problem) ? NULL : problem.message);
  return 1;
}

void bind_csv(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"fault_of_type", fault_of_type},
      {NULL, NULL},
  };
  luaL_setfuncs(L, functions, 0);
}
