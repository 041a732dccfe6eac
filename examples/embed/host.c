/*
 * A game with a frame loop of its own, whose scores a Lua script turns into a live leaderboard.
 *   cc host.c $(pkg-config --cflags --libs weir) -o host && ./host leaderboard.lua
 */
#include <lauxlib.h>
#include <lualib.h>
#include <stdio.h>
#include <stdlib.h>
#include <weir.h>

/* Calls a function of the script's table, which stays at the bottom of the stack. */
static void call(lua_State *L, const char *name, int arguments, int results) {
  lua_getfield(L, 1, name);
  lua_insert(L, -arguments - 1);
  if (lua_pcall(L, arguments, results, 0) != LUA_OK) {
    (void)fprintf(stderr, "%s: %s\n", name, luaL_tolstring(L, -1, NULL));
    exit(EXIT_FAILURE);
  }
}

static void draw(lua_State *L, int frame) {
  call(L, "leaders", 0, 1);
  printf("frame %d:", frame);
  for (lua_Integer rank = 1; lua_geti(L, 2, rank) != LUA_TNIL; rank++, lua_settop(L, 2)) {
    lua_getfield(L, 3, "player");
    lua_getfield(L, 3, "points");
    printf(" %s %lld", lua_tostring(L, 4), lua_tointeger(L, 5));
  }
  printf("\n");
  lua_settop(L, 1);
}

int main(int argc, char **argv) {
  static const char *const players[] = {"ada", "bob", "eve"};
  lua_State *L = luaL_newstate();
  luaL_openlibs(L);
  weir_preload(L);
  if (argc != 2 || luaL_dofile(L, argv[1]) != LUA_OK) {
    (void)fprintf(stderr, "%s\n", argc != 2 ? "usage: host SCRIPT" : luaL_tolstring(L, -1, NULL));
    return EXIT_FAILURE;
  }
  for (int frame = 1; frame <= 5; frame++) {
    lua_pushstring(L, players[frame % 3]);
    lua_pushinteger(L, frame * frame);
    call(L, "score", 2, 0);
    call(L, "poll", 0, 0);
    draw(L, frame);
  }
  call(L, "shutdown", 0, 0);
  lua_close(L);
  return EXIT_SUCCESS;
}
