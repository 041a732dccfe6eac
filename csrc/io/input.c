#include "io/input.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/utf8.h"
#include "io/signature.h"

static bool is_standard_input(const char *path) {
  return strcmp(path, "-") == 0;
}

/* Without O_NONBLOCK, opening a named pipe would wait for its writer. */
static bool open_descriptor(Input *input, const char *path, Problem *problem) {
  input->descriptor = is_standard_input(path)
                          ? STDIN_FILENO
                          : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
  input->owns_descriptor = input->descriptor >= 0 && !is_standard_input(path);
  struct stat status;
  if (input->descriptor < 0 || fstat(input->descriptor, &status) != 0)
    return problem_from_errno(problem, "open", NULL);
  if (S_ISDIR(status.st_mode))
    return problem_set(problem, PROBLEM_IO,
                       "cannot read a folder; to read its files, give a glob such as folder/*.csv");
  input->is_regular = S_ISREG(status.st_mode);
  input->start = input->is_regular ? lseek(input->descriptor, 0, SEEK_CUR) : 0;
  input->size = input->options.has_limit ? input->options.limit : status.st_size;
  return true;
}

static bool open_iconv(iconv_t *converter, const char *encoding) {
  *converter = iconv_open("UTF-8", encoding);
  return (intptr_t)*converter != -1;
}

bool input_open(Input *input, const char *path, InputOptions options, Problem *problem) {
  *input = (Input){.options = options,
                   .is_open = true,
                   .at_start = options.is_text,
                   .descriptor = -1,
                   .wants_bytes = true};
  if (path != NULL && !open_descriptor(input, path, problem))
    return false;
  input->recodes = options.encoding != NULL && open_iconv(&input->iconv, options.encoding);
  return options.encoding == NULL || input->recodes ||
         problem_from_errno(problem, "convert from the encoding", NULL);
}

static InputStatus out_of_memory(Problem *problem) {
  problem_no_memory(problem);
  return INPUT_FAILED;
}

/* Stored bytes */

static InputStatus take_fed(Input *input, char *room, size_t *length) {
  if (input->fed.length == 0)
    return input->fed_all ? INPUT_ENDED : INPUT_HUNGRY;
  *length = input->fed.length < WINDOW_BLOCK ? input->fed.length : WINDOW_BLOCK;
  memcpy(room, input->fed.bytes, *length);
  input->fed = (Text){input->fed.bytes + *length, input->fed.length - *length};
  return INPUT_READ;
}

/* Files under /proc and /sys claim sizes that they do not have, but those never change. */
static InputStatus end_descriptor(const Input *input, Problem *problem) {
  struct stat status;
  if (!input->is_regular || fstat(input->descriptor, &status) != 0 || status.st_size >= input->size)
    return INPUT_ENDED;
  problem_set(problem, PROBLEM_IO, "the file was cut short while it was being read");
  return INPUT_FAILED;
}

static InputStatus read_descriptor(Input *input, char *room, size_t *length, Problem *problem) {
  struct pollfd wish = {.fd = input->descriptor, .events = POLLIN};
  if (!input->is_regular && poll(&wish, 1, 0) <= 0)
    return INPUT_BLOCKED;
  if (input->is_regular)
    (void)lseek(input->descriptor, input_offset(input), SEEK_SET);
  size_t wanted = input->options.block;
  int64_t left = input->size > input_offset(input) ? input->size - input_offset(input) : 0;
  if (input->options.has_limit && left < (int64_t)wanted)
    wanted = (size_t)left;
  ssize_t count = read(input->descriptor, room, wanted);
  if (count >= 0) {
    *length = (size_t)count;
    return count > 0 ? INPUT_READ : end_descriptor(input, problem);
  }
  if (errno == EINTR || errno == EAGAIN)
    return errno == EINTR ? INPUT_READ : INPUT_BLOCKED;
  problem_from_errno(problem, "read", NULL);
  return INPUT_FAILED;
}

