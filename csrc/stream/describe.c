/* The stage of describe, whose node has `memory`. An item that is no table has the column `value`.
 */
#include <stdlib.h>

#include "batch/compare.h"
#include "relation/key_table.h"
#include "relation/total.h"
#include "relation/untyped.h"
#include "stream/holding.h"
#include "stream/relations.h"
#include "value/read.h"

typedef struct Summary {
  int64_t count;
  unsigned types; /* a bit for each ValueType seen */
  Untyped untyped;
  Total total;
  KeyTable values;
} Summary;

typedef struct Describe {
  Stage stage;
  size_t memory, held;
  KeyTable names;
  Buffer summaries;
  uint32_t given;
  Arena scratch;
} Describe;

enum {
  NUMBERS = 1 << VALUE_INTEGER | 1 << VALUE_FLOAT,
  TABLES = 1 << VALUE_ARRAY | 1 << VALUE_RECORD
};

static void open_describe(Stage *stage, lua_State *L, int node) {
  ((Describe *)stage)->memory = (size_t)node_integer(L, node, "memory");
  ((Describe *)stage)->names = key_table_new(1);
}

static Summary *summary_of(Describe *describe, Value name) {
  uint32_t id = 0;
  if (!key_table_add(&describe->names, &(Key){.cells = &name}, selection_all(1), &id))
    return NULL;
  if (id == BUFFER_COUNT(&describe->summaries, Summary)) {
    Summary fresh = {.values = key_table_new(1)};
    if (!buffer_append(&describe->summaries, &fresh, sizeof fresh))
      return NULL;
  }
  return &BUFFER_ITEMS(&describe->summaries, Summary)[id];
}

/* These are false without memory. */
static bool add_cells(Describe *describe, Field field, const Value *cells, Selection lanes) {
  Lane filled[BATCH_LANES];
  uint32_t ids[BATCH_LANES], count = 0, present = 0;
  for (uint32_t i = 0; i < lanes.count; i++) {
    filled[count] = lanes.lanes[i];
    count += !value_is_missing(cells[lanes.lanes[i]]);
    present += cells[lanes.lanes[i]].type != VALUE_NIL;
  }
  Summary *summary = present == 0 ? NULL : summary_of(describe, field.key);
  if (summary == NULL)
    return present == 0;
  Problem problem;
  for (uint32_t i = 0; i < count; i++) {
    Value cell = cells[filled[i]];
    summary->types |= 1U << cell.type;
    if (value_is_number(cell) && !total_add(&summary->total, cell, 1, &problem))
      return false;
  }
  Key key = {cells, field.untyped};
  size_t before = key_table_size(&summary->values);
  summary->count += count;
  untyped_count(&summary->untyped, key, (Selection){filled, count});
  bool added = key_table_add(&summary->values, &key, (Selection){filled, count}, ids);
  describe->held += key_table_size(&summary->values) - before;
  return added;
}

static bool add_item(Describe *describe, Value item) {
  if (!value_is_table(item))
    return add_cells(describe, (Field){.key = value_text(text_of("value"))}, &item,
                     selection_all(1));
  bool is_array = item.type == VALUE_ARRAY;
  for (uint32_t i = 0; i < (is_array ? item.length : item.as.record->shape->count); i++) {
    Field field =
        is_array ? (Field){.key = value_integer((int64_t)i + 1)} : item.as.record->shape->fields[i];
    if (!add_cells(describe, field, is_array ? &item.as.items[i] : &item.as.record->cells[i],
                   selection_all(1)))
      return false;
  }
  return true;
}

static Move go_on(Describe *describe, lua_State *L, bool added) {
  if (!added)
    return stage_fail_no_memory(&describe->stage, L);
  size_t held = describe->held + describe->summaries.length + key_table_size(&describe->names);
  return held > describe->memory ? holding_fail(&describe->stage, L, "the distinct values")
                                 : MOVE_PULL;
}

static Move take_item(Stage *stage, lua_State *L) {
  Describe *describe = (Describe *)stage;
  Problem problem;
  Value item;
  arena_reset(&describe->scratch);
  if (!value_read(L, STAGE_ITEM, &(Reading){.arena = &describe->scratch, .problem = &problem},
                  &item))
    return stage_fail_with(stage, L, &problem);
  return go_on(describe, L, add_item(describe, item));
}

