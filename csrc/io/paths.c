#include "io/paths.h"

#include <errno.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

/* A folder that cannot be listed may hold matches, and they must not go missing in silence. */
static int must_stop(const char *path, int reason) {
  (void)path;
  return reason != ENOENT && reason != ENOTDIR;
}

static int compare_paths(const void *a, const void *b) {
  return strcmp(*(char *const *)a, *(char *const *)b);
}

static void append_path(Buffer *paths, const char *path) {
  buffer_append(paths, path, strlen(path) + 1);
}

/* glob's own order follows the locale. GLOB_MARK has put a slash after each folder. */
static int append_matches(const char *pattern, Buffer *paths) {
  glob_t found = {0};
  int verdict = glob(pattern, GLOB_NOSORT | GLOB_MARK, must_stop, &found);
  if (verdict == 0) {
    qsort(found.gl_pathv, found.gl_pathc, sizeof *found.gl_pathv, compare_paths);
    for (size_t i = 0; i < found.gl_pathc; i++) {
      const char *path = found.gl_pathv[i];
      if (path[strlen(path) - 1] != '/')
        append_path(paths, path);
    }
  }
  globfree(&found);
  return verdict;
}

/*
 * For a last part with no wildcard, glob only asks whether it is there, and takes any failure for a
 * no. So the folders are matched apart, and each is asked again.
 */
static int check_folders(const char *pattern) {
  char folders[PATH_MAX], path[PATH_MAX];
  const char *last = pattern + strlen(pattern);
  while (last > pattern && !is_one_of(last[-1], "*?]"))
    last--;
  const char *name = strchr(last, '/');
  if (name == NULL || last == pattern)
    return 0;
  glob_t found = {0};
  (void)snprintf(folders, sizeof folders, "%.*s", (int)(name - pattern), pattern);
  int verdict = glob(folders, GLOB_NOSORT, must_stop, &found);
  for (size_t i = 0; verdict == 0 && i < found.gl_pathc; i++) {
    struct stat status;
    (void)snprintf(path, sizeof path, "%s%s", found.gl_pathv[i], name);
    verdict = lstat(path, &status) != 0 && errno == EACCES ? GLOB_ABORTED : 0;
  }
  globfree(&found);
  return verdict;
}

bool paths_match(const char *pattern, Buffer *paths, Problem *problem) {
  struct stat status;
  int verdict = 0;
  if (stat(pattern, &status) == 0 && !S_ISDIR(status.st_mode))
    append_path(paths, pattern);
  else if ((verdict = check_folders(pattern)) == 0)
    verdict = append_matches(pattern, paths);
  if (verdict == GLOB_NOSPACE || paths->failed)
    return problem_no_memory(problem);
  if (paths->length > 0)
    return true;
  problem_set(problem, PROBLEM_IO,
              verdict == GLOB_ABORTED ? "cannot list or enter a folder on the way"
                                      : "no file matches");
  problem->file = pattern;
  return false;
}
