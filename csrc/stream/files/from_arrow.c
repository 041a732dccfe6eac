/* Each array is cut into portions, and is released once all of them have been handed on. */
#include "stream/files/arrow_stages.h"
#include "stream/files/columnar_source.h"

enum { ROWS_FOR_A_PORTION = 4 * BATCH_LANES };

typedef struct FromArrow {
  Holding holding;
  ArrowImport *import;
  const uint32_t *numbers; /* of the columns that are read */
  const Shape *shape;
  struct ArrowArray array;
  int64_t cut, rows_before;
  Sifting sifting;
} FromArrow;

bool arrow_import_fail(ArrowImport *import, int code, Problem *problem) {
  const char *message = import->stream.get_last_error(&import->stream);
  problem_set(problem, PROBLEM_IO, "the Arrow stream failed: %s",
              message != NULL ? message : strerror(code));
  problem->system_error = code;
  return false;
}

static bool has_rows(const Holding *holding) {
  const FromArrow *from = (const FromArrow *)holding;
  return from->array.release != NULL && from->cut < from->array.length;
}

static bool cut_portion(Holding *holding, Portion *portion, Problem *problem) {
  FromArrow *from = (FromArrow *)holding;
  int64_t left = from->array.length - from->cut;
  portion->records[0] = arena_copy(&portion->arena, &from->cut, sizeof from->cut);
  portion->count = left < ROWS_FOR_A_PORTION ? (uint32_t)left : ROWS_FOR_A_PORTION;
  from->cut += portion->count;
  return portion->records[0] != NULL || problem_no_memory(problem);
}

static bool decode(void *owner, Portion *portion, uint32_t done, Serving *serving) {
  const FromArrow *from = owner;
  int64_t first = *(const int64_t *)(const void *)portion->records[0] + done;
  uint32_t count = portion->count - done < BATCH_LANES ? portion->count - done : BATCH_LANES;
  BadRows bad = {.arena = &portion->arena};
  bool is_read = batch_new(&serving->batch, bad.arena, from->shape, count);
  for (uint32_t i = 0; is_read && i < from->shape->count; i++) {
    serving->batch.columns[i]->is_full = true;
    is_read = arrow_read_cells(&from->import->row.children[from->numbers[i]],
                               from->array.children[from->numbers[i]], from->array.offset + first,
                               count, serving->batch.columns[i]->cells, &bad);
  }
  serving_number_rows(serving, "arrow", from->rows_before + first + 1, &bad);
  return is_read || problem_no_memory(&portion->problem);
}

static void open_from_arrow(Stage *stage, lua_State *L, int node) {
  static const Outflow outflow = {has_rows, cut_portion, decode};
  holding_open((Holding *)stage, L, node);
  holding_begin_output((Holding *)stage, &outflow, false);
}

static Move take_choice(Stage *stage, lua_State *L) {
  FromArrow *from = (FromArrow *)stage;
  stage_push_field(stage, L, "import");
  from->import = lua_touserdata(L, -1);
  lua_pop(L, 1);
  if (!read_chosen_columns(L, &from->holding.scratch, &from->numbers, &from->shape))
    return stage_fail_no_memory(stage, L);
  return MOVE_AGAIN;
}

static void release_array(FromArrow *from) {
  if (from->array.release != NULL)
    from->array.release(&from->array);
  from->array.release = NULL;
}

static Move take_array(FromArrow *from, lua_State *L) {
  struct ArrowArrayStream *stream = &from->import->stream;
  Problem problem;
  from->rows_before += from->cut;
  from->cut = 0;
  release_array(from);
  int code = stream->get_next(stream, &from->array);
  if (code == 0)
    return from->array.release != NULL ? MOVE_AGAIN : stage_end(&from->holding.stage, L);
  from->array.release = NULL;
  arrow_import_fail(from->import, code, &problem);
  return stage_fail_with(&from->holding.stage, L, &problem);
}

static Move pull_from_arrow(Stage *stage, lua_State *L) {
  FromArrow *from = (FromArrow *)stage;
  if (from->import == NULL) {
    stage_push_field(stage, L, "choose");
    stage_push(stage, L, SLOT_NODE);
    return stage_call(stage, 1, 2, take_choice, stage_fail);
  }
  Move move = sifting_serve(&from->sifting, &from->holding, L);
  return move == MOVE_PULL ? take_array(from, L) : move;
}

static void release_from_arrow(Stage *stage) {
  FromArrow *from = (FromArrow *)stage;
  holding_release(&from->holding);
  release_array(from);
  if (from->import != NULL && from->import->stream.release != NULL)
    from->import->stream.release(&from->import->stream);
}

const StageClass from_arrow_stage = {.name = "from_arrow",
                                     .size = sizeof(FromArrow),
                                     .open = open_from_arrow,
                                     .pull = pull_from_arrow,
                                     .release = release_from_arrow};