static InputStatus read_stored(Input *input, Window *into, Problem *problem) {
  char *room = window_reserve(into);
  if (room == NULL)
    return out_of_memory(problem);
  size_t length = 0;
  InputStatus status = input->descriptor < 0 ? take_fed(input, room, &length)
                                             : read_descriptor(input, room, &length, problem);
  window_add(into, length);
  input->bytes_read += (int64_t)length;
  return status;
}

/* Unpacking */

static InputStatus read_packed(Input *input, Problem *problem) {
  InputStatus status = read_stored(input, &input->packed, problem);
  if (status != INPUT_ENDED || (input->has_member && input->member == NULL))
    return status;
  problem_set(problem, PROBLEM_DATA, "the %s data is cut off", input->options.codec->name);
  return INPUT_FAILED;
}

/* Whether any packed bytes are left after the padding between two members. */
static bool pass_padding(Input *input) {
  Text packed = window_text(&input->packed);
  size_t zeros = 0;
  bool is_padded = input->has_member && input->options.codec->may_be_padded;
  while (is_padded && zeros < packed.length && packed.bytes[zeros] == 0)
    zeros++;
  input->packed.used += zeros;
  return zeros < packed.length;
}

static void leave_member(Input *input) {
  if (input->member != NULL)
    input->options.codec->unpacker.close(input->member);
  input->member = NULL;
}

static InputStatus unpack_block(Input *input, Window *into, Problem *problem) {
  static const CodecSetup setup = {.alloc = memory_alloc, .release = memory_free};
  const Coder *unpacker = &input->options.codec->unpacker;
  Text packed = window_text(&input->packed);
  CodecStep step = {.from = packed, .to = window_reserve(into), .room = WINDOW_BLOCK};
  if (input->member == NULL)
    input->member = unpacker->open(&setup);
  if (step.to == NULL || input->member == NULL)
    return out_of_memory(problem);
  input->has_member = true;
  input->verdict = unpacker->step(input->member, &step, CODEC_RUN);
  input->fault = step.fault;
  input->packed.used += packed.length - step.from.length;
  window_add(into, WINDOW_BLOCK - step.room);
  input->may_hold = input->verdict == CODEC_BUSY && step.room == 0;
  if (input->verdict == CODEC_ENDED)
    leave_member(input);
  return INPUT_READ;
}

static InputStatus refuse_packed(const Input *input, Problem *problem) {
  const char *name = input->options.codec->name;
  if (input->verdict == CODEC_NO_MEMORY)
    problem_no_memory(problem);
  else if (input->verdict == CODEC_TOO_WIDE)
    problem_set(problem, PROBLEM_LIMIT,
                "the %s data asks for a window of more than %d MiB; unpack it with %s first", name,
                1 << (CODEC_MOST_WINDOW_BITS - 20), name);
  else
    problem_set(problem, PROBLEM_DATA, "not valid %s data: %s", name, input->fault);
  return INPUT_FAILED;
}

/* What was unpacked before a fault is given first. */
static InputStatus read_unpacked(Input *input, Window *into, Problem *problem) {
  if (input->options.codec == NULL)
    return read_stored(input, into, problem);
  if (input->verdict > CODEC_ENDED)
    return refuse_packed(input, problem);
  if (window_text(&input->packed).length == 0 && !input->may_hold)
    return read_packed(input, problem);
  return input->member != NULL || pass_padding(input) ? unpack_block(input, into, problem)
                                                      : INPUT_READ;
}

/* Encodings */

static InputStatus refuse_encoded(const Input *input, Problem *problem) {
  Text rest = window_text(&input->encoded);
  rest.length = rest.length < 4 ? rest.length : 4;
  problem_set(problem, PROBLEM_USAGE, "the bytes %s are not %s; set encoding to the file's own",
              text_excerpt(rest).string, input->options.encoding);
  return INPUT_FAILED;
}

