/*
 * `weir.http_core`: transfers on libcurl's multi interface, for the modules in lua/weir/http.
 *
 * A client keeps libcurl's sockets and its timer in one epoll set, so Lua watches one descriptor
 * and calls `step`. No callback of libcurl touches Lua: each moves bytes to or from its transfer,
 * and marks that as having news. Redirects, unpacking and time limits are left to Lua.
 */
#ifndef WEIR_OPTIONAL_HTTP_STATE_H
#define WEIR_OPTIONAL_HTTP_STATE_H

#include "parts.h"
#include "value/metatable.h"

#ifdef WEIR_HAS_http
#include <curl/curl.h>
#include <stdbool.h>

typedef struct Transfer Transfer;

typedef struct Client {
  CURLM *multi;
  int watcher, timer;
  Transfer *news; /* the first that has any */
  lua_Alloc alloc;
  void *alloc_state;
} Client;

typedef struct Bytes {
  char *bytes;
  size_t length, capacity;
} Bytes;

struct Transfer {
  Client *client; /* NULL once it is closed */
  CURL *easy;
  struct curl_slist *headers;
  lua_Integer id;
  bool has_news, is_done;
  Transfer *next_with_news;
  CURLcode result;
  char detail[CURL_ERROR_SIZE];
  /* the answer */
  Bytes head, body;
  bool has_head, is_full, lacks_memory;
  size_t hold; /* with so many bytes in `body`, it is full */
  /* the request's body: a string in VALUE_OUTGOING */
  const char *outgoing;
  size_t length, sent;
  bool is_whole, is_last, is_starved;
};

static inline void add_news(Transfer *transfer) {
  if (transfer->has_news)
    return;
  transfer->has_news = true;
  transfer->next_with_news = transfer->client->news;
  transfer->client->news = transfer;
}

/* The client at index 1, which must be open. */
Client *client_check(lua_State *L);

/*
 * client:start(request): a transfer, or nothing for want of memory. The request has `id`, `url`,
 * `method`, `lines` of headers and `hold`; perhaps `user`, `password`, `ca_file` and `is_paced`;
 * and with `has_body` perhaps its `length` and the `whole` of it.
 */
int transfer_start(lua_State *L);

/* Tells libcurl what the request at index 2 asks for. False without memory. */
bool request_apply(lua_State *L, Transfer *transfer);

/* A field of the request at index 2, or -1. */
lua_Integer request_integer(lua_State *L, const char *name);

/* Each registers its metatable. The first two add their functions to the table at the top. */
void client_register(lua_State *L);
void url_register(lua_State *L);
void transfer_register(lua_State *L);
#endif

#endif
