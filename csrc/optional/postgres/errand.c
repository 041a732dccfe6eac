#include "optional/postgres/errand.h"

#ifdef WEIR_HAS_postgres
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

static bool send_pointer(int socket, void *pointer) {
  return send(socket, (void *)&pointer, sizeof pointer, MSG_NOSIGNAL) > 0;
}

static bool receive_pointer(int socket, void **pointer) {
  *pointer = NULL;
  return recv(socket, (void *)pointer, sizeof *pointer, MSG_DONTWAIT) >= 0;
}

/* Signals are the host's, so the thread takes none. Returns 0 or an `errno`. */
static int start_thread(void *(*work)(void *), int socket) {
  pthread_t thread;
  sigset_t all, before;
  (void)sigfillset(&all);
  (void)pthread_sigmask(SIG_SETMASK, &all, &before);
  /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
  int error = pthread_create(&thread, NULL, work, (void *)(intptr_t)socket);
  (void)pthread_sigmask(SIG_SETMASK, &before, NULL);
  if (error == 0)
    (void)pthread_detach(thread);
  return error;
}

static int start_errand(int *errand, void *(*work)(void *), void *subject) {
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
    return errno;
  *errand = ends[0];
  int error = send_pointer(ends[0], subject) ? start_thread(work, ends[1]) : errno;
  if (error != 0)
    (void)close(ends[1]);
  return error;
}

void errand_leave(int *errand) {
  void *unwanted = NULL;
  if (*errand == NO_ERRAND)
    return;
  (void)shutdown(*errand, SHUT_RD);
  (void)receive_pointer(*errand, &unwanted);
  PQfinish(unwanted);
  (void)close(*errand);
  *errand = NO_ERRAND;
}

/* Of two values for a keyword, libpq takes the later. */
static PGconn *connect_with(const PQconninfoOption *options) {
  enum { MOST_OPTIONS = 128 };
  const char *keywords[MOST_OPTIONS] = {"fallback_application_name", "connect_timeout"};
  const char *values[MOST_OPTIONS] = {"weir", getenv("PGCONNECT_TIMEOUT") != NULL ? NULL : "30"};
  int count = 2;
  for (; options->keyword != NULL && count < MOST_OPTIONS - 2; options++) {
    keywords[count] = options->keyword;
    values[count++] = options->val;
  }
  keywords[count] = "client_encoding";
  values[count] = "UTF8";
  return PQconnectdbParams(keywords, values, false);
}

static void *connect_errand(void *argument) {
  int socket = (int)(intptr_t)argument;
  void *options = NULL;
  (void)receive_pointer(socket, &options);
  PGconn *pq = connect_with(options);
  PQconninfoFree(options);
  if (!send_pointer(socket, pq))
    PQfinish(pq);
  (void)close(socket);
  return NULL;
}

static void *cancel_errand(void *argument) {
  int socket = (int)(intptr_t)argument;
  void *request = NULL;
  char unused[256];
  (void)receive_pointer(socket, &request);
  (void)PQcancel(request, unused, sizeof unused);
  PQfreeCancel(request);
  (void)close(socket);
  return NULL;
}

int errand_connect(int *errand, PQconninfoOption *options) {
  return start_errand(errand, connect_errand, options);
}

int errand_cancel(int *errand, PGcancel *request) {
  return start_errand(errand, cancel_errand, request);
}

bool errand_take_connection(int errand, PGconn **pq) {
  void *made = NULL;
  bool has_come = receive_pointer(errand, &made);
  *pq = made;
  return has_come;
}
#endif
