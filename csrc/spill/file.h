/*
 * Where a stage puts what it cannot hold. The file is its user's alone and has no name, so it goes
 * however the process ends. Once it is open, any thread may use it.
 */
#ifndef WEIR_SPILL_FILE_H
#define WEIR_SPILL_FILE_H

#include <stdatomic.h>
#include <uv.h>

#include "base/buffer.h"
#include "base/problem.h"

enum { DISK_BY_FREE_SPACE = -1 };

/* What the files of one run share. Zeroed, none has been opened. */
typedef struct Disk {
  bool has_limit;
  int64_t limit;
  _Atomic int64_t used;
} Disk;

typedef struct Extent {
  int64_t offset, length;
} Extent;

/* A zeroed SpillFile is closed. */
typedef struct SpillFile {
  Disk *disk; /* NULL while it is closed */
  int descriptor;
  _Atomic int64_t size, written;
  uv_mutex_t lock;
  Buffer spare; /* extents that can be written again; under the lock */
  char folder[256];
} SpillFile;

static inline bool spill_file_is_open(const SpillFile *file) {
  return file->disk != NULL;
}

/* The first file of a Disk sets its limit. With DISK_BY_FREE_SPACE, that is nine tenths of it. */
bool spill_file_open(SpillFile *file, Disk *disk, int64_t limit, Problem *problem);

/* Writes the first of the bytes, or all, and says where. */
bool spill_file_write(SpillFile *file, Text bytes, Extent *extent, Problem *problem);

/* For extents that will not be read again. */
void spill_file_reuse(SpillFile *file, const Extent *extents, size_t count);

bool spill_file_read(const SpillFile *file, int64_t offset, char *bytes, size_t count,
                     Problem *problem);

void spill_file_close(SpillFile *file);

#endif
