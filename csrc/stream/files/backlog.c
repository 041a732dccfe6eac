#include "stream/files/backlog.h"

#include "stream/rows/holding.h"

/* The key of a row's record. */
typedef struct Place {
  const char *file; /* in `names_arena`, or NULL */
  int64_t line;
} Place;

typedef struct Backlog {
  Holding holding;
  Tape tape;
  TapeReader reader;
  Buffer names;     /* of the columns, as Values */
  const char *file; /* of the last batch */
  Arena names_arena;
} Backlog;

static void open_backlog(Stage *stage, lua_State *L, int node) {
  holding_open((Holding *)stage, L, node);
  stage->journaling = JOURNAL_ALL;
}

/* Columns */

/* The fields that no column would read, which in a row it does in any letter case. */
static uint32_t *list_unknown(Backlog *backlog, const Shape *shape, uint32_t *count) {
  uint32_t *fields = ARENA_NEW(&backlog->holding.scratch, uint32_t, shape->count);
  if (fields == NULL)
    return NULL;
  memset(fields, 0, shape->count * sizeof *fields);
  for (size_t i = 0; i < BUFFER_COUNT(&backlog->names, Value); i++) {
    int field = shape_find(shape, BUFFER_ITEMS(&backlog->names, Value)[i]);
    if (field >= 0)
      fields[field] = true;
  }
  *count = 0;
  for (uint32_t i = 0; i < shape->count; i++) { /* it overwrites only marks that it has read */
    if (!fields[i])
      fields[(*count)++] = i;
  }
  return fields;
}

/* Of the selected lanes, which have this shape. */
static bool add_columns(Backlog *backlog, const Shape *shape, const Batch *batch, Selection lanes) {
  uint32_t count = 0;
  uint32_t *fields = list_unknown(backlog, shape, &count);
  for (uint32_t i = 0; shape->kind != SHAPE_ARRAY && count > 0 && i < lanes.count; i++) {
    uint32_t left = 0;
    for (uint32_t j = 0; j < count; j++) {
      Value name = shape->fields[fields[j]].key;
      Value cell = batch->shape != NULL
                       ? column_cells(batch->columns[fields[j]])[lanes.lanes[i]]
                       : batch_glance(batch, lanes.lanes[i]).as.record->cells[fields[j]];
      if (cell.type == VALUE_NIL)
        fields[left++] = fields[j];
      else if (!value_copy(&name, &backlog->names_arena) ||
               !buffer_append(&backlog->names, &name, sizeof name))
        return false;
    }
    count = left;
  }
  return fields != NULL;
}

static bool find_columns(Backlog *backlog, const Batch *batch) {
  if (batch->shape != NULL)
    return add_columns(backlog, batch->shape, batch, batch->selection);
  for (uint32_t i = 0; i < batch->selection.count; i++) {
    Lane lane = batch->selection.lanes[i];
    Value item = batch_glance(batch, lane);
    if (item.type == VALUE_RECORD &&
        !add_columns(backlog, item.as.record->shape, batch, selection_of_lane(lane)))
      return false;
  }
  return true;
}

/* Holding rows */

static bool note_file(Backlog *backlog, const char *file) {
  if (file != NULL && (backlog->file == NULL || strcmp(backlog->file, file) != 0))
    backlog->file = arena_copy(&backlog->names_arena, file, strlen(file) + 1);
  return file == NULL || backlog->file != NULL;
}

static bool add_rows(Backlog *backlog, const Batch *batch) {
  Holding *holding = &backlog->holding;
  Buffer *records = &backlog->tape.pending;
  buffer_clear(&holding->prefix);
  packer_pack_prefix(&holding->packer, batch->shape, &holding->prefix);
  bool is_added = !holding->prefix.failed && note_file(backlog, batch->origin.file);
  for (uint32_t i = 0; is_added && i < batch->selection.count; i++) {
    Lane lane = batch->selection.lanes[i];
    Place place = {batch->origin.file != NULL ? backlog->file : NULL, batch_line(batch, lane)};
    size_t start = sort_record_begin(records, (Text){(const char *)&place, sizeof place});
    buffer_append(records, holding->prefix.bytes, holding->prefix.length);
    packer_pack_cells(&holding->packer, batch, lane, records);
    is_added = sort_record_end(records, start);
  }
  return is_added;
}

static size_t block_size(const Holding *holding) {
  return tape_block_size(holding->budget.memory, 1);
}

