/* The sink `columns`. It ends with the names of all fields that some row has, as first seen. */
#include "relation/column_union.h"
#include "stream/rows/holding.h"
#include "stream/rows/relations.h"
#include "stream/rows/shaper.h"

typedef struct Columns {
  Holding holding;
  Shaper shaper;
  ColumnUnion seen;
} Columns;

static void open_columns(Stage *stage, lua_State *L, int node) {
  holding_open((Holding *)stage, L, node);
  stage->journaling = JOURNAL_CHOSEN;
}

/* Only the columns that are not yet known are looked into. False without memory. */
static bool add_rows(Columns *columns, const Batch *rows) {
  const Field *fields = rows->shape->fields;
  uint32_t *unknown = ARENA_NEW(&columns->shaper.arena, uint32_t, rows->shape->count), count = 0;
  for (uint32_t i = 0; unknown != NULL && i < rows->shape->count; i++) {
    unknown[count] = i;
    count += !column_union_has(&columns->seen, fields[i].key);
  }
  for (uint32_t i = 0; count > 0 && i < rows->selection.count; i++) {
    uint32_t left = 0;
    for (uint32_t k = 0; k < count; k++) {
      if (column_cells(rows->columns[unknown[k]])[rows->selection.lanes[i]].type == VALUE_NIL)
        unknown[left++] = unknown[k];
      else if (!column_union_add_field(&columns->seen, fields[unknown[k]]))
        return false;
    }
    count = left;
  }
  return unknown != NULL;
}

static Move take_batch(Stage *stage, lua_State *L, const Batch *batch) {
  Columns *columns = (Columns *)stage;
  Batch rows = *batch, taken = *batch;
  size_t known = columns->seen.fields.length;
  Problem problem;
  if (!shaper_take(&columns->shaper, stage, L, BATCH_LANES, false, &rows, &problem))
    return stage_reject_with(stage, L, &problem);
  if (!add_rows(columns, &rows))
    return stage_fail_no_memory(stage, L);
  taken.selection.count = columns->seen.fields.length > known ? rows.selection.count : 0;
  return holding_check_names(&columns->holding, column_union_size(&columns->seen), &problem) &&
                 stage_journal(stage, L, &taken, &problem)
             ? MOVE_PULL
             : stage_fail_with(stage, L, &problem);
}

static Move finish_columns(Stage *stage, lua_State *L) {
  const Buffer *fields = &((Columns *)stage)->seen.fields;
  if (stage->failed)
    return MOVE_PULL;
  lua_newtable(L);
  for (size_t i = 0; i < BUFFER_COUNT(fields, Field); i++) {
    value_push(L, BUFFER_ITEMS(fields, Field)[i].key, NO_ANCHORS);
    lua_rawseti(L, -2, (lua_Integer)i + 1);
  }
  return MOVE_END;
}

static void release_columns(Stage *stage) {
  holding_release((Holding *)stage);
  shaper_free(&((Columns *)stage)->shaper);
  column_union_free(&((Columns *)stage)->seen);
}

const StageClass columns_stage = {.name = "columns",
                                  .size = sizeof(Columns),
                                  .open = open_columns,
                                  .form = stage_takes_data_keys,
                                  .batch = take_batch,
                                  .finish = finish_columns,
                                  .release = release_columns};
