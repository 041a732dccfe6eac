/*
 * `weir.http_core`: transfers on libcurl's multi interface, for the modules in lua/weir/http.
 *
 * A client keeps libcurl's sockets and its timer in one epoll set, so Lua watches one descriptor
 * and calls `step`. No callback of libcurl touches Lua: each moves bytes to or from its transfer,
 * and marks that as having news. Redirects, unpacking and time limits are left to Lua.
 */
#define _GNU_SOURCE /* NOLINT: the C library's switch for dladdr */

#include <lauxlib.h>

#include "parts.h"
#include "value/metatable.h"

#ifdef WEIR_HAS_http
#include <curl/curl.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/timerfd.h>
#include <unistd.h>

#define CLIENT "weir.http_client"
#define TRANSFER "weir.http_transfer"
#define ADDRESS "weir.http_address"

enum { IDLE_CONNECTIONS = 128, EVENTS = 64, LONGEST_HEAD = 256 << 10, STREAMING_READ = 128 << 10 };
enum { VALUE_CLIENT = 1, VALUE_OUTGOING, VALUES = VALUE_OUTGOING };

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

static void add_news(Transfer *transfer) {
  if (transfer->has_news)
    return;
  transfer->has_news = true;
  transfer->next_with_news = transfer->client->news;
  transfer->client->news = transfer;
}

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

/* A socket that cannot be watched makes no progress, so only its own transfer times out. */
static int on_wish(CURL *easy, curl_socket_t socket, int wish, void *state, void *unused) {
  (void)easy;
  (void)unused;
  const Client *client = state;
  struct epoll_event event = {.events = (wish & CURL_POLL_IN ? EPOLLIN : 0U) |
                                        (wish & CURL_POLL_OUT ? EPOLLOUT : 0U),
                              .data.fd = socket};
  if (event.events == 0)
    (void)epoll_ctl(client->watcher, EPOLL_CTL_DEL, socket, NULL);
  else if (epoll_ctl(client->watcher, EPOLL_CTL_MOD, socket, &event) != 0)
    (void)epoll_ctl(client->watcher, EPOLL_CTL_ADD, socket, &event);
  return 0;
}

/* A time of zero stops the timer, so the soonest is a nanosecond. */
static int on_delay(CURLM *multi, long ms, void *state) {
  (void)multi;
  struct itimerspec when = {0};
  if (ms >= 0)
    when.it_value = (struct timespec){ms / 1000, ms % 1000 * 1000000 + 1};
  return timerfd_settime(((const Client *)state)->timer, 0, &when, NULL);
}

/* Clients */

static Client *check_client(lua_State *L) {
  Client *client = luaL_checkudata(L, 1, CLIENT);
  luaL_argcheck(L, client->multi != NULL, 1, "closed");
  return client;
}

/* Its transfers are newer and refer to it, so they have been closed before. */
static int close_client(lua_State *L) {
  Client *client = luaL_checkudata(L, 1, CLIENT);
  if (client->multi != NULL)
    curl_multi_cleanup(client->multi);
  if (client->timer >= 0)
    (void)close(client->timer);
  if (client->watcher >= 0)
    (void)close(client->watcher);
  client->multi = NULL;
  client->watcher = client->timer = -1;
  return 0;
}

/* new_client(): the client and the descriptor to watch; or nil and an errno. */
static int new_client(lua_State *L) {
  Client *client = lua_newuserdatauv(L, sizeof *client, 0);
  *client = (Client){.watcher = -1, .timer = -1};
  client->alloc = lua_getallocf(L, &client->alloc_state);
  luaL_setmetatable(L, CLIENT);
  client->watcher = epoll_create1(EPOLL_CLOEXEC);
  client->timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
  struct epoll_event event = {.events = EPOLLIN, .data.fd = client->timer};
  if (client->watcher >= 0 && client->timer >= 0 &&
      epoll_ctl(client->watcher, EPOLL_CTL_ADD, client->timer, &event) == 0)
    client->multi = curl_multi_init();
  if (client->multi == NULL) {
    int cause = errno;
    lua_pushnil(L);
    lua_pushinteger(L, cause);
    return 2;
  }
  curl_multi_setopt(client->multi, CURLMOPT_SOCKETFUNCTION, on_wish);
  curl_multi_setopt(client->multi, CURLMOPT_SOCKETDATA, client);
  curl_multi_setopt(client->multi, CURLMOPT_TIMERFUNCTION, on_delay);
  curl_multi_setopt(client->multi, CURLMOPT_TIMERDATA, client);
  curl_multi_setopt(client->multi, CURLMOPT_MAXCONNECTS, (long)IDLE_CONNECTIONS);
  lua_pushinteger(L, client->watcher);
  return 2;
}