static Move take_batch(Stage *stage, lua_State *L, const Batch *batch) {
  Describe *describe = (Describe *)stage;
  bool added = true;
  for (uint32_t i = 0; batch->shape == NULL && added && i < batch->selection.count; i++)
    added = add_item(describe, column_cells(batch->columns[0])[batch->selection.lanes[i]]);
  for (uint32_t i = 0; batch->shape != NULL && added && i < batch->shape->count; i++)
    added = add_cells(describe, batch->shape->fields[i], column_cells(batch->columns[i]),
                      batch->selection);
  return go_on(describe, L, added);
}

static const char *name_type(unsigned types) {
  static const struct {
    unsigned types;
    const char *name;
  } names[] = {{0, "null"},
               {1 << VALUE_INTEGER, "integer"},
               {NUMBERS, "number"},
               {1 << VALUE_TEXT, "text"},
               {1 << VALUE_BOOLEAN, "boolean"},
               {TABLES, "table"}};
  for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
    if ((types & ~names[i].types) == 0)
      return names[i].name;
  }
  return "mixed";
}

/* Null where the order would mislead: for tables, mixed types, and numbers that are still text. */
static Value extreme(const Summary *summary, int sign) {
  bool has_order = (summary->types & ~NUMBERS) == 0 || summary->types == 1 << VALUE_BOOLEAN ||
                   (summary->types == 1 << VALUE_TEXT && !untyped_is_numeric(summary->untyped));
  Value best = value_null();
  for (uint32_t id = 0; has_order && id < summary->values.count; id++) {
    Value value = key_table_get(&summary->values, id, 0);
    best = id == 0 || sign * value_compare(value, best) > 0 ? value : best;
  }
  return best;
}

static Move pull_describe(Stage *stage, lua_State *L) {
  static const char *const names[] = {"column",   "type", "count", "nulls",
                                      "distinct", "min",  "max",   "mean"};
  enum { WIDTH = sizeof names / sizeof *names };
  Describe *describe = (Describe *)stage;
  if (stage->input != NULL || stage->failed || describe->given == describe->names.count)
    return MOVE_PULL;
  const Summary *summary = &BUFFER_ITEMS(&describe->summaries, Summary)[describe->given];
  Value cells[WIDTH] = {key_table_get(&describe->names, describe->given++, 0),
                        value_text(text_of(name_type(summary->types))),
                        value_integer(summary->count),
                        value_integer(stage->counts.input - summary->count),
                        value_integer(summary->values.count),
                        extreme(summary, -1),
                        extreme(summary, 1),
                        (summary->types & ~NUMBERS) == 0 ? total_mean(&summary->total)
                                                         : value_null()};
  Field fields[WIDTH];
  for (int i = 0; i < WIDTH; i++)
    fields[i] = (Field){.key = value_text(text_of(names[i]))};
  Batch row;
  arena_reset(&describe->scratch);
  const Shape *shape =
      shape_new(&describe->scratch, &(Shape){SHAPE_ROW, true, WIDTH, WIDTH, .fields = fields});
  if (shape == NULL || !batch_new(&row, &describe->scratch, shape, 1))
    return stage_fail_no_memory(stage, L);
  for (int i = 0; i < WIDTH; i++)
    row.columns[i]->cells[0] = cells[i];
  return stage_give_batch(stage, &row);
}

static void release_describe(Stage *stage) {
  Describe *describe = (Describe *)stage;
  for (size_t i = 0; i < BUFFER_COUNT(&describe->summaries, Summary); i++) {
    total_free(&BUFFER_ITEMS(&describe->summaries, Summary)[i].total);
    key_table_free(&BUFFER_ITEMS(&describe->summaries, Summary)[i].values);
  }
  buffer_free(&describe->summaries);
  key_table_free(&describe->names);
  arena_free(&describe->scratch);
}

const StageClass describe_stage = {.name = "describe",
                                   .size = sizeof(Describe),
                                   .open = open_describe,
                                   .pull = pull_describe,
                                   .item = take_item,
                                   .batch = take_batch,
                                   .finish = stage_again,
                                   .release = release_describe};
