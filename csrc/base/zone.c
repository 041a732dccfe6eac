#include "base/zone.h"

#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/date.h"
#include "base/hash.h"
#include "base/memory.h"

enum { LONGEST_NAME = 64, LARGEST_FILE = 1 << 18, BUCKETS = 256 };

typedef struct Known {
  struct Known *next;
  Timeline *timeline;
  size_t length;
  char name[LONGEST_NAME];
} Known;

/* Entries are only ever put in front, and never change, so looking one up takes no lock. */
static struct {
  pthread_mutex_t lock;
  size_t holders;
  char folder[PATH_MAX];
  _Atomic(Known *) buckets[BUCKETS];
} zones = {.lock = PTHREAD_MUTEX_INITIALIZER};

void zones_hold(void) {
  pthread_mutex_lock(&zones.lock);
  if (zones.holders++ == 0) {
    const char *given = getenv("TZDIR");
    (void)snprintf(zones.folder, sizeof zones.folder, "%s",
                   given != NULL && given[0] != '\0' ? given : "/usr/share/zoneinfo");
  }
  pthread_mutex_unlock(&zones.lock);
}

void zones_release(void) {
  pthread_mutex_lock(&zones.lock);
  zones.holders--;
  for (size_t i = 0; i < BUCKETS && zones.holders == 0; i++) {
    for (Known *known = atomic_exchange(&zones.buckets[i], NULL), *next; known; known = next) {
      next = known->next;
      memory_free(known->timeline);
      memory_free(known);
    }
  }
  pthread_mutex_unlock(&zones.lock);
}

const char *zones_folder(void) {
  return zones.folder;
}

/* Files */

/* It has no dot, and no empty part. */
static bool is_name(Text name) {
  char before = '/';
  for (size_t i = 0; i < name.length; before = name.bytes[i++]) {
    char byte = name.bytes[i];
    bool is_letter = (byte | 0x20) >= 'a' && (byte | 0x20) <= 'z';
    if (!is_letter && (before == '/' || !(is_digit(byte) || is_one_of(byte, "/_+-"))))
      return false;
  }
  return before != '/' && name.length <= LONGEST_NAME;
}

/* Not even a link may lead out of the folder. */
static bool find_file(Text name, char path[PATH_MAX], struct stat *status) {
  char folder[PATH_MAX], joined[PATH_MAX + LONGEST_NAME + 1];
  if (!is_name(name) || realpath(zones.folder, folder) == NULL)
    return false;
  (void)snprintf(joined, sizeof joined, "%s/%.*s", folder, (int)name.length, name.bytes);
  return realpath(joined, path) != NULL && text_starts_with(text_of(path), text_of(folder)) &&
         path[strlen(folder)] == '/' && stat(path, status) == 0 && S_ISREG(status->st_mode);
}

static Timeline *read_file(const char *path, size_t size, Problem *problem) {
  char *bytes = memory_alloc(size);
  if (bytes == NULL) {
    problem_no_memory(problem);
    return NULL;
  }
  int file = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
  ssize_t length = file < 0 ? -1 : read(file, bytes, size);
  if (length < 0)
    problem_from_errno(problem, "read", NULL);
  Timeline *timeline = length < 0 ? NULL : tzif_read((Text){bytes, (size_t)length}, problem);
  if (file >= 0)
    close(file);
  memory_free(bytes);
  return timeline;
}

static bool load(Text name, Known *known, Problem *problem) {
  char path[PATH_MAX];
  struct stat status;
  if (!find_file(name, path, &status))
    return problem_set(problem, PROBLEM_USAGE, "unknown zone %s", text_excerpt(name).string);
  size_t size = status.st_size < LARGEST_FILE ? (size_t)status.st_size : LARGEST_FILE;
  *known = (Known){.timeline = read_file(path, size, problem), .length = name.length};
  memcpy(known->name, name.bytes, name.length);
  if (known->timeline != NULL || problem->code == PROBLEM_MEMORY)
    return known->timeline != NULL;
  Problem cause = *problem;
  return problem_set(problem, PROBLEM_IO, "cannot use %s as a time zone: %s", path, cause.message);
}

/* Names */

static const Known *find_known(const Known *known, Text name) {
  while (known != NULL && !text_equal((Text){known->name, known->length}, name))
    known = known->next;
  return known;
}

/* It outlives the Lua state that asks, so it is charged to none. */
static const Known *add_known(_Atomic(Known *) *bucket, Text name, Problem *problem) {
  Account *account = account_entered();
  account_enter(NULL);
  Known *known = memory_alloc(sizeof *known);
  bool is_loaded = known != NULL ? load(name, known, problem) : problem_no_memory(problem);
  account_enter(account);
  if (!is_loaded) {
    memory_free(known);
    return NULL;
  }
  known->next = *bucket;
  *bucket = known;
  return known;
}

bool zone_find(Text name, Zone *zone, Problem *problem) {
  _Atomic(Known *) *bucket = &zones.buckets[hash_text(name, 0) % BUCKETS];
  const Known *known = find_known(*bucket, name);
  *zone = (Zone){0};
  if (known == NULL && date_parse_offset(name, &zone->offset))
    return true;
  if (known == NULL) {
    pthread_mutex_lock(&zones.lock);
    known = find_known(*bucket, name);
    known = known != NULL ? known : add_known(bucket, name, problem);
    pthread_mutex_unlock(&zones.lock);
  }
  *zone = (Zone){known != NULL ? known->timeline : NULL, 0};
  return known != NULL;
}

/* No offset is as much as a day, so only the periods within a day of `local` can have it. */
bool zone_resolve(Zone zone, int64_t local, int64_t *seconds) {
  bool was_skipped = false;
  for (int64_t start = local - SECONDS_A_DAY; start < local + SECONDS_A_DAY;) {
    Period period = zone_period(zone, start);
    int64_t candidate = local - period.offset;
    if (candidate >= start && candidate < period.end) {
      *seconds = candidate;
      return true;
    }
    if (candidate < start && !was_skipped)
      *seconds = start;
    was_skipped |= candidate < start;
    start = period.end;
  }
  return false;
}
