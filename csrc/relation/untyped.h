/*
 * The refusal to order numbers as text, where "9" would come after "10". It concerns only columns
 * that are text by default, and only if most of their cells look like numbers: airport codes with
 * a stray 0E0 are text. So the verdict waits for the end of the input.
 */
#ifndef WEIR_RELATION_UNTYPED_H
#define WEIR_RELATION_UNTYPED_H

#include "base/problem.h"
#include "batch/batch.h"

/* What was seen of one key. A zeroed Untyped has seen nothing. */
typedef struct Untyped {
  int64_t filled;  /* cells that are not empty */
  int64_t numbers; /* those that look like numbers */
} Untyped;

/* Counts the selected cells, if the key is untyped. */
void untyped_count(Untyped *seen, Key key, Selection selection);

static inline bool untyped_is_numeric(Untyped seen) {
  return 2 * seen.numbers > seen.filled;
}

/* False, with a problem of usage, if the column must not be ordered. `field` is its selector. */
bool untyped_check(Untyped seen, Value field, Problem *problem);

#endif
