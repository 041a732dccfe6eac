/*
 * What went wrong, in the layers that know no Lua. A function that can fail takes a Problem and
 * returns false; only the layers that know Lua turn one into an error.
 */
#ifndef WEIR_BASE_PROBLEM_H
#define WEIR_BASE_PROBLEM_H

#include <stdbool.h>
#include <stdint.h>

#include "base/text.h"

typedef enum ProblemCode {
  PROBLEM_NONE,
  PROBLEM_USAGE,
  PROBLEM_DATA,
  PROBLEM_IO,
  PROBLEM_LIMIT,
  PROBLEM_OVERFLOW,
  PROBLEM_LATE,
  PROBLEM_MEMORY, /* a limit too, but never the fault of one item */
} ProblemCode;

/* Every part of the place is optional: zero or NULL means unknown. */
typedef struct Problem {
  ProblemCode code;
  char message[400]; /* the cause alone, in one line */
  const char *file;
  int64_t line;
  Text column;      /* the column by name, or else */
  int64_t position; /* by number, from 1 */
  Text raw;         /* the text of a row that could not be parsed */
  int system_error; /* the `errno` behind it */
} Problem;

/* Starts a problem with no place. Returns false, for `return problem_set(...)`. */
bool problem_set(Problem *problem, ProblemCode code, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* An I/O problem from `errno`, as "cannot <action>: <reason>". Returns false. */
bool problem_from_errno(Problem *problem, const char *action, const char *file);

/* Returns false. */
static inline bool problem_no_memory(Problem *problem) {
  problem_set(problem, PROBLEM_MEMORY, "not enough memory");
  return false;
}

#endif
