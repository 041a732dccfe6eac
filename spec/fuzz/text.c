/* A libFuzzer target that hands each input to the function which the script in WEIR_FUZZ returns.
 */
#include <lauxlib.h>
#include <lualib.h>
#include <stdint.h>
#include <stdlib.h>
#include <weir.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length);

/* use_simd(on) */
static int use_simd(lua_State *L) {
  setenv("WEIR_SIMD", lua_toboolean(L, 1) ? "1" : "0", 1);
  return 0;
}

static void expect_success(lua_State *L, int status) {
  if (status != LUA_OK) {
    (void)fprintf(stderr, "%s\n", luaL_tolstring(L, -1, NULL));
    abort();
  }
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length) {
  static lua_State *L;
  if (L == NULL) {
    L = luaL_newstate();
    luaL_openlibs(L);
    weir_preload(L);
    lua_register(L, "use_simd", use_simd);
    expect_success(L, luaL_dofile(L, getenv("WEIR_FUZZ")));
  }
  lua_pushvalue(L, 1);
  lua_pushlstring(L, (const char *)bytes, length);
  expect_success(L, lua_pcall(L, 1, 0, 0));
  return 0;
}