/* A few rows need no file; and where there may be none, they can have all of `memory`. */
static Move take_batch(Stage *stage, lua_State *L, const Batch *batch) {
  Backlog *backlog = (Backlog *)stage;
  Holding *holding = &backlog->holding;
  Problem problem;
  holding_reset_scratch(holding);
  if (!find_columns(backlog, batch) || !add_rows(backlog, batch))
    return stage_fail_no_memory(stage, L);
  size_t most = holding->disk == 0 ? holding->budget.memory : block_size(holding);
  bool is_held =
      holding_check_names(holding, backlog->names.length + backlog->names_arena.held, &problem) &&
      (backlog->tape.pending.length < most ||
       (holding_open_file(holding, "the rows", &problem) &&
        tape_write(&backlog->tape, &holding->file, 1, &problem)));
  return is_held ? MOVE_PULL : stage_fail_with(stage, L, &problem);
}

/* Giving them again */

static bool has_more(const Holding *holding) {
  return !tape_reader_is_done(&((const Backlog *)holding)->reader);
}

static bool fill(Holding *holding, Portion *portion, Problem *problem) {
  portion->count = BATCH_LANES;
  if (!tape_reader_take(&((Backlog *)holding)->reader, portion->records, &portion->count, problem))
    return false;
  for (uint32_t i = 0; i < portion->count; i++) {
    const char *record = portion->records[i];
    portion->records[i] = arena_copy(&portion->arena, record, sort_record_size(record));
    if (portion->records[i] == NULL)
      return problem_no_memory(problem);
  }
  return true;
}

static Place place_of(const char *record) {
  Place place;
  memcpy(&place, sort_record_key(record).bytes, sizeof place);
  return place;
}

/* A batch has one file, and counts its lines from the first. */
static bool unpack(void *owner, Portion *portion, uint32_t done, Serving *serving) {
  const char *items[BATCH_LANES];
  uint32_t lines[BATCH_LANES], count = 0;
  Place first = place_of(portion->records[done]);
  for (; done + count < portion->count; count++) {
    const char *record = portion->records[done + count];
    Place place = place_of(record);
    lines[count] = (uint32_t)(place.line - first.line);
    items[count] = sort_record_item(record).bytes;
    if (place.file != first.file || place.line != first.line + lines[count] ||
        (place.line == 0) != (first.line == 0))
      break;
  }
  Batch *batch = &serving->batch;
  if (!packer_unpack_batch(&((const Holding *)owner)->packer, items, count, &portion->arena, batch))
    return problem_no_memory(&portion->problem);
  batch->origin = (Origin){first.file, first.line, NULL};
  if (first.line > 0)
    batch->origin.lines = arena_copy(&portion->arena, lines, batch->size * sizeof *lines);
  return first.line == 0 || batch->origin.lines != NULL || problem_no_memory(&portion->problem);
}

static Move finish_backlog(Stage *stage, lua_State *L) {
  static const Outflow outflow = {has_more, fill, unpack};
  Backlog *backlog = (Backlog *)stage;
  Holding *holding = &backlog->holding;
  Problem problem;
  if (stage->failed)
    return MOVE_PULL;
  if (backlog->tape.size == 0)
    tape_reader_start_in_memory(&backlog->reader, &backlog->tape);
  else if (tape_end(&backlog->tape, &holding->file, &problem))
    tape_reader_start(&backlog->reader, &backlog->tape, &holding->file, block_size(holding));
  else
    return stage_fail_with(stage, L, &problem);
  holding_begin_output(holding, &outflow, false);
  stage_push_field(stage, L, "take_columns");
  stage_push(stage, L, SLOT_NODE);
  Value names = value_array(BUFFER_ITEMS(&backlog->names, Value),
                            BUFFER_COUNT(&backlog->names, Value), false);
  value_push(L, names, NO_ANCHORS);
  return stage_call(stage, 2, 0, stage_again, stage_fail);
}

static Move pull_backlog(Stage *stage, lua_State *L) {
  Holding *holding = (Holding *)stage;
  return holding->outflow == NULL ? MOVE_PULL : holding_serve(holding, L);
}

static void release_backlog(Stage *stage) {
  Backlog *backlog = (Backlog *)stage;
  holding_release(&backlog->holding);
  tape_reader_free(&backlog->reader);
  tape_free(&backlog->tape);
  buffer_free(&backlog->names);
  arena_free(&backlog->names_arena);
}

const StageClass backlog_stage = {.name = "backlog",
                                  .size = sizeof(Backlog),
                                  .open = open_backlog,
                                  .pull = pull_backlog,
                                  .form = stage_takes_data,
                                  .batch = take_batch,
                                  .may_defer = stage_defers_all,
                                  .finish = finish_backlog,
                                  .report = holding_report,
                                  .release = release_backlog};
