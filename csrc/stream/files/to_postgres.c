/* It defers no lane, so a commit at any moment has every row that has come. */
#include "stream/files/postgres_stages.h"

enum { SLOT_COPY = SLOT_OWN, SLOT_NUMBERS };
enum { SEND_SIZE = 1 << 16, NO_COLUMN = -1 };

typedef struct ToPostgres {
  Stage stage;
  Copy *copy;
  int64_t commit_every, count;
  Buffer signature; /* of the last shape */
  Buffer numbers;   /* ints: the column of each of its fields */
} ToPostgres;

typedef enum Outcome { ROW_WRITTEN, ROW_UNSUITED, ROW_REFUSED } Outcome;

static void open_to_postgres(Stage *stage, lua_State *L, int node) {
  ((ToPostgres *)stage)->commit_every = node_integer(L, node, "commit_every");
}

/* False without memory. */
static bool match_fields(ToPostgres *to, lua_State *L, const Shape *shape) {
  if (to->signature.length > 0 && text_equal(buffer_text(&to->signature), shape->signature))
    return true;
  buffer_clear(&to->signature);
  buffer_clear(&to->numbers);
  stage_push(&to->stage, L, SLOT_NUMBERS);
  for (uint32_t i = 0; i < shape->count; i++) {
    Value key = shape->fields[i].key;
    int number = NO_COLUMN;
    if (key.type == VALUE_TEXT) {
      lua_pushlstring(L, key.as.bytes, key.length);
      number = lua_rawget(L, -2) == LUA_TNIL ? NO_COLUMN : (int)lua_tointeger(L, -1) - 1;
      lua_pop(L, 1);
    }
    buffer_append(&to->numbers, &number, sizeof number);
  }
  lua_pop(L, 1);
  return !to->numbers.failed &&
         buffer_append(&to->signature, shape->signature.bytes, shape->signature.length);
}

/* Whatever is no row with names is unsuited too, and `adapt` says what is wrong with it. */
static Outcome write_row(ToPostgres *to, lua_State *L, const Batch *batch, Lane lane,
                         Problem *problem) {
  Value item = batch_glance(batch, lane);
  Copy *copy = to->copy;
  bool is_empty = true;
  if (copy == NULL || item.type != VALUE_RECORD)
    return ROW_UNSUITED;
  const Shape *shape = batch->shape != NULL ? batch->shape : item.as.record->shape;
  if (!match_fields(to, L, shape)) {
    problem_no_memory(problem);
    return ROW_REFUSED;
  }
  for (uint32_t i = 0; i < copy->width; i++)
    copy->row[i] = value_nil();
  for (uint32_t i = 0; i < shape->count; i++) {
    Value cell =
        batch->shape != NULL ? column_cells(batch->columns[i])[lane] : item.as.record->cells[i];
    int number = BUFFER_ITEMS(&to->numbers, int)[i];
    if (cell.type == VALUE_NIL)
      continue;
    if (number == NO_COLUMN || copy->row[number].type != VALUE_NIL)
      return ROW_UNSUITED;
    copy->row[number] = cell;
    is_empty = false;
  }
  if (is_empty || !copy_suits_row(copy))
    return ROW_UNSUITED;
  return copy_write_row(copy, problem) ? ROW_WRITTEN : ROW_REFUSED;
}

static Move take_columns(Stage *stage, lua_State *L) {
  ToPostgres *to = (ToPostgres *)stage;
  stage_keep(stage, L, SLOT_NUMBERS);
  to->copy = lua_touserdata(L, -1);
  stage_keep(stage, L, SLOT_COPY);
  buffer_clear(&to->signature);
  return MOVE_PULL;
}

/* The first lane comes again once the columns suit it. */
static Move adapt(Stage *stage, lua_State *L, const Batch *batch) {
  stage_unpack_item(stage, L, batch, batch->selection.lanes[0]);
  stage_put_back(stage, batch->selection);
  stage_push_field(stage, L, "adapt");
  stage_push(stage, L, SLOT_NODE);
  lua_pushvalue(L, STAGE_ITEM);
  return stage_call(stage, 2, 2, take_columns, stage_fail);
}

static Move write_batch(Stage *stage, lua_State *L, const Batch *batch) {
  ToPostgres *to = (ToPostgres *)stage;
  Batch rest = *batch;
  Problem problem;
  while (rest.selection.count > 0) {
    Outcome outcome = write_row(to, L, &rest, rest.selection.lanes[0], &problem);
    if (outcome == ROW_UNSUITED)
      return adapt(stage, L, &rest);
    if (outcome == ROW_REFUSED) {
      stage_unpack_first(stage, L, &rest);
      return stage_fail_with(stage, L, &problem);
    }
    selection_take(&rest.selection, 1);
    bool must_commit = to->commit_every > 0 && ++to->count % to->commit_every == 0;
    if (must_commit || to->copy->lines.length >= SEND_SIZE) {
      stage_put_back(stage, rest.selection);
      stage_push_field(stage, L, must_commit ? "commit" : "send");
      stage_push(stage, L, SLOT_NODE);
      return stage_call(stage, 1, 0, stage_pull, stage_fail);
    }
  }
  return MOVE_PULL;
}

static void release_to_postgres(Stage *stage) {
  buffer_free(&((ToPostgres *)stage)->signature);
  buffer_free(&((ToPostgres *)stage)->numbers);
}

const StageClass to_postgres_stage = {.name = "to_postgres",
                                      .size = sizeof(ToPostgres),
                                      .open = open_to_postgres,
                                      .form = stage_takes_data,
                                      .batch = write_batch,
                                      .can_save = stage_is_at_mark,
                                      .release = release_to_postgres};
