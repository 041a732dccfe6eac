/* The files that a glob names. */
#ifndef WEIR_IO_PATHS_H
#define WEIR_IO_PATHS_H

#include "base/buffer.h"
#include "base/problem.h"

/*
 * Appends the paths that match and are no folders, in the order of their bytes, each with a NUL
 * after it. A file that has the pattern as its very name is the only match. None is a problem.
 */
bool paths_match(const char *pattern, Buffer *paths, Problem *problem);

#endif
