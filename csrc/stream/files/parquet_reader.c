/*
 * The stage cuts slices off a file's pages, and workers decode them as portions. What fails while
 * it works ahead is raised only after the rows before it.
 */
#include "stream/files/parquet_reader.h"

#include "format/parquet/scan.h"
#include "format/source_column.h"
#include "lift/compiler/lifted.h"
#include "lift/machine/bounds.h"
#include "stream/files/columnar_source.h"
#include "stream/files/typings.h"
#include "value/kernel_box.h"

enum { SLOT_PATHS = SLOT_OWN, SLOT_TYPINGS, SLOT_FETCH };
enum { CELLS_FOR_A_PORTION = 1 << 14, LEAST_PAGE_MEMORY = 512 << 20 };

typedef struct ParquetReader {
  Holding holding;
  Zone zone;
  bool spells_out;
  Text file_column;
  lua_Integer opened; /* files so far; -1 before they are listed */
  int64_t bytes_before, skipped;
  /* the file in hand */
  const char *path; /* NULL between files */
  Scan scan;
  int64_t next_row;
  bool has_group;     /* whose rows have been neither started nor passed over */
  bool is_fetched;    /* that group, in a file with holes */
  int64_t resumes_at; /* the first row of the group that an earlier run was in, or 0 */
  int64_t marked_row; /* likewise for this run */
  Problem failure;
  Sifting sifting;
} ParquetReader;

/* What a portion has in place of records. */
typedef struct Order {
  Slice *slices;
  int64_t first_row;
  bool starts_group;
} Order;

static Move fail(ParquetReader *reader, lua_State *L, Problem *problem) {
  problem->file = reader->path;
  return stage_fail_with(&reader->holding.stage, L, problem);
}

/* Portions */

static bool has_rows(const Holding *holding) {
  const ParquetReader *reader = (const ParquetReader *)holding;
  return reader->scan.rows_left > 0 && reader->failure.code == PROBLEM_NONE;
}

static bool cut_portion(Holding *holding, Portion *portion, Problem *problem) {
  ParquetReader *reader = (ParquetReader *)holding;
  Feeding *feeding = &reader->scan.feeding;
  uint32_t batches = CELLS_FOR_A_PORTION / BATCH_LANES / (reader->scan.leaf_count + 1);
  uint32_t rows = BATCH_LANES * (batches > 0 ? batches : 1);
  Order *order = ARENA_NEW(&portion->arena, Order, 1);
  if (order == NULL)
    return problem_no_memory(problem);
  bool starts_group = reader->scan.rows_left == reader->scan.file.rows;
  feeding->workers = holding->portions.workers;
  feeding->used = feeding->cutting - (holding->portions.submitted - holding->portions.taken);
  *order = (Order){scan_cut(&reader->scan, &rows, &portion->arena, &reader->failure),
                   reader->next_row, starts_group};
  feeding->cutting += order->slices != NULL;
  portion->records[0] = (const char *)order;
  portion->count = order->slices != NULL ? rows : 0;
  reader->next_row += rows;
  return true;
}

static bool decode(void *owner, Portion *portion, uint32_t done, Serving *serving) {
  const ParquetReader *reader = owner;
  const Order *order = (const Order *)(const void *)portion->records[0];
  uint32_t count = portion->count - done < BATCH_LANES ? portion->count - done : BATCH_LANES;
  Batch *batch = &serving->batch;
  BadRows bad = {.arena = &portion->arena};
  Problem *problem = &portion->problem;
  if (!scan_decode(&reader->scan, order->slices, count, batch, &bad, problem) ||
      (reader->file_column.bytes != NULL &&
       !source_column_add(batch, reader->file_column, reader->path, bad.arena, problem))) {
    problem->file = reader->path;
    return false;
  }
  serving_number_rows(serving, reader->path, order->first_row + done, &bad);
  return true;
}

/* Files */

