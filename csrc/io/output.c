#include "io/output.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/quiet_write.h"
#include "io/draft.h"
#include "io/output_path.h"

enum {
  STEP = 1024 * 1024,        /* the most that one call writes */
  PACKING_STEP = 128 * 1024, /* or packs */
};

static bool fail(const Output *output, const char *action, Problem *problem) {
  return problem_from_errno(problem, action, output->name);
}

static bool packs(const Output *output) {
  return output->options.codec != NULL;
}

/* Opening */

static bool share(Output *output, int descriptor, Problem *problem) {
  struct stat status;
  output->is_shared = true;
  output->descriptor = descriptor;
  if (fstat(descriptor, &status) != 0)
    return fail(output, "write", problem);
  output->is_regular = S_ISREG(status.st_mode);
  return true;
}

/* Leaves the descriptor at -1 for a named pipe that has no reader yet. */
static bool open_descriptor(Output *output, int flags, Problem *problem) {
  const char *path = output->draft != NULL ? output->draft : output->path;
  flags |= O_WRONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC | (output->is_regular ? O_APPEND : 0);
  output->descriptor = open(path, flags, 0666);
  if (output->descriptor >= 0)
    return true;
  fail(output, "open for writing", problem);
  struct stat status;
  return problem->system_error == ENXIO && stat(path, &status) == 0 && S_ISFIFO(status.st_mode);
}

static bool open_draft(Output *output, bool has_old, Problem *problem) {
  char draft[PATH_MAX];
  if (has_old && faccessat(AT_FDCWD, output->path, W_OK, AT_EACCESS) != 0)
    return fail(output, "open for writing", problem);
  const char *kept = output->options.kept_draft;
  output->descriptor = kept != NULL
                           ? open(kept, O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_CLOEXEC,
                                  has_old ? 0600 : 0666)
                           : draft_create(output->path, has_old, draft);
  if (output->descriptor < 0)
    return fail(output, "create a file in its folder", problem);
  output->draft = memory_copy_string(kept != NULL ? kept : draft);
  if (output->draft == NULL && kept == NULL)
    (void)unlink(draft);
  return output->draft != NULL || problem_no_memory(problem);
}

static bool ends_in_mid_line(const char *path, off_t size) {
  char last = '\n';
  int descriptor = open(path, O_RDONLY | O_CLOEXEC);
  if (descriptor < 0)
    return false;
  bool has_last = size > 0 && pread(descriptor, &last, 1, size - 1) == 1;
  (void)close(descriptor);
  return has_last && last != '\n' && last != '\r';
}

static bool open_file(Output *output, Problem *problem) {
  struct stat old = {0};
  bool has_old = stat(output->path, &old) == 0;
  OutputMode mode = output->options.mode;
  output->is_regular = !has_old || S_ISREG(old.st_mode);
  if (!output->is_regular)
    return open_descriptor(output, 0, problem);
  if (mode == OUTPUT_REPLACE)
    return open_draft(output, has_old, problem);
  if (mode == OUTPUT_APPEND && output->options.is_lines &&
      (packs(output) ? output->options.owes_line_end
                     : ends_in_mid_line(output->path, old.st_size)) &&
      !buffer_append_byte(&output->pending, '\n'))
    return problem_no_memory(problem);
  return open_descriptor(output, O_CREAT | (mode == OUTPUT_OVERWRITE ? O_TRUNC : 0), problem);
}

bool output_open(Output *output, const char *name, OutputOptions options, Problem *problem) {
  bool is_standard = strcmp(name, "-") == 0;
  *output = (Output){.options = options,
                     .name = memory_copy_string(is_standard ? "stdout" : name),
                     .descriptor = -1};
  if (output->name == NULL ||
      (options.contents.length > 0 &&
       !buffer_append(&output->contents, options.contents.bytes, options.contents.length)))
    return problem_no_memory(problem);
  output->setup = (CodecSetup){memory_alloc, memory_free, buffer_text(&output->contents)};
  char path[PATH_MAX] = "-";
  int shared = STDOUT_FILENO;
  if (!is_standard && !path_resolve(name, path, &shared))
    return fail(output, "open for writing", problem);
  output->path = memory_copy_string(path);
  if (output->path == NULL)
    return problem_no_memory(problem);
  return shared >= 0 ? share(output, shared, problem) : open_file(output, problem);
}

