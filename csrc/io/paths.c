#include "io/paths.h"

#include <errno.h>
#include <glob.h>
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

bool paths_match(const char *pattern, Buffer *paths, Problem *problem) {
  struct stat status;
  int verdict = 0;
  if (stat(pattern, &status) == 0 && !S_ISDIR(status.st_mode))
    append_path(paths, pattern);
  else
    verdict = append_matches(pattern, paths);
  if (verdict == GLOB_NOSPACE || paths->failed)
    return problem_no_memory(problem);
  if (paths->length > 0)
    return true;
  problem_set(problem, PROBLEM_IO,
              verdict == GLOB_ABORTED ? "cannot list a folder on the way" : "no file matches");
  problem->file = pattern;
  return false;
}
