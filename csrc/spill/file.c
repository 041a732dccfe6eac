#include "spill/file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/statvfs.h>
#include <unistd.h>
#include <uv.h>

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
  file->descriptor = mkstemp(name);
  file->disk = file->descriptor >= 0 ? disk : NULL;
  if (file->disk == NULL || unlink(name) != 0 ||
      fcntl(file->descriptor, F_SETFD, FD_CLOEXEC) != 0 ||
      (!disk->has_limit && !set_limit(file, limit)))
    return problem_from_errno(problem, "create a temporary file", file->folder);
  return true;
}

bool spill_file_append(SpillFile *file, Text bytes, int64_t *offset, Problem *problem) {
  int64_t length = (int64_t)bytes.length;
  *offset = atomic_fetch_add(&file->size, length);
  if (atomic_fetch_add(&file->disk->used, length) + length > file->disk->limit)
    return problem_set(problem, PROBLEM_LIMIT,
                       "the run outgrew the %" PRId64 " bytes that it may spill to %s; raise "
                       "`disk` or `memory` with weir.configure, or set TMPDIR to a larger disk",
                       file->disk->limit, file->folder);
  for (int64_t sent = 0; sent < length;) {
    ssize_t count = quiet_write_at(file->descriptor, bytes.bytes + sent, (size_t)(length - sent),
                                   *offset + sent);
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
}