static void open_reader(Stage *stage, lua_State *L, int node) {
  static const Outflow outflow = {has_rows, cut_portion, decode};
  ParquetReader *reader = (ParquetReader *)stage;
  ParquetFile *file = &reader->scan.file;
  file->descriptor = -1;
  reader->opened = -1;
  holding_open(&reader->holding, L, node);
  holding_begin_output(&reader->holding, &outflow, false);
  file->memory = reader->holding.budget.memory;
  file->memory = file->memory > LEAST_PAGE_MEMORY ? file->memory : LEAST_PAGE_MEMORY;
  file->codecs[COMPRESSION_GZIP] = &gzip_block_codec;
  reader->zone = node_zone(L, node);
  reader->spells_out = node_flag(L, node, "spells_out");
  reader->file_column = node_text(L, node, "file_column");
}

static Move keep_paths(Stage *stage, lua_State *L) {
  stage_keep(stage, L, SLOT_PATHS);
  ((ParquetReader *)stage)->opened = 0;
  return MOVE_AGAIN;
}

static Move take_choice(Stage *stage, lua_State *L) {
  ParquetReader *reader = (ParquetReader *)stage;
  Scan *scan = &reader->scan;
  const uint32_t *numbers = NULL;
  const Shape *shape = NULL;
  Problem problem;
  if (!read_chosen_columns(L, &scan->arena, &numbers, &shape))
    return stage_fail_no_memory(stage, L);
  return scan_choose(scan, numbers, shape, &problem) ? MOVE_AGAIN : fail(reader, L, &problem);
}

/* Pushes the file in hand, or nil. */
static int push_file(const ParquetReader *reader, lua_State *L) {
  stage_push(&reader->holding.stage, L, SLOT_PATHS);
  return lua_rawgeti(L, -1, reader->opened);
}

/* Without a path, it is opened by its name. */
static Move open_file(ParquetReader *reader, lua_State *L, const char *path) {
  Stage *stage = &reader->holding.stage;
  Scan *scan = &reader->scan;
  Problem problem;
  Value types;
  push_file(reader, L);
  const int file = lua_gettop(L);
  const char *name = node_text(L, file, "name").bytes;
  const Typings typings = node_typings(L, file);
  stage_keep(stage, L, SLOT_TYPINGS);
  reader->path = strcmp(name, "-") == 0 ? "stdin" : name;
  reader->next_row = 1;
  lua_getfield(L, file, "place");
  reader->resumes_at = reader->marked_row =
      lua_istable(L, -1) ? node_integer(L, lua_gettop(L), "line") : 0;
  if (!parquet_open(&scan->file, path != NULL ? path : name, &problem) ||
      !column_type_apply(scan->file.root.type, typings, reader->zone, reader->spells_out,
                         &scan->arena, &problem))
    return fail(reader, L, &problem);
  if (!column_type_to_value(scan->file.root.type, &types, &scan->arena))
    return stage_fail_no_memory(stage, L);
  stage_push_field(stage, L, "choose");
  stage_push(stage, L, SLOT_NODE);
  value_push(L, types, NO_ANCHORS);
  lua_pushstring(L, reader->path);
  return stage_call(stage, 3, 2, take_choice, stage_fail);
}

static Move open_copy(Stage *stage, lua_State *L) {
  ParquetReader *reader = (ParquetReader *)stage;
  const char *path = lua_tostring(L, -2);
  reader->scan.file.has_holes = !lua_isnil(L, -1);
  stage_keep(stage, L, SLOT_FETCH);
  return open_file(reader, L, path);
}

