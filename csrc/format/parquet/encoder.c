/*
 * Rows are gathered by leaf until a row group is full. Workers then encode its chunks while the
 * next is gathered, and it is written when that one is full in turn. The layout holds the first
 * rows.
 */
#include "format/parquet/encoder.h"

#include "base/memory.h"
#include "format/parquet/shred.h"

enum { BYTES_FOR_A_GROUP = 32 << 20 };

typedef struct RowGroup {
  ChunkWriter *chunks;
  size_t rows;
} RowGroup;

typedef struct ParquetEncoder {
  Encoder encoder;
  ParquetOptions options;
  Layout layout;
  bool has_failed; /* to settle, for want of memory */
  Branch root;
  RowGroup gathering, encoding;
  Workers *workers;
  int64_t offset, rows; /* that have been written */
  Buffer groups;        /* their descriptions */
  size_t group_count;
  Buffer path;
  Arena fixed, scratch;
} ParquetEncoder;

static void write_bytes(ParquetEncoder *parquet, Text text, Buffer *bytes) {
  buffer_append(bytes, text.bytes, text.length);
  parquet->offset += (int64_t)text.length;
}

/* Row groups */

static void extend_path(Buffer *path, Text name) {
  varint_put(path, name.length);
  buffer_append(path, name.bytes, name.length);
}

static void write_chunks(ParquetEncoder *parquet, const Branch *branch, size_t depth,
                         Buffer *bytes) {
  Buffer *path = &parquet->path;
  if (!column_is_nested(branch->type)) {
    ChunkWriter *chunk = &parquet->encoding.chunks[branch->first_leaf];
    chunk_writer_describe(chunk, parquet->options.compression, parquet->offset, buffer_text(path),
                          depth, &parquet->groups);
    write_bytes(parquet, buffer_text(&chunk->pages), bytes);
    bytes->failed |= chunk->pages.failed || path->failed || !chunk_writer_clear(chunk);
    return;
  }
  size_t outer = path->length, repeats = schema_repeated_name(branch).length > 0;
  if (repeats)
    extend_path(path, schema_repeated_name(branch));
  size_t inner = path->length;
  for (uint32_t i = 0; i < branch->type->count; i++, path->length = inner) {
    extend_path(path, schema_name_of(branch, i));
    write_chunks(parquet, &branch->children[i], depth + repeats + 1, bytes);
  }
  path->length = outer;
}

static void write_group(ParquetEncoder *parquet, Buffer *bytes) {
  RowGroup *group = &parquet->encoding;
  ThriftOut out = {&parquet->groups, 0};
  int64_t size = 0;
  if (group->rows == 0)
    return;
  for (uint32_t i = 0; i < parquet->root.leaf_count; i++) {
    workers_finish(parquet->workers, &group->chunks[i].job);
    size += (int64_t)group->chunks[i].unpacked_bytes;
  }
  thrift_put_list(&out, GROUP_CHUNKS, THRIFT_STRUCT, parquet->root.leaf_count);
  write_chunks(parquet, &parquet->root, 0, bytes);
  thrift_put(&out, GROUP_BYTES, THRIFT_I64, size);
  thrift_put(&out, GROUP_ROWS, THRIFT_I64, (int64_t)group->rows);
  thrift_end(&out);
  parquet->group_count++;
  parquet->rows += (int64_t)group->rows;
  group->rows = 0;
}

static void end_group(ParquetEncoder *parquet, Buffer *bytes) {
  RowGroup full = parquet->gathering;
  for (uint32_t i = 0; full.rows > 0 && i < parquet->root.leaf_count; i++)
    workers_submit(parquet->workers, &full.chunks[i].job);
  write_group(parquet, bytes);
  parquet->gathering = parquet->encoding;
  parquet->encoding = full;
}

/* Gathering */

typedef struct Mark {
  size_t definitions, repetitions, bytes, ends;
} Mark;

static Mark mark_of(const Gathered *gathered) {
  return (Mark){gathered->definitions.length, gathered->repetitions.length, gathered->bytes.length,
                gathered->ends.length};
}

static void go_back_to(Gathered *gathered, Mark mark) {
  gathered->definitions.length = mark.definitions;
  gathered->repetitions.length = mark.repetitions;
  gathered->bytes.length = mark.bytes;
  gathered->ends.length = mark.ends;
}

