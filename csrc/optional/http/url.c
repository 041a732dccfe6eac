/* URLs, as libcurl parses them. */
#include "optional/http/state.h"

#ifdef WEIR_HAS_http
#define ADDRESS "weir.http_address"

typedef struct Address {
  CURLU *url;
  char *part;
} Address;

static int close_address(lua_State *L) {
  Address *address = luaL_checkudata(L, 1, ADDRESS);
  curl_free(address->part);
  curl_url_cleanup(address->url);
  *address = (Address){0};
  return 0;
}

static void set_part(lua_State *L, Address *address, const char *name, CURLUPart part,
                     unsigned flags) {
  curl_free(address->part);
  address->part = NULL;
  (void)curl_url_get(address->url, part, &address->part, flags);
  lua_pushstring(L, address->part);
  lua_setfield(L, -2, name);
}

/*
 * parse_url(url, reference): nothing if either is not valid. Otherwise the `scheme`, `host`,
 * `port`, `user` and `password` of the URL, or of a reference from it, and as `url` all but the
 * last two.
 */
static int parse_url(lua_State *L) {
  const char *url = luaL_checkstring(L, 1), *reference = luaL_optstring(L, 2, NULL);
  Address *address = lua_newuserdatauv(L, sizeof *address, 0);
  *address = (Address){0};
  luaL_setmetatable(L, ADDRESS);
  lua_toclose(L, -1);
  address->url = curl_url();
  if (address->url == NULL || curl_url_set(address->url, CURLUPART_URL, url, 0) != CURLUE_OK ||
      (reference != NULL && curl_url_set(address->url, CURLUPART_URL, reference, 0) != CURLUE_OK))
    return 0;
  lua_newtable(L);
  set_part(L, address, "scheme", CURLUPART_SCHEME, 0);
  set_part(L, address, "host", CURLUPART_HOST, 0);
  set_part(L, address, "port", CURLUPART_PORT, CURLU_DEFAULT_PORT);
  set_part(L, address, "user", CURLUPART_USER, CURLU_URLDECODE);
  set_part(L, address, "password", CURLUPART_PASSWORD, CURLU_URLDECODE);
  (void)curl_url_set(address->url, CURLUPART_USER, NULL, 0);
  (void)curl_url_set(address->url, CURLUPART_PASSWORD, NULL, 0);
  (void)curl_url_set(address->url, CURLUPART_FRAGMENT, NULL, 0);
  set_part(L, address, "url", CURLUPART_URL, 0);
  return 1;
}

void url_register(lua_State *L) {
  static const luaL_Reg methods[] = {
      {"__close", close_address}, {"__gc", close_address}, {NULL, NULL}};
  metatable_register(L, ADDRESS, methods);
  lua_pushcfunction(L, parse_url);
  lua_setfield(L, -2, "parse_url");
}
#endif
