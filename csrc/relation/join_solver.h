/*
 * A join whose sides have both been deferred. A result is the entry of a left lane, with a right
 * item that matches as its extra, or with none. Last come the right items that matched nothing,
 * each as the extra of a nil.
 */
#ifndef WEIR_RELATION_JOIN_SOLVER_H
#define WEIR_RELATION_JOIN_SOLVER_H

#include "relation/deferral.h"
#include "relation/join_table.h"

enum { INPUT_RIGHT, INPUT_LEFT };

/* The subject of both solvers. */
typedef struct DeferredJoin {
  const Deferral *deferral;
  How how;
  _Atomic int64_t *dropped; /* gains the left lanes that have no result */
  Value within;             /* of an as-of join, whose last key is the time */
} DeferredJoin;

extern const Solver join_solver, asof_solver;

#endif