/* Adds all the lanes, or else none, and says how many come before one with a problem. */
static uint32_t gather_lanes(ParquetEncoder *parquet, const Value *const *columns, Selection lanes,
                             Problem *problem) {
  const Branch *root = &parquet->root;
  ChunkWriter *chunks = parquet->gathering.chunks;
  Shredding shredding = {chunks, &parquet->scratch, problem};
  Mark *marks = ARENA_NEW(&parquet->scratch, Mark, root->leaf_count);
  if (marks == NULL)
    return problem_no_memory(problem);
  for (uint32_t i = 0; i < root->leaf_count; i++)
    marks[i] = mark_of(&chunks[i].gathered);
  for (uint32_t i = 0; i < root->type->count; i++) {
    uint32_t count = shred_column(&shredding, &root->children[i], columns[i], lanes);
    if (count == lanes.count)
      continue;
    for (uint32_t leaf = 0; leaf < root->leaf_count; leaf++)
      go_back_to(&chunks[leaf].gathered, marks[leaf]);
    shape_blame_column(value_text(root->type->children[i].name), problem);
    return count;
  }
  parquet->gathering.rows += lanes.count;
  return lanes.count;
}

static bool is_full(const ParquetEncoder *parquet) {
  size_t size = 0;
  for (uint32_t i = 0; i < parquet->root.leaf_count; i++) {
    Mark mark = mark_of(&parquet->gathering.chunks[i].gathered);
    size += mark.definitions + mark.repetitions + mark.bytes + mark.ends;
  }
  return parquet->gathering.rows >= parquet->options.row_group || size >= BYTES_FOR_A_GROUP;
}

/* Takes some of the first lanes, and says how many: none if the first has a problem. */
static uint32_t gather_front(ParquetEncoder *parquet, Batch front, Buffer *bytes,
                             Problem *problem) {
  const Value **columns = NULL;
  size_t room = parquet->options.row_group - parquet->gathering.rows;
  arena_reset(&parquet->scratch);
  front.selection = selection_take(&front.selection, room);
  if (!layout_arrange(&parquet->layout, &front, &columns, &parquet->scratch, problem))
    return 0;
  Selection lanes = front.selection;
  for (uint32_t count = 0;
       lanes.count > 0 && (count = gather_lanes(parquet, columns, lanes, problem)) < lanes.count;)
    lanes.count = count;
  if (is_full(parquet))
    end_group(parquet, bytes);
  return bytes->failed || parquet->groups.failed ? problem_no_memory(problem) : lanes.count;
}

static uint32_t gather(ParquetEncoder *parquet, const Batch *batch, Buffer *bytes,
                       Problem *problem) {
  Batch rest = *batch;
  for (uint32_t count = 1; count > 0 && rest.selection.count > 0;) {
    count = gather_front(parquet, rest, bytes, problem);
    selection_take(&rest.selection, count);
  }
  return batch->selection.count - rest.selection.count;
}

/* The first rows */

static bool make_chunks(ParquetEncoder *parquet, RowGroup *group, const Branch *const *leaves) {
  ChunkWriter *chunks = ARENA_NEW(&parquet->fixed, ChunkWriter, parquet->root.leaf_count);
  for (uint32_t i = 0; chunks != NULL && i < parquet->root.leaf_count; i++)
    chunks[i] =
        (ChunkWriter){{.run = chunk_writer_run}, leaves[i], .codec = parquet->options.codec};
  group->chunks = chunks;
  for (uint32_t i = 0; chunks != NULL && i < parquet->root.leaf_count; i++) {
    if (!chunk_writer_clear(&chunks[i]))
      return false;
  }
  return chunks != NULL;
}

/* Starts the file, and gathers the rows that were held. False without memory. */
static bool settle(ParquetEncoder *parquet, bool is_last, Buffer *bytes) {
  Batch batch = {0};
  Problem unused;
  if (!layout_settle(&parquet->layout) ||
      !schema_make(&parquet->root, &parquet->layout.row, &parquet->fixed))
    return false;
  const Branch **leaves = ARENA_NEW(&parquet->fixed, const Branch *, parquet->root.leaf_count);
  parquet->workers = workers_new(is_last ? 0 : parquet->options.threads - 1);
  if (leaves == NULL || parquet->workers == NULL)
    return false;
  schema_list_leaves(&parquet->root, leaves);
  if (!make_chunks(parquet, &parquet->gathering, leaves) ||
      !make_chunks(parquet, &parquet->encoding, leaves))
    return false;
  write_bytes(parquet, text_of(PARQUET_MAGIC), bytes);
  do {
    if (!layout_take(&parquet->layout, &batch) ||
        gather(parquet, &batch, bytes, &unused) < batch.size)
      return false;
  } while (batch.size > 0);
  return true;
}

