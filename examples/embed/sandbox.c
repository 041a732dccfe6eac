/*
 * A host with an epoll loop of its own, which runs scripts that it does not trust to behave.
 *   cc sandbox.c $(pkg-config --cflags --libs weir) -o sandbox && ./sandbox sandbox.lua
 */
#include <lauxlib.h>
#include <lualib.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/time.h>
#include <time.h>
#include <weir.h>

/* Tasks get BUDGET_MS a frame, and one that keeps the processor for DEADLINE_MS is stopped. */
enum { BUDGET_MS = 4, DEADLINE_MS = 20, IDLE_MS = 200, HEAP_BYTES = 16 << 20 };

static weir_interrupter *interrupter;

static void *allocate(void *total, void *block, size_t old_size, size_t size) {
  size_t *used = total, before = block == NULL ? 0 : old_size;
  if (size == 0) {
    free(block);
    *used -= before;
    return NULL;
  }
  void *resized = size > before && size - before > HEAP_BYTES - *used ? NULL : realloc(block, size);
  if (resized != NULL)
    *used += size - before;
  return resized;
}

static void on_deadline(int number) {
  (void)number;
  weir_interrupt(interrupter);
}

/* The timer counts processor time, so a busy machine gets no script stopped. */
static void set_deadline(long ms) {
  struct timeval span = {.tv_usec = ms * 1000};
  setitimer(ITIMER_PROF, &(struct itimerval){.it_value = span, .it_interval = span}, NULL);
}

static double processor_ms(void) {
  return (double)clock() * 1000 / CLOCKS_PER_SEC;
}

/* Returns how long the host may sleep. */
static int run_frame(lua_State *L, double *longest) {
  double start = processor_ms();
  set_deadline(DEADLINE_MS);
  int timeout = weir_poll(L, BUDGET_MS);
  set_deadline(0);
  double spent = processor_ms() - start;
  *longest = spent > *longest ? spent : *longest;
  return timeout;
}

/* The supervisor's table is at the bottom of the stack. */
static bool is_done(lua_State *L) {
  lua_getfield(L, 1, "is_done");
  bool done = lua_toboolean(L, -1);
  lua_pop(L, 1);
  return done;
}

static int run(lua_State *L, int loop) {
  struct epoll_event event = {.events = EPOLLIN};
  if (epoll_ctl(loop, EPOLL_CTL_ADD, weir_descriptor(L), &event) != 0)
    return EXIT_FAILURE;
  double longest = 0;
  int timeout;
  while ((timeout = run_frame(L, &longest)) != WEIR_FAILED && !is_done(L))
    epoll_wait(loop, &event, 1, timeout); /* a real host has its own descriptors here too */

  timeout = run_frame(L, &longest);
  double before = processor_ms();
  bool was_woken = timeout != -1 || epoll_wait(loop, &event, 1, IDLE_MS) != 0;
  printf("host: %s\n", was_woken ? "woken for nothing" : "asleep while its tasks are");
  (void)fprintf(stderr, "processor time: %.1f ms in the longest frame, %.2f ms while idle for %d\n",
                longest, processor_ms() - before, IDLE_MS);
  lua_getfield(L, 1, "shutdown");
  return lua_pcall(L, 0, 0, 0) == LUA_OK ? EXIT_SUCCESS : EXIT_FAILURE;
}

int main(int argc, char **argv) {
  size_t used = 0;
  lua_State *L = lua_newstate(allocate, &used);
  luaL_openlibs(L);
  weir_preload(L);
  int status = EXIT_FAILURE;
  if (argc != 2 || luaL_dofile(L, argv[1]) != LUA_OK) {
    (void)fprintf(stderr, "%s\n",
                  argc != 2 ? "usage: sandbox SCRIPT" : luaL_tolstring(L, -1, NULL));
  } else {
    interrupter = weir_allow_interrupts(L);
    sigaction(SIGPROF, &(struct sigaction){.sa_handler = on_deadline, .sa_flags = SA_RESTART},
              NULL);
    status = run(L, epoll_create1(EPOLL_CLOEXEC));
  }
  lua_close(L);
  return status;
}
