#include "base/problem.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

bool problem_set(Problem *problem, ProblemCode code, const char *format, ...) {
  Problem fresh = {.code = code}; /* an argument may point into the old message */
  va_list arguments;
  va_start(arguments, format);
  (void)vsnprintf(fresh.message, sizeof fresh.message, format, arguments);
  va_end(arguments);
  *problem = fresh;
  return false;
}

bool problem_from_errno(Problem *problem, const char *action, const char *file) {
  char reason[128] = "unknown error";
  int number = errno;
  (void)strerror_r(number, reason, sizeof reason);
  problem_set(problem, PROBLEM_IO, "cannot %s: %s", action, reason);
  problem->file = file;
  problem->system_error = number;
  return false;
}
