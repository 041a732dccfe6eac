#include "format/parquet/file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "format/parquet/values.h"

enum { TAIL_BYTES = 4 + MAGIC_BYTES, LARGEST_FOOTER = 256 << 20 };

bool parquet_read(const ParquetFile *file, int64_t offset, char *bytes, size_t count,
                  Problem *problem) {
  if (offset < 0 || offset > file->size || count > (uint64_t)(file->size - offset))
    return parquet_damaged(problem, "a part of it lies past its end");
  for (size_t done = 0; done < count;) {
    ssize_t got = pread(file->descriptor, bytes + done, count - done, offset + (int64_t)done);
    if (got == 0)
      return parquet_damaged(problem, "it became shorter while it was read");
    if (got < 0 && errno != EINTR)
      return problem_from_errno(problem, "read", NULL);
    done += got > 0 ? (size_t)got : 0;
  }
  return true;
}

static bool open_descriptor(ParquetFile *file, const char *path, Problem *problem) {
  struct stat status;
  file->descriptor = strcmp(path, "-") == 0 ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                            : open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (file->descriptor < 0 || fstat(file->descriptor, &status) != 0)
    return problem_from_errno(problem, "open", NULL);
  file->size = status.st_size;
  if (S_ISDIR(status.st_mode))
    return problem_set(problem, PROBLEM_USAGE,
                       "this is a folder; to read its parts, add a glob such as /*.parquet");
  return S_ISREG(status.st_mode) ||
         problem_set(problem, PROBLEM_USAGE,
                     "Parquet is read from its end, so it must be a regular file; save it as one");
}

static bool read_footer(ParquetFile *file, Text *footer, Problem *problem) {
  char head[MAGIC_BYTES] = "", tail[TAIL_BYTES] = "";
  if ((file->size >= MAGIC_BYTES && !parquet_read(file, 0, head, sizeof head, problem)) ||
      (file->size >= MAGIC_BYTES + TAIL_BYTES &&
       !parquet_read(file, file->size - TAIL_BYTES, tail, sizeof tail, problem)))
    return false;
  if (memcmp(tail + 4, "PARE", MAGIC_BYTES) == 0)
    return parquet_unsupported(problem, "encryption");
  if (memcmp(tail + 4, PARQUET_MAGIC, MAGIC_BYTES) != 0)
    return memcmp(head, PARQUET_MAGIC, MAGIC_BYTES) == 0
               ? parquet_damaged(problem, "it is cut off, and has no footer")
               : problem_set(problem, PROBLEM_DATA, "this is not a Parquet file");
  size_t length = load_32(tail);
  if ((int64_t)length > file->size - MAGIC_BYTES - TAIL_BYTES)
    return parquet_damaged(problem, "its footer would be longer than the file");
  if (length > LARGEST_FOOTER)
    return problem_set(problem, PROBLEM_LIMIT, "its footer is longer than %d MiB",
                       LARGEST_FOOTER >> 20);
  char *bytes = arena_alloc(&file->arena, length);
  *footer = (Text){bytes, length};
  return bytes != NULL
             ? parquet_read(file, file->size - TAIL_BYTES - (int64_t)length, bytes, length, problem)
             : problem_no_memory(problem);
}

/* Bounds mean what their type's order says only if the file declares that for every column. */
static bool has_orders(const Thrift *meta, uint32_t count) {
  Text orders = meta->parts[FILE_ORDERS];
  Thrift order;
  for (uint32_t i = 0; i < count; i++) {
    if (!thrift_take(&orders, &order) || thrift_choice(&order) != ORDER_OF_TYPE)
      return false;
  }
  return true;
}

bool parquet_open(ParquetFile *file, const char *path, Problem *problem) {
  Text footer = {0};
  Thrift meta;
  if (!open_descriptor(file, path, problem) || !read_footer(file, &footer, problem))
    return false;
  if (!thrift_take(&footer, &meta) || !thrift_has(&meta, FILE_SCHEMA) ||
      !thrift_has(&meta, FILE_GROUPS))
    return parquet_damaged(problem, "its footer cannot be read");
  if (thrift_has(&meta, FILE_ENCRYPTION))
    return parquet_unsupported(problem, "encryption");
  if (!schema_read(&file->root, meta.parts[FILE_SCHEMA], meta.numbers[FILE_SCHEMA], &file->arena,
                   problem))
    return false;
  file->leaves = ARENA_NEW(&file->arena, const Branch *, file->root.leaf_count);
  file->chunks = ARENA_NEW(&file->arena, Chunk, file->root.leaf_count);
  if (file->leaves == NULL || file->chunks == NULL)
    return problem_no_memory(problem);
  schema_list_leaves(&file->root, file->leaves);
  file->groups = meta.parts[FILE_GROUPS];
  file->groups_left = meta.numbers[FILE_GROUPS];
  file->has_orders = has_orders(&meta, file->root.leaf_count);
  return true;
}

