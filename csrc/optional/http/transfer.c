/* A transfer: the bytes of one request and of its answer, between libcurl and Lua. */
#include "optional/http/state.h"

#ifdef WEIR_HAS_http
#include <fcntl.h>
#include <string.h>

#define TRANSFER "weir.http_transfer"

enum { LONGEST_HEAD = 256 << 10 };
enum { VALUE_CLIENT = 1, VALUE_OUTGOING, VALUES = VALUE_OUTGOING };

/* Bytes, from the allocator of the Lua state */

static bool append(Transfer *transfer, Bytes *to, const char *bytes, size_t length) {
  const Client *client = transfer->client;
  if (length > to->capacity - to->length) {
    size_t capacity = 2 * (to->length + length);
    char *grown = client->alloc(client->alloc_state, to->bytes, to->capacity, capacity);
    transfer->lacks_memory = grown == NULL;
    if (grown == NULL)
      return false;
    *to = (Bytes){grown, to->length, capacity};
  }
  if (length > 0)
    memcpy(to->bytes + to->length, bytes, length);
  to->length += length;
  return true;
}

static void release(const Client *client, Bytes *bytes) {
  client->alloc(client->alloc_state, bytes->bytes, bytes->capacity, 0);
  *bytes = (Bytes){0};
}

/* libcurl's callbacks */

/* An answer with a status below 200 is followed by another. Lines after the body are trailers. */
static size_t on_header(char *line, size_t size, size_t count, void *state) {
  Transfer *transfer = state;
  size_t length = size * count;
  add_news(transfer);
  if (transfer->has_head)
    return length;
  if (length > 0 && line[0] != '\r' && line[0] != '\n') {
    bool fits = transfer->head.length + length <= LONGEST_HEAD;
    return fits && append(transfer, &transfer->head, line, length) ? length : 0;
  }
  long status = 0;
  curl_easy_getinfo(transfer->easy, CURLINFO_RESPONSE_CODE, &status);
  transfer->has_head = status >= 200;
  transfer->head.length = transfer->has_head ? transfer->head.length : 0;
  return length;
}

static size_t on_body(char *bytes, size_t size, size_t count, void *state) {
  Transfer *transfer = state;
  add_news(transfer);
  transfer->is_full = transfer->body.length >= transfer->hold;
  if (transfer->is_full)
    return CURL_WRITEFUNC_PAUSE;
  return append(transfer, &transfer->body, bytes, size * count) ? size * count : 0;
}

static size_t on_room(char *room, size_t size, size_t count, void *state) {
  Transfer *transfer = state;
  size_t left = transfer->length - transfer->sent;
  size_t length = left < size * count ? left : size * count;
  add_news(transfer);
  transfer->is_starved = left == 0 && !transfer->is_last;
  if (left == 0)
    return transfer->is_starved ? CURL_READFUNC_PAUSE : 0;
  memcpy(room, transfer->outgoing + transfer->sent, length);
  transfer->sent += length;
  return length;
}

/* libcurl starts over when a connection that it reused turns out to have been closed. */
static int on_rewind(void *state, curl_off_t offset, int origin) {
  Transfer *transfer = state;
  if (!transfer->is_whole || origin != SEEK_SET || offset != 0)
    return CURL_SEEKFUNC_CANTSEEK;
  transfer->sent = 0;
  return CURL_SEEKFUNC_OK;
}

static int on_new_socket(void *state, curl_socket_t socket, curlsocktype purpose) {
  (void)state;
  (void)purpose;
  return fcntl(socket, F_SETFD, FD_CLOEXEC) == 0 ? CURL_SOCKOPT_OK : CURL_SOCKOPT_ERROR;
}

static void set_callbacks(Transfer *transfer) {
  CURL *easy = transfer->easy;
  curl_easy_setopt(easy, CURLOPT_PRIVATE, transfer);
  curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, transfer->detail);
  curl_easy_setopt(easy, CURLOPT_HEADERFUNCTION, on_header);
  curl_easy_setopt(easy, CURLOPT_HEADERDATA, transfer);
  curl_easy_setopt(easy, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
  curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, on_body);
  curl_easy_setopt(easy, CURLOPT_WRITEDATA, transfer);
  curl_easy_setopt(easy, CURLOPT_READFUNCTION, on_room);
  curl_easy_setopt(easy, CURLOPT_READDATA, transfer);
  curl_easy_setopt(easy, CURLOPT_SEEKFUNCTION, on_rewind);
  curl_easy_setopt(easy, CURLOPT_SEEKDATA, transfer);
  curl_easy_setopt(easy, CURLOPT_SOCKOPTFUNCTION, on_new_socket);
}

/* Methods */

/* The transfer is at `own`, and the string at the top, from where it is popped. */
static void set_outgoing(lua_State *L, int own, Transfer *transfer) {
  transfer->outgoing = lua_tolstring(L, -1, &transfer->length);
  transfer->sent = 0;
  lua_setiuservalue(L, own, VALUE_OUTGOING);
}

int transfer_start(lua_State *L) {
  Client *client = client_check(L);
  lua_settop(L, 2);
  Transfer *transfer = lua_newuserdatauv(L, sizeof *transfer, VALUES);
  *transfer = (Transfer){.client = client};
  luaL_setmetatable(L, TRANSFER);
  lua_pushvalue(L, 1);
  lua_setiuservalue(L, 3, VALUE_CLIENT);
  transfer->id = request_integer(L, "id");
  transfer->hold = (size_t)request_integer(L, "hold");
  transfer->is_whole = transfer->is_last = lua_getfield(L, 2, "whole") == LUA_TSTRING;
  set_outgoing(L, 3, transfer);
  CURL *easy = transfer->easy = curl_easy_init();
  if (easy == NULL)
    return 0;
  set_callbacks(transfer);
  return request_apply(L, transfer) && curl_multi_add_handle(client->multi, easy) == CURLM_OK;
}

