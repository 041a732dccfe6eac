#include "spill/file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/quiet_write.h"

static bool set_limit(const SpillFile *file, int64_t limit) {
  struct statvfs space;
  if (limit == DISK_BY_FREE_SPACE && fstatvfs(file->descriptor, &space) != 0)
    return false;
  file->disk->limit =
      limit == DISK_BY_FREE_SPACE ? (int64_t)(space.f_bavail * space.f_frsize / 10 * 9) : limit;
  file->disk->has_limit = true;
  return true;
}

bool spill_file_open(SpillFile *file, Disk *disk, int64_t limit, Problem *problem) {
  char name[sizeof file->folder + sizeof "/weir-XXXXXX"];
  size_t room = sizeof file->folder;
  errno = ENAMETOOLONG;
  if (uv_os_tmpdir(file->folder, &room) != 0)
    return problem_from_errno(problem, "find the folder for temporary files", NULL);
  (void)snprintf(name, sizeof name, "%s/weir-XXXXXX", file->folder);
  errno = -uv_mutex_init(&file->lock); /* on Linux it holds no resources */
  file->descriptor = errno == 0 ? mkstemp(name) : -1;
  file->disk = file->descriptor >= 0 ? disk : NULL;
  if (file->disk == NULL || unlink(name) != 0 ||
      fcntl(file->descriptor, F_SETFD, FD_CLOEXEC) != 0 ||
      (!disk->has_limit && !set_limit(file, limit)))
    return problem_from_errno(problem, "create a temporary file", file->folder);
  return true;
}

/* Returns how much the file grows by. */
static int64_t take_room(SpillFile *file, int64_t wanted, Extent *extent) {
  uv_mutex_lock(&file->lock);
  size_t count = BUFFER_COUNT(&file->spare, Extent);
  if (count == 0) {
    *extent = (Extent){atomic_fetch_add(&file->size, wanted), wanted};
  } else {
    Extent *spare = &BUFFER_ITEMS(&file->spare, Extent)[count - 1];
    *extent = (Extent){spare->offset, spare->length < wanted ? spare->length : wanted};
    *spare = (Extent){spare->offset + extent->length, spare->length - extent->length};
    file->spare.length -= spare->length == 0 ? sizeof *spare : 0;
  }
  uv_mutex_unlock(&file->lock);
  return count == 0 ? wanted : 0;
}

/* Without memory, the room is just not used again. */
void spill_file_reuse(SpillFile *file, const Extent *extents, size_t count) {
  uv_mutex_lock(&file->lock);
  buffer_append(&file->spare, extents, count * sizeof *extents);
  uv_mutex_unlock(&file->lock);
}

bool spill_file_write(SpillFile *file, Text bytes, Extent *extent, Problem *problem) {
  int64_t growth = take_room(file, (int64_t)bytes.length, extent), length = extent->length;
  file->written += length;
  if (atomic_fetch_add(&file->disk->used, growth) + growth > file->disk->limit)
    return problem_set(problem, PROBLEM_LIMIT,
                       "the run outgrew the %" PRId64 " bytes that it may spill to %s; raise "
                       "`disk` or `memory` with weir.configure, or set TMPDIR to a larger disk",
                       file->disk->limit, file->folder);
  for (int64_t sent = 0; sent < length;) {
    ssize_t count = quiet_write_at(file->descriptor, bytes.bytes + sent, (size_t)(length - sent),
                                   extent->offset + sent);
    if (count < 0 && errno != EINTR)
      return problem_from_errno(problem, "write a temporary file", file->folder);
    sent += count < 0 ? 0 : count;
  }
  return true;
}

bool spill_file_read(const SpillFile *file, int64_t offset, char *bytes, size_t count,
                     Problem *problem) {
  for (size_t done = 0; done < count;) {
    errno = EIO;
    ssize_t got = pread(file->descriptor, bytes + done, count - done, offset + (int64_t)done);
    if (got <= 0 && errno != EINTR)
      return problem_from_errno(problem, "read a temporary file", file->folder);
    done += got < 0 ? 0 : (size_t)got;
  }
  return true;
}

void spill_file_close(SpillFile *file) {
  if (file->disk == NULL)
    return;
  (void)close(file->descriptor);
  file->disk->used -= file->size;
  file->disk = NULL;
  buffer_free(&file->spare);
  uv_mutex_destroy(&file->lock);
}