static Move open_next_file(ParquetReader *reader, lua_State *L) {
  Stage *stage = &reader->holding.stage;
  if (reader->opened < 0) {
    stage_push_field(stage, L, "list_files");
    stage_push(stage, L, SLOT_NODE);
    return stage_call(stage, 1, 1, keep_paths, stage_fail);
  }
  reader->opened++;
  reader->scan.file.has_holes = false;
  if (push_file(reader, L) == LUA_TNIL)
    return stage_end(stage, L);
  if (lua_getfield(L, -1, "open") == LUA_TNIL)
    return open_file(reader, L, NULL);
  stage_push(stage, L, SLOT_NODE);
  return stage_call(stage, 1, 2, open_copy, stage_fail);
}

/* For a checkpoint, a file's `place` has the first row of the group in hand as its line. */
static void note_place(const ParquetReader *reader, lua_State *L, bool is_done) {
  push_file(reader, L);
  if (lua_getfield(L, -1, "place") == LUA_TNIL)
    return;
  node_set_flag(L, lua_gettop(L), "is_begun", true);
  node_set_flag(L, lua_gettop(L), "is_done", is_done);
  node_set_integer(L, lua_gettop(L), "line", reader->marked_row);
}

static void save_reader(Stage *stage, lua_State *L, Saver *saver) {
  (void)saver;
  if (((ParquetReader *)stage)->path != NULL)
    note_place((ParquetReader *)stage, L, false);
}

static void mark_before_group(ParquetReader *reader) {
  const Holding *holding = &reader->holding;
  if (holding->next == NULL || holding->next != holding->portion->servings ||
      reader->sifting.rest.selection.count > 0)
    return;
  const Order *order = (const Order *)(const void *)holding->portion->records[0];
  if (order->starts_group) {
    reader->marked_row = order->first_row;
    stage_mark(&reader->holding.stage);
  }
}

static Move close_file(ParquetReader *reader, lua_State *L) {
  if (reader->failure.code != PROBLEM_NONE)
    return fail(reader, L, &reader->failure);
  note_place(reader, L, true);
  stage_mark(&reader->holding.stage);
  reader->bytes_before += reader->scan.file.size;
  stage_set_count(&reader->holding.stage, L, "bytes_read", reader->bytes_before);
  scan_close(&reader->scan);
  reader->path = NULL;
  return MOVE_AGAIN;
}

/* Row groups */

static bool filter_drops_group(ParquetReader *reader, lua_State *L) {
  Holding *holding = &reader->holding;
  Scan *scan = &reader->scan;
  if (reader->next_row == reader->resumes_at || /* some of its rows are yet to be dropped */
      stage_push_field(&holding->stage, L, "filter") != LUA_TUSERDATA)
    return false;
  const KernelBox *box = lua_touserdata(L, -1);
  holding_reset_scratch(holding);
  Bounds *bounds = ARENA_NEW(&holding->scratch, Bounds, scan->count);
  return bounds != NULL && scan_bounds(scan, bounds, &holding->scratch) &&
         program_drops_all(&((const Lifted *)box->kernel)->program, scan->shape, bounds,
                           &holding->scratch) &&
         (box->is_current == NULL || box->is_current(L, lua_gettop(L)));
}

static const Chunk *chunk_without_codec(const Scan *scan) {
  for (uint32_t i = 0; i < scan->leaf_count; i++) {
    const Chunk *chunk = &scan->file.chunks[scan->feeds[i].leaf->first_leaf];
    if (chunk->compression != COMPRESSION_NONE &&
        (chunk->compression == COMPRESSIONS || scan->file.codecs[chunk->compression] == NULL))
      return chunk;
  }
  return NULL;
}

static Move keep_codec(Stage *stage, lua_State *L) {
  Scan *scan = &((ParquetReader *)stage)->scan;
  scan->file.codecs[chunk_without_codec(scan)->compression] = lua_touserdata(L, -1);
  return MOVE_AGAIN;
}

static void add_range(lua_State *L, const Chunk *chunk) {
  lua_createtable(L, 2, 0);
  lua_pushinteger(L, chunk->offset);
  lua_rawseti(L, -2, 1);
  lua_pushinteger(L, chunk->end);
  lua_rawseti(L, -2, 2);
  lua_rawseti(L, -2, (lua_Integer)lua_rawlen(L, -2) + 1);
}