/* The older bounds were found by signed comparison, which is right only for signed numbers. */
static void read_statistics(const ParquetFile *file, const Branch *leaf, const Thrift *meta,
                            Chunk *chunk) {
  Thrift statistics;
  thrift_part(meta, META_STATISTICS, &statistics);
  bool is_signed = leaf->physical < PHYSICAL_BYTES && !leaf->type->is_unsigned;
  bool is_new = thrift_has(&statistics, STATISTIC_MIN) && thrift_has(&statistics, STATISTIC_MAX);
  chunk->least = statistics.parts[is_new ? STATISTIC_MIN : OLD_MIN];
  chunk->greatest = statistics.parts[is_new ? STATISTIC_MAX : OLD_MAX];
  chunk->has_bounds =
      (is_signed || (is_new && file->has_orders)) && leaf->physical != PHYSICAL_INT96 &&
      chunk->least.bytes != NULL && chunk->greatest.bytes != NULL &&
      (leaf->width == 0 ||
       (chunk->least.length == leaf->width && chunk->greatest.length == leaf->width));
  chunk->nulls =
      thrift_has(&statistics, STATISTIC_NULLS) ? statistics.numbers[STATISTIC_NULLS] : -1;
  chunk->nulls = leaf->definition == 0 ? 0 : chunk->nulls;
}

/* Early versions of parquet-mr left the header of a dictionary out of a chunk's length. */
static int64_t end_of_chunk(const ParquetFile *file, int64_t offset, int64_t length) {
  enum { LONGEST_DICTIONARY_HEADER = 100 };
  bool is_within = offset >= 0 && offset <= file->size && length >= 0 &&
                   length < file->size - offset - LONGEST_DICTIONARY_HEADER;
  return file->has_holes && is_within ? offset + length + LONGEST_DICTIONARY_HEADER : file->size;
}

static bool read_chunk(ParquetFile *file, uint32_t number, Text *chunks, Problem *problem) {
  const Branch *leaf = file->leaves[number];
  Thrift column, meta;
  if (!thrift_take(chunks, &column) || !thrift_part(&column, CHUNK_META, &meta))
    return parquet_damaged(problem, "a column of a row group is not described");
  if (column.parts[CHUNK_FILE].length > 0)
    return parquet_unsupported(problem, "columns in other files");
  int64_t compression = meta.numbers[META_COMPRESSION], count = meta.numbers[META_VALUES];
  int64_t data = meta.numbers[META_DATA_OFFSET], dictionary = meta.numbers[META_DICTIONARY_OFFSET];
  if (meta.numbers[META_TYPE] != leaf->physical || count < file->rows ||
      (leaf->repetition == 0 && count != file->rows))
    return parquet_damaged(problem, "a column does not agree with the schema or its row group");
  bool is_known = compression >= 0 && compression < COMPRESSIONS;
  int64_t offset = dictionary > 0 && (dictionary < data || data == 0) ? dictionary : data;
  file->chunks[number] =
      (Chunk){offset, count, end_of_chunk(file, offset, meta.numbers[META_PACKED_BYTES]),
              .compression = is_known ? (Compression)compression : COMPRESSIONS};
  read_statistics(file, leaf, &meta, &file->chunks[number]);
  return true;
}

bool parquet_next_group(ParquetFile *file, Problem *problem) {
  Thrift group;
  file->groups_left--;
  if (!thrift_take(&file->groups, &group) || group.numbers[GROUP_ROWS] < 0 ||
      group.numbers[GROUP_CHUNKS] != file->root.leaf_count ||
      (file->root.leaf_count == 0 && group.numbers[GROUP_ROWS] > INT32_MAX))
    return parquet_damaged(problem, "a row group does not agree with the schema");
  file->rows = group.numbers[GROUP_ROWS];
  Text chunks = group.parts[GROUP_CHUNKS];
  for (uint32_t i = 0; i < file->root.leaf_count; i++) {
    if (!read_chunk(file, i, &chunks, problem))
      return false;
  }
  return true;
}

void parquet_close(ParquetFile *file) {
  if (file->descriptor >= 0)
    (void)close(file->descriptor);
  arena_free(&file->arena);
  file->descriptor = -1;
  file->groups_left = file->rows = file->bytes_read = 0;
}
