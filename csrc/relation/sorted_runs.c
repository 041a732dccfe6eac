#include "relation/sorted_runs.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <uv.h>

enum { LEAST_BLOCK = 1 << 10, LARGEST_BLOCK = 1 << 18 };

struct SortedRun {
  int64_t next, end; /* the part of the file that is still to be read */
  Buffer bytes;
  size_t used;
};

static bool create_file(SortedRuns *runs, Problem *problem) {
  char name[sizeof runs->folder + sizeof "/weir-XXXXXX"];
  size_t room = sizeof runs->folder;
  errno = ENAMETOOLONG;
  if (uv_os_tmpdir(runs->folder, &room) != 0)
    return problem_from_errno(problem, "find the folder for temporary files", NULL);
  (void)snprintf(name, sizeof name, "%s/weir-XXXXXX", runs->folder);
  runs->descriptor = mkstemp(name);
  runs->is_open = runs->descriptor >= 0;
  if (!runs->is_open || unlink(name) != 0 || fcntl(runs->descriptor, F_SETFD, FD_CLOEXEC) != 0)
    return problem_from_errno(problem, "create a temporary file", runs->folder);
  return true;
}

static SortedRun *all_runs(const SortedRuns *runs) {
  return BUFFER_ITEMS(&runs->runs, SortedRun);
}

bool sorted_runs_write(SortedRuns *runs, bool ends_run, Problem *problem) {
  if (!runs->is_open && !create_file(runs, problem))
    return false;
  for (size_t sent = 0; sent < runs->pending.length;) {
    ssize_t count =
        write(runs->descriptor, runs->pending.bytes + sent, runs->pending.length - sent);
    if (count < 0 && errno != EINTR)
      return problem_from_errno(problem, "write a temporary file", runs->folder);
    sent += count < 0 ? 0 : (size_t)count;
  }
  runs->size += (int64_t)runs->pending.length;
  buffer_clear(&runs->pending);
  size_t count = BUFFER_COUNT(&runs->runs, SortedRun);
  SortedRun run = {.next = count == 0 ? 0 : all_runs(runs)[count - 1].end, .end = runs->size};
  return !ends_run || run.next == run.end || buffer_append(&runs->runs, &run, sizeof run) ||
         problem_no_memory(problem);
}

static const char *record_of(const SortedRun *run) {
  return run->bytes.bytes + run->used;
}

/* Reads on until the run has a whole record in hand, or has ended. */
static bool fill(const SortedRuns *runs, SortedRun *run, Problem *problem) {
  for (;;) {
    size_t held = run->bytes.length - run->used;
    size_t needed =
        held < sizeof(SortRecordHead) ? sizeof(SortRecordHead) : sort_record_size(record_of(run));
    if (held >= needed || run->next == run->end)
      return true;
    if (held > 0)
      memmove(run->bytes.bytes, record_of(run), held);
    run->bytes.length = held;
    run->used = 0;
    size_t wanted = needed > runs->block ? needed : runs->block;
    wanted = (int64_t)wanted < run->end - run->next ? wanted : (size_t)(run->end - run->next);
    char *room = buffer_reserve(&run->bytes, wanted);
    if (room == NULL)
      return problem_no_memory(problem);
    errno = EIO;
    ssize_t count = pread(runs->descriptor, room, wanted, run->next);
    if (count <= 0)
      return problem_from_errno(problem, "read a temporary file", runs->folder);
    run->bytes.length += (size_t)count;
    run->next += count;
  }
}

static bool comes_before(const SortedRun *a, const SortedRun *b) {
  int order = text_compare(sort_record_key(record_of(a)), sort_record_key(record_of(b)));
  return order != 0 ? order < 0 : a < b;
}

static void sift_down(const SortedRuns *runs, size_t at) {
  SortedRun **heap = BUFFER_ITEMS(&runs->heap, SortedRun *), *sinking = heap[at];
  size_t count = BUFFER_COUNT(&runs->heap, SortedRun *);
  for (size_t child = 2 * at + 1; child < count; at = child, child = 2 * at + 1) {
    child += child + 1 < count && comes_before(heap[child + 1], heap[child]);
    if (!comes_before(heap[child], sinking))
      break;
    heap[at] = heap[child];
  }
  heap[at] = sinking;
}

bool sorted_runs_start_merge(SortedRuns *runs, size_t memory, Problem *problem) {
  size_t count = BUFFER_COUNT(&runs->runs, SortedRun), share = memory / 2 / (count + 1);
  runs->block = share < LEAST_BLOCK ? LEAST_BLOCK : share < LARGEST_BLOCK ? share : LARGEST_BLOCK;
  buffer_free(&runs->pending);
  for (size_t i = 0; i < count; i++) {
    SortedRun *run = &all_runs(runs)[i];
    if (!fill(runs, run, problem))
      return false;
    if (!buffer_append(&runs->heap, &run, sizeof run))
      return problem_no_memory(problem);
  }
  for (size_t i = count / 2; i-- > 0;)
    sift_down(runs, i);
  return true;
}

const char *sorted_runs_front(const SortedRuns *runs) {
  return runs->heap.length == 0 ? NULL : record_of(*BUFFER_ITEMS(&runs->heap, SortedRun *));
}

bool sorted_runs_advance(SortedRuns *runs, Problem *problem) {
  SortedRun **heap = BUFFER_ITEMS(&runs->heap, SortedRun *), *run = heap[0];
  run->used += sort_record_size(record_of(run));
  if (!fill(runs, run, problem))
    return false;
  if (run->used == run->bytes.length) {
    runs->heap.length -= sizeof run;
    heap[0] = heap[BUFFER_COUNT(&runs->heap, SortedRun *)];
  }
  sift_down(runs, 0);
  return true;
}

void sorted_runs_free(SortedRuns *runs) {
  if (runs->is_open)
    (void)close(runs->descriptor);
  for (size_t i = 0; i < BUFFER_COUNT(&runs->runs, SortedRun); i++)
    buffer_free(&all_runs(runs)[i].bytes);
  buffer_free(&runs->pending);
  buffer_free(&runs->runs);
  buffer_free(&runs->heap);
  *runs = (SortedRuns){0};
}
