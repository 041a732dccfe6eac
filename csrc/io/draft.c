#include "io/draft.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/memory.h"
#include "io/output_path.h"

typedef struct Prefix {
  char string[sizeof ".weir-01234567-"];
} Prefix;

/* A process number means something only on its machine, and in its container. */
static Prefix own_prefix(void) {
  struct utsname system = {0};
  struct stat container = {0};
  (void)uname(&system);
  (void)stat("/proc/self/ns/pid", &container);
  Prefix prefix;
  (void)snprintf(prefix.string, sizeof prefix.string, ".weir-%08" PRIx32 "-",
                 (uint32_t)hash_text(text_of(system.nodename), container.st_ino));
  return prefix;
}

int draft_create(const char *path, bool has_old, char draft[PATH_MAX]) {
  char name[64];
  (void)snprintf(name, sizeof name, "%s%d-%016" PRIx64 ".tmp", own_prefix().string, (int)getpid(),
                 hash_new_seed());
  if (!path_beside(path, name, draft))
    return -1;
  return open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, has_old ? 0600 : 0666);
}

/* A draft has the default ACL of its folder, which the old file may not. */
static bool copy_acl(int draft, const char *path) {
  static const char name[] = "system.posix_acl_access";
  char *acl = memory_alloc(XATTR_SIZE_MAX);
  errno = ENOMEM;
  ssize_t length = acl == NULL ? -1 : getxattr(path, name, acl, XATTR_SIZE_MAX);
  bool is_copied =
      length >= 0 ? fsetxattr(draft, name, acl, (size_t)length, 0) == 0
                  : errno == ENOTSUP ||
                        (errno == ENODATA && (fremovexattr(draft, name) == 0 || errno == ENODATA));
  memory_free(acl);
  return is_copied;
}

bool draft_inherit(int draft, const char *path) {
  struct stat old;
  if (stat(path, &old) != 0)
    return errno == ENOENT;
  /* Only root may give a file away. What the old group was allowed must not go to another. */
  bool same_group =
      fchown(draft, old.st_uid, old.st_gid) == 0 || fchown(draft, (uid_t)-1, old.st_gid) == 0;
  mode_t mode = old.st_mode & 0777;
  return copy_acl(draft, path) && fchmod(draft, same_group ? mode : mode & (0707 | mode << 3)) == 0;
}

static bool is_orphan(const char *name, const char *prefix) {
  if (!text_starts_with(text_of(name), text_of(prefix)))
    return false;
  char *end = NULL;
  long maker = strtol(name + strlen(prefix), &end, 10);
  return maker > 0 && maker <= INT_MAX && *end == '-' && kill((pid_t)maker, 0) != 0 &&
         errno == ESRCH;
}

size_t draft_sweep(const char *path) {
  char name[PATH_MAX];
  DIR *folder = path_beside(path, ".", name) ? opendir(name) : NULL;
  if (folder == NULL)
    return 0;
  Prefix prefix = own_prefix();
  size_t kept = 0;
  for (const struct dirent *entry; (entry = readdir(folder)) != NULL;)
    kept +=
        !is_orphan(entry->d_name, prefix.string) || unlinkat(dirfd(folder), entry->d_name, 0) != 0;
  (void)closedir(folder);
  return kept;
}
