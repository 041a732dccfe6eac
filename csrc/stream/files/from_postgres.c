#include "base/hash.h"
#include "base/postgres_library.h"
#include "stream/files/columnar_source.h"
#include "stream/files/postgres_stages.h"

enum { SLOT_TYPE = SLOT_OWN, SLOT_CONNECTION };
enum { MOST_BATCH_BYTES = 1 << 20 };

typedef struct FromPostgres {
  Stage stage;
  const ColumnType *type;
  PostgresRows *rows;
  Text *cells;
  uint64_t seed;
  int64_t rows_before;
  Serving serving;
  Sifting sifting;
  Arena fixed, arena;
} FromPostgres;

static Move call_node(Stage *stage, lua_State *L, const char *name, int results, Handler then) {
  stage_push_field(stage, L, name);
  stage_push(stage, L, SLOT_NODE);
  return stage_call(stage, 1, results, then, stage_fail);
}

static Move take_description(Stage *stage, lua_State *L) {
  FromPostgres *from = (FromPostgres *)stage;
  from->rows = lua_touserdata(L, -1);
  stage_keep(stage, L, SLOT_CONNECTION);
  from->type = lua_touserdata(L, -1);
  stage_keep(stage, L, SLOT_TYPE);
  from->seed = hash_new_seed();
  from->cells = ARENA_NEW(&from->fixed, Text, from->type->count);
  if (from->cells == NULL ||
      !batch_new(&from->serving.batch, &from->fixed, from->type->shape, BATCH_LANES))
    return stage_fail_no_memory(stage, L);
  for (uint32_t i = 0; i < from->type->count; i++)
    from->serving.batch.columns[i]->is_full = true;
  return MOVE_AGAIN;
}

/* Adds the row's size to `*bytes`. False without memory. */
static bool read_row(FromPostgres *from, Lane lane, BadRows *bad, size_t *bytes) {
  Problem problem;
  const PostgresReading reading = {&from->arena, &problem, from->seed};
  for (uint32_t i = 0; i < from->type->count; i++) {
    const ColumnType *type = &from->type->children[i];
    Value *cell = &from->serving.batch.columns[i]->cells[lane];
    *cell = value_null();
    *bytes += from->cells[i].length;
    if (from->cells[i].bytes != NULL && !postgres_read(type, from->cells[i], cell, &reading) &&
        !bad_rows_note(bad, lane, type->name, &problem))
      return false;
  }
  return true;
}

static Move give_rows(FromPostgres *from, uint32_t count, const BadRows *bad) {
  Batch *batch = &from->serving.batch;
  batch->size = count;
  batch->selection = selection_all(count);
  serving_number_rows(&from->serving, "postgres", from->rows_before + 1, bad);
  from->rows_before += count;
  if (bad->problems == NULL)
    return stage_give_batch(&from->stage, batch);
  from->sifting = (Sifting){*batch, bad->problems};
  return MOVE_AGAIN;
}

/* Rows that have come go on before it waits for more. */
static Move pull_from_postgres(Stage *stage, lua_State *L) {
  FromPostgres *from = (FromPostgres *)stage;
  if (from->type == NULL)
    return call_node(stage, L, "describe", 2, take_description);
  if (from->sifting.rest.selection.count > 0)
    return sifting_give_front(&from->sifting, stage, L);
  BadRows bad = {.arena = &from->arena};
  RowStatus status = ROW_TAKEN;
  Lane count = 0;
  arena_reset(&from->arena);
  for (size_t bytes = 0; count < BATCH_LANES && bytes < MOST_BATCH_BYTES; count++) {
    status = from->rows->take(from->rows, from->cells, from->type->count);
    if (status != ROW_TAKEN)
      break;
    if (!read_row(from, count, &bad, &bytes))
      return stage_fail_no_memory(stage, L);
  }
  if (count > 0)
    return give_rows(from, count, &bad);
  return status == ROW_AWAITED ? call_node(stage, L, "wait", 0, stage_again)
                               : call_node(stage, L, "finish", 0, stage_end);
}

static void release_from_postgres(Stage *stage) {
  arena_free(&((FromPostgres *)stage)->fixed);
  arena_free(&((FromPostgres *)stage)->arena);
}

const StageClass from_postgres_stage = {.name = "from_postgres",
                                        .size = sizeof(FromPostgres),
                                        .pull = pull_from_postgres,
                                        .release = release_from_postgres};
