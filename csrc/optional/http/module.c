/* Opens `weir.http_core`, which is empty unless the part http was built. */
#define _GNU_SOURCE /* NOLINT: the C library's switch for dladdr */

#include "optional/http/state.h"

#ifdef WEIR_HAS_http
#include <dlfcn.h>

/* parse_date(text): seconds since 1970, or nothing. */
static int parse_date(lua_State *L) {
  time_t seconds = curl_getdate(luaL_checkstring(L, 1), NULL);
  lua_pushinteger(L, seconds);
  return seconds != -1;
}

/* A thread that looks up a name may outlive the Lua state, so libcurl must stay loaded. */
static bool load_for_good(void) {
  Dl_info library;
  if (curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK)
    return false;
  if (dladdr(curl_easy_strerror(CURLE_OK), &library) != 0)
    (void)dlopen(library.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
  return true;
}
#endif

__attribute__((visibility("default"))) int luaopen_weir_http_core(lua_State *L);

int luaopen_weir_http_core(lua_State *L) {
  lua_newtable(L);
#ifdef WEIR_HAS_http
  if (!load_for_good())
    return luaL_error(L, "libcurl cannot start");
  client_register(L);
  transfer_register(L);
  url_register(L);
  lua_pushcfunction(L, parse_date);
  lua_setfield(L, -2, "parse_date");
#endif
  return 1;
}
