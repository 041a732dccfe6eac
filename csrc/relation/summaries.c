#include "relation/summaries.h"

#include "batch/compare.h"
#include "relation/total.h"
#include "relation/untyped.h"

typedef struct Summary {
  int64_t count;
  unsigned types; /* a bit for each ValueType seen */
  Untyped untyped;
  Total total;
  KeyTable values;
} Summary;

enum {
  NUMBERS = 1 << VALUE_INTEGER | 1 << VALUE_FLOAT,
  TABLES = 1 << VALUE_ARRAY | 1 << VALUE_RECORD
};

static Summary *summary_of(Summaries *all, Value name) {
  uint32_t id = 0;
  if (!key_table_add(&all->names, &(Key){.cells = &name}, selection_all(1), &id))
    return NULL;
  if (id == BUFFER_COUNT(&all->columns, Summary)) {
    Summary fresh = {.values = key_table_new(1)};
    if (!buffer_append(&all->columns, &fresh, sizeof fresh))
      return NULL;
  }
  return &BUFFER_ITEMS(&all->columns, Summary)[id];
}

static bool add_cells(Summaries *all, Field field, const Value *cells, Selection lanes) {
  Lane filled[BATCH_LANES];
  uint32_t ids[BATCH_LANES], count = 0, present = 0;
  for (uint32_t i = 0; i < lanes.count; i++) {
    filled[count] = lanes.lanes[i];
    count += !value_is_missing(cells[lanes.lanes[i]]);
    present += cells[lanes.lanes[i]].type != VALUE_NIL;
  }
  Summary *summary = present == 0 ? NULL : summary_of(all, field.key);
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
  all->held += key_table_size(&summary->values) - before;
  return added;
}

static bool add_item(Summaries *all, Value item) {
  if (!value_is_table(item))
    return add_cells(all, (Field){.key = value_text(text_of("value"))}, &item, selection_all(1));
  bool is_array = item.type == VALUE_ARRAY;
  for (uint32_t i = 0; i < (is_array ? item.length : item.as.record->shape->count); i++) {
    Field field =
        is_array ? (Field){.key = value_integer((int64_t)i + 1)} : item.as.record->shape->fields[i];
    if (!add_cells(all, field, is_array ? &item.as.items[i] : &item.as.record->cells[i],
                   selection_all(1)))
      return false;
  }
  return true;
}

bool summaries_add_batch(Summaries *all, const Batch *batch) {
  bool added = true;
  for (uint32_t i = 0; batch->shape == NULL && added && i < batch->selection.count; i++)
    added = add_item(all, column_cells(batch->columns[0])[batch->selection.lanes[i]]);
  for (uint32_t i = 0; batch->shape != NULL && added && i < batch->shape->count; i++)
    added =
        add_cells(all, batch->shape->fields[i], column_cells(batch->columns[i]), batch->selection);
  return added;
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

bool summaries_row(const Summaries *all, uint32_t column, int64_t items, Arena *arena, Batch *row) {
  static const char *const names[] = {"column",   "type", "count", "nulls",
                                      "distinct", "min",  "max",   "mean"};
  enum { WIDTH = sizeof names / sizeof *names };
  const Summary *summary = &BUFFER_ITEMS(&all->columns, Summary)[column];
  Value cells[WIDTH] = {key_table_get(&all->names, column, 0),
                        value_text(text_of(name_type(summary->types))),
                        value_integer(summary->count),
                        value_integer(items - summary->count),
                        value_integer(summary->values.count),
                        extreme(summary, -1),
                        extreme(summary, 1),
                        (summary->types & ~NUMBERS) == 0 ? total_mean(&summary->total)
                                                         : value_null()};
  Field fields[WIDTH];
  for (int i = 0; i < WIDTH; i++)
    fields[i] = (Field){.key = value_text(text_of(names[i]))};
  const Shape *shape = shape_new(arena, &(Shape){SHAPE_ROW, true, WIDTH, WIDTH, .fields = fields});
  if (shape == NULL || !batch_new(row, arena, shape, 1))
    return false;
  for (int i = 0; i < WIDTH; i++)
    row->columns[i]->cells[0] = cells[i];
  return true;
}

size_t summaries_size(const Summaries *all) {
  return all->held + all->columns.length + key_table_size(&all->names);
}

void summaries_free(Summaries *all) {
  for (size_t i = 0; i < BUFFER_COUNT(&all->columns, Summary); i++) {
    total_free(&BUFFER_ITEMS(&all->columns, Summary)[i].total);
    key_table_free(&BUFFER_ITEMS(&all->columns, Summary)[i].values);
  }
  buffer_free(&all->columns);
  key_table_free(&all->names);
}
