/* A client: it watches the sockets of its transfers, and lists those that have news. */
#include "optional/http/state.h"

#ifdef WEIR_HAS_http
#include <errno.h>
#include <sys/epoll.h>
#include <sys/timerfd.h>
#include <unistd.h>

#define CLIENT "weir.http_client"

enum { IDLE_CONNECTIONS = 128, EVENTS = 64 };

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

Client *client_check(lua_State *L) {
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
  const Client *client = client_check(L);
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
  Client *client = client_check(L);
  Transfer *transfer = client->news;
  if (transfer == NULL)
    return 0;
  client->news = transfer->next_with_news;
  transfer->has_news = false;
  lua_pushinteger(L, transfer->id);
  return 1;
}

void client_register(lua_State *L) {
  static const luaL_Reg methods[] = {
      {"start", transfer_start}, {"step", step}, {"next_news", next_news},
      {"__gc", close_client},    {NULL, NULL},
  };
  metatable_register(L, CLIENT, methods);
  lua_pushcfunction(L, new_client);
  lua_setfield(L, -2, "new_client");
}
#endif
