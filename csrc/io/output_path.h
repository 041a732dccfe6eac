/* The file that a name stands for, and the draft that will replace it. These fail with `errno`. */
#ifndef WEIR_IO_OUTPUT_PATH_H
#define WEIR_IO_OUTPUT_PATH_H

#include <limits.h>
#include <stdbool.h>

/*
 * The absolute path with every link followed, though the file itself need not exist. A name such
 * as /dev/stdout stands for one of this process's descriptors; otherwise `*descriptor` is -1.
 */
bool path_resolve(const char *name, char path[PATH_MAX], int *descriptor);

/*
 * Creates a hidden file beside an absolute path, and returns its descriptor or -1. It gets the
 * permissions of a new file, or if it `has_old`, stays private until path_inherit.
 */
int path_create_draft(const char *path, bool has_old, char draft[PATH_MAX]);

/* Gives a draft the permissions of the file at `path`, if there is one, and its owner if it may. */
bool path_inherit(int draft, const char *path);

/* Flushes to disk the folder that holds an absolute path. */
bool path_sync_folder(const char *path);

#endif