static uint32_t encode(Encoder *encoder, const Batch *batch, Buffer *bytes, Problem *problem) {
  ParquetEncoder *parquet = (ParquetEncoder *)encoder;
  Layout *layout = &parquet->layout;
  Batch front = *batch, rest = *batch;
  uint32_t held = 0;
  if (parquet->has_failed)
    return problem_no_memory(problem);
  if (!layout->is_settled) {
    front.selection =
        selection_take(&rest.selection, parquet->options.row_group - layout_count(layout));
    held = layout_add(layout, &front, problem);
    if (held < front.selection.count ||
        (rest.selection.count == 0 && layout->held.held < 2 * (size_t)BYTES_FOR_A_GROUP))
      return held;
    parquet->has_failed = !settle(parquet, false, bytes);
    if (parquet->has_failed)
      return problem_no_memory(problem);
  }
  return held + gather(parquet, &rest, bytes, problem);
}

/* The end */

static void write_footer(ParquetEncoder *parquet, Buffer *bytes) {
  size_t start = bytes->length;
  char length[WORD_BYTES];
  ThriftOut file = {bytes, 0};
  thrift_put(&file, FILE_VERSION, THRIFT_I32, 1);
  schema_write(&parquet->root, &file);
  thrift_put(&file, FILE_ROWS, THRIFT_I64, parquet->rows);
  thrift_put_list(&file, FILE_GROUPS, THRIFT_STRUCT, parquet->group_count);
  buffer_append(bytes, parquet->groups.bytes, parquet->groups.length);
  thrift_put_binary(&file, FILE_CREATOR, parquet->options.creator);
  thrift_put_list(&file, FILE_ORDERS, THRIFT_STRUCT, parquet->root.leaf_count);
  for (uint32_t i = 0; i < parquet->root.leaf_count; i++) {
    ThriftOut order = {bytes, 0}, empty = thrift_begin(&order, ORDER_OF_TYPE);
    thrift_end(&empty);
    thrift_end(&order);
  }
  thrift_end(&file);
  word_store(length, bytes->length - start);
  buffer_append(bytes, length, sizeof(uint32_t));
  buffer_append(bytes, PARQUET_MAGIC, MAGIC_BYTES);
  bytes->failed |= parquet->groups.failed;
}

static void finish(Encoder *encoder, Buffer *bytes) {
  ParquetEncoder *parquet = (ParquetEncoder *)encoder;
  if (parquet->has_failed || (!parquet->layout.is_settled && !settle(parquet, true, bytes))) {
    bytes->failed = true;
    return;
  }
  end_group(parquet, bytes);
  write_group(parquet, bytes);
  write_footer(parquet, bytes);
}

static size_t whole_items(const Encoder *encoder, Text bytes) {
  (void)encoder;
  (void)bytes;
  return 0;
}

static void free_encoder(Encoder *encoder) {
  ParquetEncoder *parquet = (ParquetEncoder *)encoder;
  workers_free(parquet->workers);
  for (uint32_t i = 0; i < parquet->root.leaf_count; i++) {
    if (parquet->gathering.chunks != NULL)
      chunk_writer_free(&parquet->gathering.chunks[i]);
    if (parquet->encoding.chunks != NULL)
      chunk_writer_free(&parquet->encoding.chunks[i]);
  }
  layout_free(&parquet->layout);
  buffer_free(&parquet->groups);
  buffer_free(&parquet->path);
  arena_free(&parquet->fixed);
  arena_free(&parquet->scratch);
  memory_free(parquet);
}

Encoder *parquet_encoder_new(ParquetOptions options) {
  static const EncoderClass class = {
      .encode = encode, .finish = finish, .whole_items = whole_items, .free = free_encoder};
  ParquetEncoder *parquet = memory_zeroed(1, sizeof *parquet);
  if (parquet == NULL)
    return NULL;
  parquet->encoder.class = &class;
  parquet->options = options;
  parquet->options.creator.bytes =
      arena_copy(&parquet->fixed, options.creator.bytes, options.creator.length);
  if (parquet->options.creator.bytes != NULL && layout_open(&parquet->layout, options.layout))
    return &parquet->encoder;
  free_encoder(&parquet->encoder);
  return NULL;
}