/* With `last`, it asks iconv for the character that some encodings hold back. */
static InputStatus recode_block(Input *input, bool last, Problem *problem) {
  Text encoded = window_text(&input->encoded);
  char *from = (char *)encoded.bytes, *to = window_reserve(&input->window);
  if (to == NULL)
    return out_of_memory(problem);
  size_t left = encoded.length, room = WINDOW_BLOCK;
  bool stopped = iconv(input->iconv, last ? NULL : &from, &left, &to, &room) == (size_t)-1;
  int reason = stopped ? errno : 0;
  input->encoded.used += encoded.length - left;
  input->wants_bytes = reason != E2BIG && reason != EILSEQ;
  window_add(&input->window, WINDOW_BLOCK - room);
  if ((reason == EILSEQ && room == WINDOW_BLOCK) || (last && left > 0))
    return refuse_encoded(input, problem);
  return last ? INPUT_ENDED : INPUT_READ;
}

static InputStatus read_recoded(Input *input, Problem *problem) {
  if (!input->recodes)
    return read_unpacked(input, &input->window, problem);
  InputStatus status =
      input->wants_bytes ? read_unpacked(input, &input->encoded, problem) : INPUT_READ;
  if (status != INPUT_READ && status != INPUT_ENDED)
    return status;
  return recode_block(input, status == INPUT_ENDED, problem);
}

/* Byte-order marks and signatures */

static bool pass_mark(Input *input, bool last, Problem *problem) {
  static const char *const marks[] = {UTF8_BYTE_ORDER_MARK, "\xFF\xFE", "\xFE\xFF"};
  Text text = window_text(&input->window);
  Text stored = input->recodes ? buffer_text(&input->encoded.buffer) : text;
  Signature signature = input->options.refuses_binary ? signature_of(stored) : (Signature){0};
  if (signature.format != NULL)
    return problem_set(problem, PROBLEM_USAGE, "this is not text: it is %s", signature.format);
  if (signature.takes_more && !last && !input->recodes)
    return true;
  for (size_t i = 0; i < sizeof marks / sizeof *marks; i++) {
    size_t length = strlen(marks[i]);
    if (memcmp(text.bytes, marks[i], text.length < length ? text.length : length) != 0)
      continue;
    if (text.length < length) {
      input->at_start = !last;
      return true;
    }
    if (i > 0)
      return problem_set(problem, PROBLEM_USAGE,
                         "the text is not UTF-8: it starts with the byte-order mark of UTF-16 or "
                         "UTF-32; set encoding, as in encoding = \"UTF-16\"");
    input_consume(input, length);
    break;
  }
  input->at_start = false;
  return true;
}

InputStatus input_fill(Input *input, Problem *problem) {
  InputStatus status = read_recoded(input, problem);
  if (input->at_start && (status == INPUT_READ || status == INPUT_ENDED) &&
      !pass_mark(input, status == INPUT_ENDED, problem))
    return INPUT_FAILED;
  return status;
}

bool input_add(Input *input, Text bytes) {
  char *room = window_reserve(&input->window);
  if (room == NULL)
    return false;
  memcpy(room, bytes.bytes, bytes.length);
  window_add(&input->window, bytes.length);
  input_skip(input, bytes.length);
  return true;
}

size_t input_unread(const Input *input) {
  return input->fed.length + window_text(&input->encoded).length +
         window_text(&input->window).length;
}

void input_drop_unread(Input *input) {
  input->fed.length = 0;
  input->encoded.used = input->encoded.buffer.length;
  input->window.used = input->window.buffer.length;
  input->wants_bytes = true;
}

void input_rest(Input *input) {
  if (window_text(&input->window).length == 0) {
    buffer_free(&input->window.buffer);
    input->window.used = 0;
  }
}

void input_close(Input *input) {
  if (input->owns_descriptor)
    (void)close(input->descriptor);
  leave_member(input);
  if (input->recodes)
    (void)iconv_close(input->iconv);
  buffer_free(&input->window.buffer);
  buffer_free(&input->packed.buffer);
  buffer_free(&input->encoded.buffer);
  *input = (Input){0};
}

int64_t input_size(const char *path) {
  struct stat status;
  int result = is_standard_input(path) ? fstat(STDIN_FILENO, &status) : stat(path, &status);
  return result == 0 && S_ISREG(status.st_mode) ? (int64_t)status.st_size : -1;
}

bool input_knows_encoding(const char *encoding) {
  iconv_t converter = NULL;
  return open_iconv(&converter, encoding) ? iconv_close(converter) == 0 : errno != EINVAL;
}