/* Writing */

/*
 * A shared descriptor cannot be made non-blocking without harm to those who share it. Once it has
 * room, though, it takes PIPE_BUF bytes at once. What io.write holds back goes first.
 */
static ssize_t write_some(const Output *output, const char *bytes, size_t length) {
  if (output->is_shared && !output->is_regular) {
    struct pollfd wish = {.fd = output->descriptor, .events = POLLOUT};
    length = length < PIPE_BUF ? length : PIPE_BUF;
    errno = EAGAIN;
    if (poll(&wish, 1, 0) <= 0)
      return -1;
  }
  if (output->is_shared && output->descriptor == STDOUT_FILENO && fflush(stdout) != 0)
    return -1;
  /* After a short write, the next may pass the limit on a file's size. */
  return (output->is_regular && output->sent + output->unended == 0 ? write : quiet_write)(
      output->descriptor, bytes, length);
}

static OutputStatus send_bytes(Output *output, Buffer *bytes, Problem *problem) {
  size_t end = bytes->length - output->sent < STEP ? bytes->length : output->sent + STEP;
  while (output->sent < end) {
    ssize_t written = write_some(output, bytes->bytes + output->sent, end - output->sent);
    if (written < 0 && (errno == EAGAIN || errno == EINTR))
      return OUTPUT_BLOCKED;
    if (written < 0) {
      fail(output, "write", problem);
      return OUTPUT_FAILED;
    }
    output->sent += (size_t)written;
    output->unended += packs(output) ? (size_t)written : 0;
  }
  if (end < bytes->length)
    return OUTPUT_BUSY;
  output->sent = 0;
  output->unended = output->member != NULL ? output->unended : 0;
  buffer_clear(bytes);
  return OUTPUT_DONE;
}

/* Packing */

static void leave_member(Output *output) {
  if (output->member != NULL)
    output->options.codec->packer.close(output->member);
  output->member = NULL;
}

/* A packer fails only for want of memory. Its member is then lost, and nothing may follow it. */
static bool pack(Output *output, Text text, CodecGoal goal) {
  const Coder *packer = &output->options.codec->packer;
  if (output->member == NULL && (output->member = packer->open(&output->setup)) == NULL)
    return false;
  output->has_member = true;
  CodecStep step = {.from = text};
  CodecStatus status = CODEC_BUSY;
  while (status == CODEC_BUSY &&
         (step.to = buffer_reserve(&output->packed, PACKING_STEP)) != NULL) {
    step.room = PACKING_STEP;
    status = packer->step(output->member, &step, goal);
    output->packed.length += PACKING_STEP - step.room;
  }
  if (status != CODEC_READY)
    leave_member(output);
  return status == CODEC_READY || status == CODEC_ENDED;
}

static bool pack_step(Output *output) {
  Text rest = {output->pending.bytes + output->taken, output->pending.length - output->taken};
  if (rest.length > PACKING_STEP) {
    output->taken += PACKING_STEP;
    return pack(output, (Text){rest.bytes, PACKING_STEP}, CODEC_RUN);
  }
  output->taken = 0;
  buffer_clear(&output->pending);
  return pack(output, rest, output_is_live(output) ? CODEC_FLUSH : CODEC_RUN);
}

OutputStatus output_flush(Output *output, Problem *problem) {
  if (output->descriptor < 0 && !open_descriptor(output, 0, problem))
    return OUTPUT_FAILED;
  if (output->descriptor < 0)
    return OUTPUT_BLOCKED;
  if (!packs(output))
    return send_bytes(output, &output->pending, problem);
  if (output->packed.length == 0 && output->pending.length > 0 && !pack_step(output)) {
    problem_no_memory(problem);
    return OUTPUT_FAILED;
  }
  OutputStatus status = send_bytes(output, &output->packed, problem);
  return status == OUTPUT_DONE && output->pending.length > 0 ? OUTPUT_BUSY : status;
}

/* Ending */