/* With no column to read, scan_start_group still counts the values of the first. */
static Move fetch_group(ParquetReader *reader, lua_State *L) {
  const Scan *scan = &reader->scan;
  reader->is_fetched = true;
  stage_push(&reader->holding.stage, L, SLOT_FETCH);
  lua_newtable(L);
  for (uint32_t i = 0; i < scan->leaf_count; i++)
    add_range(L, &scan->file.chunks[scan->feeds[i].leaf->first_leaf]);
  if (scan->leaf_count == 0 && scan->file.root.leaf_count > 0)
    add_range(L, scan->file.chunks);
  return stage_call(&reader->holding.stage, 1, 0, stage_again, stage_fail);
}

static Move start_group(ParquetReader *reader, lua_State *L) {
  Stage *stage = &reader->holding.stage;
  Scan *scan = &reader->scan;
  if (scan->file.has_holes && !reader->is_fetched)
    return fetch_group(reader, L);
  const Chunk *chunk = chunk_without_codec(scan);
  if (chunk != NULL && chunk->compression != COMPRESSIONS &&
      compression_part(chunk->compression) != NULL) {
    stage_push_field(stage, L, "load_codec");
    lua_pushstring(L, compression_part(chunk->compression));
    return stage_call(stage, 1, 1, keep_codec, stage_fail);
  }
  reader->has_group = false;
  scan->feeding.workers = reader->holding.portions.workers;
  if (chunk != NULL)
    parquet_unsupported(&reader->failure,
                        chunk->compression == COMPRESSION_LZO ? "LZO" : "an unknown compression");
  else
    scan_start_group(scan, &reader->failure);
  stage_set_count(&reader->holding.stage, L, "bytes_read",
                  reader->bytes_before + scan->file.bytes_read);
  return MOVE_AGAIN;
}

static Move skip_group(ParquetReader *reader, lua_State *L) {
  reader->has_group = false;
  reader->skipped += reader->scan.file.rows;
  reader->next_row += reader->scan.file.rows;
  stage_set_count(&reader->holding.stage, L, "skipped", reader->skipped);
  return MOVE_AGAIN;
}

/*
 * A group is passed over only once the rows before it are gone, as they may change the filter. Nor
 * is one fetched before then, as it takes the place of theirs.
 */
static Move pull_reader(Stage *stage, lua_State *L) {
  ParquetReader *reader = (ParquetReader *)stage;
  ParquetFile *file = &reader->scan.file;
  if (reader->path == NULL)
    return open_next_file(reader, L);
  if (reader->scan.rows_left == 0 && !reader->has_group && reader->failure.code == PROBLEM_NONE &&
      parquet_has_group(file)) {
    reader->has_group = parquet_next_group(file, &reader->failure);
    reader->is_fetched = false;
    if (reader->has_group && reader->next_row < reader->resumes_at) {
      reader->has_group = false;
      reader->next_row += file->rows;
      return MOVE_AGAIN;
    }
    if (reader->has_group && !file->has_holes && !filter_drops_group(reader, L))
      return start_group(reader, L);
  }
  mark_before_group(reader);
  Move move = sifting_serve(&reader->sifting, &reader->holding, L);
  if (move != MOVE_PULL)
    return move;
  if (!reader->has_group)
    return close_file(reader, L);
  return filter_drops_group(reader, L) ? skip_group(reader, L) : start_group(reader, L);
}

static void release_reader(Stage *stage) {
  holding_release((Holding *)stage);
  scan_close(&((ParquetReader *)stage)->scan);
}

const StageClass parquet_reader_stage = {.name = "parquet",
                                         .size = sizeof(ParquetReader),
                                         .open = open_reader,
                                         .pull = pull_reader,
                                         .save = save_reader,
                                         .release = release_reader};
