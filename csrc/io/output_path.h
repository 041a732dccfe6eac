/* The file that a name stands for. These fail with `errno`. */
#ifndef WEIR_IO_OUTPUT_PATH_H
#define WEIR_IO_OUTPUT_PATH_H

#include <limits.h>
#include <stdbool.h>

/*
 * The absolute path with every link followed, though the file itself need not exist. A name such
 * as /dev/stdout stands for one of this process's descriptors; otherwise `*descriptor` is -1.
 */
bool path_resolve(const char *name, char path[PATH_MAX], int *descriptor);

/* The path of `name` in the folder that holds `path`. */
bool path_beside(const char *path, const char *name, char beside[PATH_MAX]);

/* Flushes to disk the folder that holds an absolute path. */
bool path_sync_folder(const char *path);

/* Makes the folders on the way to a file that are not there. */
bool path_make_folders(const char *name);

#endif
