#include "io/output_path.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/number.h"

enum { MOST_LINKS = 40 };

/* The length of the part up to and with the last slash. */
static size_t folder_length(const char *path) {
  const char *slash = strrchr(path, '/');
  return slash == NULL ? 0 : (size_t)(slash - path) + 1;
}

static bool join(char path[PATH_MAX], Text front, const char *back) {
  if (snprintf(path, PATH_MAX, "%.*s%s", (int)front.length, front.bytes, back) < PATH_MAX)
    return true;
  errno = ENAMETOOLONG;
  return false;
}

/* Follows the links in the folders of a name, but not one at its end. */
static bool resolve_folder(const char *name, char path[PATH_MAX]) {
  char folder[PATH_MAX], resolved[PATH_MAX + 1];
  size_t split = folder_length(name);
  if (!join(folder, (Text){name, split}, ".") || realpath(folder, resolved) == NULL)
    return false;
  size_t length = strlen(resolved);
  if (resolved[length - 1] != '/')
    resolved[length++] = '/';
  return join(path, (Text){resolved, length}, name + split);
}

static int own_descriptor(const char *path) {
  char folder[64];
  int64_t number = 0;
  size_t length = (size_t)snprintf(folder, sizeof folder, "/proc/%d/fd/", (int)getpid());
  bool is_own = strncmp(path, folder, length) == 0 &&
                number_parse_integer(text_of(path + length), &number) == NUMBER_OK;
  return is_own && number >= 0 && number <= INT_MAX ? (int)number : -1;
}

bool path_resolve(const char *name, char path[PATH_MAX], int *descriptor) {
  char link[PATH_MAX], next[PATH_MAX];
  for (int links = 0; links <= MOST_LINKS; links++) {
    if (!resolve_folder(name, path))
      return false;
    *descriptor = own_descriptor(path);
    ssize_t length = readlink(path, link, sizeof link - 1);
    if (*descriptor >= 0 || length < 0)
      return *descriptor >= 0 || errno == EINVAL || errno == ENOENT;
    link[length] = '\0';
    if (!join(next, (Text){path, link[0] == '/' ? 0 : folder_length(path)}, link))
      return false;
    name = next;
  }
  errno = ELOOP;
  return false;
}

bool path_beside(const char *path, const char *name, char beside[PATH_MAX]) {
  return join(beside, (Text){path, folder_length(path)}, name);
}

bool path_sync_folder(const char *path) {
  char name[PATH_MAX];
  if (!path_beside(path, ".", name))
    return false;
  int folder = open(name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (folder < 0)
    return false;
  bool synced = fsync(folder) == 0;
  return close(folder) == 0 && synced;
}

/* What else is wrong with the name is left for whoever opens it. */
bool path_make_folders(const char *name) {
  char folder[PATH_MAX];
  size_t length = strlen(name);
  for (size_t end = 1; end < length && length < sizeof folder; end++) {
    struct stat status;
    if (name[end] != '/')
      continue;
    memcpy(folder, name, end);
    folder[end] = '\0';
    if (stat(folder, &status) != 0 && errno == ENOENT && mkdir(folder, 0777) != 0 &&
        errno != EEXIST)
      return false;
  }
  return true;
}
