/*
 * The hidden file that will replace another. Its name tells which process made it, so that one
 * whose maker was killed can be removed. Paths are absolute, and failures leave `errno`.
 */
#ifndef WEIR_IO_DRAFT_H
#define WEIR_IO_DRAFT_H

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>

/*
 * Creates one beside `path`, and returns its descriptor or -1. It gets the permissions of a new
 * file, or if it `has_old`, stays private until draft_inherit.
 */
int draft_create(const char *path, bool has_old, char draft[PATH_MAX]);

/* Gives a draft the mode and the ACL of the file at `path`, if there is one, and its owner if it
 * may. */
bool draft_inherit(int draft, const char *path);

/* Removes the drafts beside `path` whose makers are gone. Returns how many names are left. */
size_t draft_sweep(const char *path);

#endif