static void serve(const Client *client, struct epoll_event event) {
  int running = 0;
  uint64_t expirations = 0;
  if (event.data.fd != client->timer)
    curl_multi_socket_action(client->multi, event.data.fd,
                             (event.events & ~(uint32_t)EPOLLOUT ? CURL_CSELECT_IN : 0) |
                                 (event.events & EPOLLOUT ? CURL_CSELECT_OUT : 0),
                             &running);
  else if (read(client->timer, &expirations, sizeof expirations) > 0)
    curl_multi_socket_action(client->multi, CURL_SOCKET_TIMEOUT, 0, &running);
}

/* client:step(): does what can be done without waiting. */
static int step(lua_State *L) {
  const Client *client = check_client(L);
  struct epoll_event events[EVENTS];
  int count = epoll_wait(client->watcher, events, EVENTS, 0);
  for (int i = 0; i < count; i++)
    serve(client, events[i]);
  for (const CURLMsg *message; (message = curl_multi_info_read(client->multi, &count)) != NULL;) {
    char *own = NULL;
    curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &own);
    Transfer *transfer = (void *)own;
    transfer->is_done = true;
    transfer->result = message->data.result;
    add_news(transfer);
  }
  return 0;
}

/* client:next_news(): the id of a transfer that has made progress, or nothing. */
static int next_news(lua_State *L) {
  Client *client = check_client(L);
  Transfer *transfer = client->news;
  if (transfer == NULL)
    return 0;
  client->news = transfer->next_with_news;
  transfer->has_news = false;
  lua_pushinteger(L, transfer->id);
  return 1;
}

/* Starting a transfer. The request is the table at index 2. */

/* The request keeps the string alive. */
static const char *get_string(lua_State *L, const char *name) {
  const char *string = lua_getfield(L, 2, name) == LUA_TSTRING ? lua_tostring(L, -1) : NULL;
  lua_pop(L, 1);
  return string;
}

static lua_Integer get_integer(lua_State *L, const char *name) {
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
    curl_easy_setopt(easy, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)get_integer(L, "length"));
  }
}

/* The transfer is at `own`, and the string at the top, from where it is popped. */
static void set_outgoing(lua_State *L, int own, Transfer *transfer) {
  transfer->outgoing = lua_tolstring(L, -1, &transfer->length);
  transfer->sent = 0;
  lua_setiuservalue(L, own, VALUE_OUTGOING);
}

/*
 * client:start(request): a transfer, or nothing for want of memory. The request has `id`, `url`,
 * `method`, `lines` of headers and `hold`; perhaps `user`, `password`, `ca_file` and `is_paced`;
 * and with `has_body` perhaps its `length` and the `whole` of it.
 */
static int start(lua_State *L) {
  Client *client = check_client(L);
  lua_settop(L, 2);
  Transfer *transfer = lua_newuserdatauv(L, sizeof *transfer, VALUES);
  *transfer = (Transfer){.client = client};
  luaL_setmetatable(L, TRANSFER);
  lua_pushvalue(L, 1);
  lua_setiuservalue(L, 3, VALUE_CLIENT);
  transfer->id = get_integer(L, "id");
  transfer->hold = (size_t)get_integer(L, "hold");
  transfer->is_whole = transfer->is_last = lua_getfield(L, 2, "whole") == LUA_TSTRING;
  set_outgoing(L, 3, transfer);
  CURL *easy = transfer->easy = curl_easy_init();
  if (easy == NULL)
    return 0;
  set_callbacks(transfer);
  set_manners(L, easy);
  return set_string(L, easy, CURLOPT_URL, "url") &&
         set_string(L, easy, CURLOPT_CUSTOMREQUEST, "method") &&
         set_string(L, easy, CURLOPT_USERNAME, "user") &&
         set_string(L, easy, CURLOPT_PASSWORD, "password") &&
         set_string(L, easy, CURLOPT_CAINFO, "ca_file") && set_headers(L, transfer) &&
         curl_multi_add_handle(client->multi, easy) == CURLM_OK;
}

/* Transfers */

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

/* URLs and dates */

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
  static const luaL_Reg functions[] = {
      {"new_client", new_client},
      {"parse_url", parse_url},
      {"parse_date", parse_date},
      {NULL, NULL},
  };
  static const luaL_Reg of_client[] = {
      {"start", start},       {"step", step}, {"next_news", next_news},
      {"__gc", close_client}, {NULL, NULL},
  };
  static const luaL_Reg of_transfer[] = {
      {"head", push_head},
      {"take", take},
      {"give", give},
      {"state", push_state},
      {"failure", push_failure},
      {"close", close_transfer},
      {"__gc", close_transfer},
      {NULL, NULL},
  };
  static const luaL_Reg of_address[] = {
      {"__close", close_address}, {"__gc", close_address}, {NULL, NULL}};
  if (!load_for_good())
    return luaL_error(L, "libcurl cannot start");
  luaL_setfuncs(L, functions, 0);
  metatable_register(L, CLIENT, of_client);
  metatable_register(L, TRANSFER, of_transfer);
  metatable_register(L, ADDRESS, of_address);
#endif
  return 1;
}
