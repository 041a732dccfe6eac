/* From the table of a request, at index 2, to libcurl's options. */
#include "optional/http/state.h"

#ifdef WEIR_HAS_http
#include <string.h>

enum { STREAMING_READ = 128 << 10 };

/* The request keeps the string alive. */
static const char *get_string(lua_State *L, const char *name) {
  const char *string = lua_getfield(L, 2, name) == LUA_TSTRING ? lua_tostring(L, -1) : NULL;
  lua_pop(L, 1);
  return string;
}

lua_Integer request_integer(lua_State *L, const char *name) {
  lua_Integer integer = lua_getfield(L, 2, name) == LUA_TNUMBER ? lua_tointeger(L, -1) : -1;
  lua_pop(L, 1);
  return integer;
}

static bool get_flag(lua_State *L, const char *name) {
  lua_getfield(L, 2, name);
  bool flag = lua_toboolean(L, -1);
  lua_pop(L, 1);
  return flag;
}

static bool set_string(lua_State *L, CURL *easy, CURLoption option, const char *name) {
  const char *string = get_string(L, name);
  return string == NULL || curl_easy_setopt(easy, option, string) == CURLE_OK;
}

static bool set_headers(lua_State *L, Transfer *transfer) {
  lua_getfield(L, 2, "lines");
  for (lua_Integer i = 1; lua_rawgeti(L, -1, i) == LUA_TSTRING; i++) {
    struct curl_slist *longer = curl_slist_append(transfer->headers, lua_tostring(L, -1));
    if (longer == NULL)
      return false;
    transfer->headers = longer;
    lua_pop(L, 1);
  }
  lua_pop(L, 2);
  return curl_easy_setopt(transfer->easy, CURLOPT_HTTPHEADER, transfer->headers) == CURLE_OK;
}

/*
 * A paused stream of HTTP/2 goes on into memory, by megabytes, so a paced transfer keeps to 1.1.
 * Without TLS, waiting to share a connection would last until some other answer has begun.
 */
static void set_manners(lua_State *L, CURL *easy) {
  curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(easy, CURLOPT_TCP_KEEPALIVE, 1L);
  curl_easy_setopt(easy, CURLOPT_HTTP_CONTENT_DECODING, 0L);
#if LIBCURL_VERSION_NUM >= 0x075700
  curl_easy_setopt(easy, CURLOPT_QUICK_EXIT, 1L); /* closing does not wait for a name's lookup */
#endif
  if (get_flag(L, "is_paced")) {
    curl_easy_setopt(easy, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    curl_easy_setopt(easy, CURLOPT_BUFFERSIZE, (long)STREAMING_READ);
  } else if (strncmp(get_string(L, "url"), "https:", strlen("https:")) == 0) {
    curl_easy_setopt(easy, CURLOPT_PIPEWAIT, 1L);
  }
  if (get_string(L, "ca_file") != NULL)
    curl_easy_setopt(easy, CURLOPT_CAPATH, NULL);
  if (strcmp(get_string(L, "method"), "HEAD") == 0) {
    curl_easy_setopt(easy, CURLOPT_NOBODY, 1L);
  } else if (get_flag(L, "has_body")) {
    curl_easy_setopt(easy, CURLOPT_POST, 1L);
    curl_easy_setopt(easy, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)request_integer(L, "length"));
  }
}

bool request_apply(lua_State *L, Transfer *transfer) {
  CURL *easy = transfer->easy;
  set_manners(L, easy);
  return set_string(L, easy, CURLOPT_URL, "url") &&
         set_string(L, easy, CURLOPT_CUSTOMREQUEST, "method") &&
         set_string(L, easy, CURLOPT_USERNAME, "user") &&
         set_string(L, easy, CURLOPT_PASSWORD, "password") &&
         set_string(L, easy, CURLOPT_CAINFO, "ca_file") && set_headers(L, transfer);
}
#endif