static Transfer *check_transfer(lua_State *L) {
  Transfer *transfer = luaL_checkudata(L, 1, TRANSFER);
  luaL_argcheck(L, transfer->client != NULL, 1, "closed");
  return transfer;
}

/* A callback may run within this, and pause it again. */
static void go_on(Transfer *transfer) {
  if (transfer->is_done)
    return;
  transfer->result =
      curl_easy_pause(transfer->easy, (transfer->is_full ? CURLPAUSE_RECV : 0) |
                                          (transfer->is_starved ? CURLPAUSE_SEND : 0));
  transfer->is_done = transfer->result != CURLE_OK;
}

/* transfer:head(): the status line and the headers, once they are all there. */
static int push_head(lua_State *L) {
  const Transfer *transfer = check_transfer(L);
  if (transfer->has_head)
    lua_pushlstring(L, transfer->head.bytes, transfer->head.length);
  return transfer->has_head;
}

/* transfer:take(): what has come of the body, if anything. */
static int take(lua_State *L) {
  Transfer *transfer = check_transfer(L);
  if (transfer->body.length == 0)
    return 0;
  lua_pushlstring(L, transfer->body.bytes, transfer->body.length);
  transfer->body.length = 0;
  if (transfer->is_full) {
    transfer->is_full = false;
    go_on(transfer);
  }
  return 1;
}

/* transfer:give(bytes): the next of the request's body, or nil at its end. */
static int give(lua_State *L) {
  Transfer *transfer = check_transfer(L);
  lua_settop(L, 2);
  transfer->is_last = lua_isnil(L, 2);
  set_outgoing(L, 1, transfer);
  if (transfer->is_starved) {
    transfer->is_starved = false;
    go_on(transfer);
  }
  return 0;
}

/* transfer:state(): "done", "full", "sending" while given bytes are left, or "open". */
static int push_state(lua_State *L) {
  const Transfer *transfer = check_transfer(L);
  lua_pushstring(L, transfer->is_done                   ? "done"
                    : transfer->is_full                 ? "full"
                    : transfer->sent < transfer->length ? "sending"
                                                        : "open");
  return 1;
}

/* libcurl's details may quote a proxy's password, so only those about TLS are passed on. */
static const char *describe_failure(const Transfer *transfer) {
  switch (transfer->result) {
  case CURLE_COULDNT_RESOLVE_HOST:
    return "cannot find the host";
  case CURLE_COULDNT_RESOLVE_PROXY:
    return "cannot find the proxy that the environment names";
  case CURLE_COULDNT_CONNECT:
    return "cannot connect";
  case CURLE_PARTIAL_FILE:
    return "the answer was cut short";
  case CURLE_GOT_NOTHING:
    return "the server closed the connection without an answer";
  case CURLE_RECV_ERROR:
  case CURLE_SEND_ERROR:
  case CURLE_SEND_FAIL_REWIND:
    return "the connection broke";
  case CURLE_WRITE_ERROR:
    return "the answer's headers are too long";
  case CURLE_UNSUPPORTED_PROTOCOL:
  case CURLE_WEIRD_SERVER_REPLY:
    return "the answer is not valid HTTP";
  case CURLE_PEER_FAILED_VERIFICATION:
  case CURLE_SSL_CONNECT_ERROR:
  case CURLE_SSL_CACERT_BADFILE:
    return transfer->detail[0] != 0 ? transfer->detail : curl_easy_strerror(transfer->result);
  default:
    return curl_easy_strerror(transfer->result);
  }
}

/* transfer:failure(): nothing; or the code of an error, its message, and an errno or 0. */
static int push_failure(lua_State *L) {
  const Transfer *transfer = check_transfer(L);
  CURLcode result = transfer->result;
  bool lacks_memory = transfer->lacks_memory || result == CURLE_OUT_OF_MEMORY;
  long cause = 0;
  if (result == CURLE_OK)
    return 0;
  if (result == CURLE_COULDNT_CONNECT || result == CURLE_RECV_ERROR || result == CURLE_SEND_ERROR)
    curl_easy_getinfo(transfer->easy, CURLINFO_OS_ERRNO, &cause);
  lua_pushstring(L, lacks_memory ? "limit" : result == CURLE_OPERATION_TIMEDOUT ? "timeout" : "io");
  lua_pushstring(L, lacks_memory ? "not enough memory" : describe_failure(transfer));
  lua_pushinteger(L, cause);
  return 3;
}

/* transfer:close(): its connection is kept for others only if it was done. */
static int close_transfer(lua_State *L) {
  Transfer *transfer = luaL_checkudata(L, 1, TRANSFER);
  Client *client = transfer->client;
  if (client == NULL)
    return 0;
  if (transfer->easy != NULL) {
    curl_multi_remove_handle(client->multi, transfer->easy);
    curl_easy_cleanup(transfer->easy);
  }
  curl_slist_free_all(transfer->headers);
  for (Transfer **link = &client->news; transfer->has_news; link = &(*link)->next_with_news) {
    if (*link == transfer) {
      *link = transfer->next_with_news;
      break;
    }
  }
  release(client, &transfer->head);
  release(client, &transfer->body);
  transfer->client = NULL;
  return 0;
}

void transfer_register(lua_State *L) {
  static const luaL_Reg methods[] = {
      {"head", push_head},
      {"take", take},
      {"give", give},
      {"state", push_state},
      {"failure", push_failure},
      {"close", close_transfer},
      {"__gc", close_transfer},
      {NULL, NULL},
  };
  metatable_register(L, TRANSFER, methods);
}
#endif
