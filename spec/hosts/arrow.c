/* A library through which spec/peers/arrow.py puts pyarrow's streams into Lua and gets them back.
 */
#include <lauxlib.h>
#include <lualib.h>
#include <weir.h>

lua_State *open_state(void);

/* The script gets the rows, and returns a stream. NULL, or else a message until the next call. */
const char *transform(lua_State *L, const char *script, struct ArrowArrayStream *from,
                      struct ArrowArrayStream *to);

lua_State *open_state(void) {
  lua_State *L = luaL_newstate();
  luaL_openlibs(L);
  weir_preload(L);
  return L;
}

const char *transform(lua_State *L, const char *script, struct ArrowArrayStream *from,
                      struct ArrowArrayStream *to) {
  lua_settop(L, 0);
  int failed = luaL_loadstring(L, script) || weir_from_arrow(L, from) || lua_pcall(L, 1, 1, 0) ||
               weir_to_arrow(L, -1, to);
  return failed ? luaL_tolstring(L, -1, NULL) : NULL;
}
