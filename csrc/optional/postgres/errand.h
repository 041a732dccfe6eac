/*
 * To look up a host and to cancel a statement, libpq can only block. Each is an *errand* on a
 * detached thread, which shares nothing with its connection but a socket pair. It gets a pointer
 * through that and sends one back, and whoever has a pointer frees it. So nobody need wait for an
 * errand, and the Makefile has this module stay loaded.
 */
#ifndef WEIR_OPTIONAL_POSTGRES_ERRAND_H
#define WEIR_OPTIONAL_POSTGRES_ERRAND_H

#include <stdbool.h>

#include "parts.h"

/* An errand is our end of its socket pair, which becomes readable when the thread is done. */
enum { NO_ERRAND = -1 };

#ifdef WEIR_HAS_postgres
#include <libpq-fe.h>

/* Each returns 0, and what it was given is then the errand's; or an `errno`. Leave it even then. */
int errand_connect(int *errand, PQconninfoOption *options);
int errand_cancel(int *errand, PGcancel *request);

/* False while it is still connecting. */
bool errand_take_connection(int errand, PGconn **pq);

/* An errand that answers later than this finds that it cannot. */
void errand_leave(int *errand);
#endif

#endif