static OutputStatus drain_packer(Output *output, CodecGoal goal, Problem *problem) {
  if (!pack(output, (Text){0}, goal)) {
    problem_no_memory(problem);
    return OUTPUT_FAILED;
  }
  return send_bytes(output, &output->packed, problem);
}

/* Some file systems tell of a failed write only here. */
static bool close_descriptor(Output *output) {
  int descriptor = output->descriptor;
  output->descriptor = -1;
  return descriptor < 0 || output->is_shared || close(descriptor) == 0;
}

static bool bring_packer_to(Output *output, CodecGoal goal, Problem *problem) {
  OutputStatus status = output->member != NULL ? drain_packer(output, goal, problem) : OUTPUT_DONE;
  while (status == OUTPUT_BUSY)
    status = send_bytes(output, &output->packed, problem);
  return status != OUTPUT_FAILED;
}

bool output_end_member(Output *output, Problem *problem) {
  return bring_packer_to(output, CODEC_END, problem);
}

bool output_park(Output *output, Problem *problem) {
  if (!bring_packer_to(output, CODEC_REST, problem))
    return false;
  buffer_free(&output->packed);
  return close_descriptor(output) || fail(output, "write", problem);
}

static bool settle(Output *output, Problem *problem) {
  if (output->draft != NULL && !draft_inherit(output->descriptor, output->path))
    return fail(output, "keep its permissions", problem);
  if (output->options.sync && output->is_regular && fsync(output->descriptor) != 0)
    return fail(output, "flush to disk", problem);
  return output_park(output, problem);
}

OutputStatus output_end(Output *output, Problem *problem) {
  OutputStatus status = output_flush(output, problem);
  if (status == OUTPUT_DONE && packs(output) && (output->member != NULL || !output->has_member))
    status = drain_packer(output, CODEC_END, problem);
  if (status != OUTPUT_DONE)
    return status;
  return settle(output, problem) ? OUTPUT_DONE : OUTPUT_FAILED;
}

bool output_commit(Output *output, Problem *problem) {
  if (output->options.kept_draft != NULL)
    return true;
  if (output->draft != NULL && rename(output->draft, output->path) != 0)
    return fail(output, "replace", problem);
  memory_free(output->draft);
  output->draft = NULL;
  return !output->options.sync || !output_can_park(output) || path_sync_folder(output->path) ||
         fail(output, "flush its folder to disk", problem);
}

static bool can_take_back(const Output *output) {
  return output_is_live(output) && output_can_park(output) && output->descriptor >= 0;
}

Text output_torn(const Output *output) {
  return (Text){output->pending.bytes, can_take_back(output) && !packs(output) ? output->sent : 0};
}

void output_take_back(Output *output, size_t length) {
  struct stat status;
  if (length > 0 && can_take_back(output) && fstat(output->descriptor, &status) == 0 &&
      lseek(output->descriptor, 0, SEEK_CUR) == status.st_size)
    (void)!ftruncate(output->descriptor, status.st_size - (off_t)length);
}

/* What is pending goes in first, since packing may have stopped within an item. */
static void keep_readable(Output *output) {
  Problem unused;
  OutputStatus status = output->member != NULL ? OUTPUT_BUSY : OUTPUT_DONE;
  while (status == OUTPUT_BUSY)
    status = output_flush(output, &unused);
  if (status != OUTPUT_FAILED && output->member != NULL)
    status = drain_packer(output, CODEC_END, &unused);
  while (status == OUTPUT_BUSY)
    status = send_bytes(output, &output->packed, &unused);
  output_take_back(output, output->unended);
}

void output_close(Output *output) {
  if (output->name == NULL) { /* never opened, as when its bytes go to a connection */
    buffer_free(&output->pending);
    return;
  }
  if (packs(output) && output_is_live(output))
    keep_readable(output);
  leave_member(output);
  (void)close_descriptor(output);
  if (output->draft != NULL && output->options.kept_draft == NULL)
    (void)unlink(output->draft);
  memory_free(output->name);
  memory_free(output->path);
  memory_free(output->draft);
  buffer_free(&output->pending);
  buffer_free(&output->packed);
  buffer_free(&output->contents);
  *output = (Output){0};
}
