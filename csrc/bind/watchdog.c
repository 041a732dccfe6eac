/*
 * For the command line alone, which owns its process. A Lua loop that never calls weir cannot be
 * cancelled, so a thread ends the process if the main thread gives no receipt for a signal. It is
 * no thread of luv's, since from 1.45 on one of those keeps the loop alive, and hides a deadlock.
 */
#include <errno.h>
#include <lauxlib.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <uv.h>

#include "bind/bind.h"
#include "value/error.h"

enum { MS_FOR_A_RECEIPT = 2000 };

/* A process has one handler for each signal, and so one of these. */
static struct {
  int signals[2], receipts[2];                   /* pipes */
  struct sigaction on_interrupt, on_termination; /* luv's */
  bool is_patient;
} watchdog;

static void pass_signal_on(int number) {
  int cause = errno;
  (void)!write(watchdog.signals[1], &(char){(char)number}, 1);
  errno = cause;
  (number == SIGINT ? watchdog.on_interrupt : watchdog.on_termination).sa_handler(number);
}

static void *watch(void *unused) {
  int unanswered = 0;
  for (char number = 0, receipt = 0; read(watchdog.signals[0], &number, 1) == 1;) {
    struct pollfd wish = {.fd = watchdog.receipts[0], .events = POLLIN};
    bool is_answered = poll(&wish, 1, MS_FOR_A_RECEIPT) > 0 && read(wish.fd, &receipt, 1) == 1;
    unanswered = is_answered ? 0 : unanswered + 1;
    if (unanswered > (watchdog.is_patient && number == SIGINT))
      exit(128 + number);
    if (!is_answered)
      (void)fputs("\nthis code never waits, so it cannot be stopped; Ctrl-C again leaves weir\n",
                  stderr);
  }
  return unused;
}

/* Returns 0 or an `errno`. */
static int start_thread(void) {
  int failure = uv_pipe(watchdog.signals, 0, UV_NONBLOCK_PIPE);
  failure = failure != 0 ? failure : uv_pipe(watchdog.receipts, 0, UV_NONBLOCK_PIPE);
  if (failure != 0)
    return -failure;
  sigset_t all, before;
  pthread_t thread;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  failure = pthread_create(&thread, NULL, watch, NULL);
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  return failure;
}

static void stand_before(int number, struct sigaction *old) {
  sigaction(number, NULL, old);
  struct sigaction own = *old;
  own.sa_handler = pass_signal_on;
  sigaction(number, &own, NULL);
}

/*
 * core.start_watchdog(is_patient): the descriptor that takes a byte as each receipt. luv must be
 * handling SIGINT and SIGTERM. If it is patient, one SIGINT never ends the process.
 */
static int start_watchdog(lua_State *L) {
  Problem problem;
  watchdog.is_patient = lua_toboolean(L, 1);
  errno = start_thread();
  if (errno != 0 && !problem_from_errno(&problem, "watch for signals", NULL))
    return error_raise(L, &problem);
  stand_before(SIGINT, &watchdog.on_interrupt);
  stand_before(SIGTERM, &watchdog.on_termination);
  lua_pushinteger(L, watchdog.receipts[1]);
  return 1;
}

void bind_watchdog(lua_State *L) {
  lua_pushcfunction(L, start_watchdog);
  lua_setfield(L, -2, "start_watchdog");
}
