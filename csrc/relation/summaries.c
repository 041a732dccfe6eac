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
  if (!key_table_add(&all->names, &(Key){.cells = &name}, selection_all(1), NULL, &id))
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
  bool added = key_table_add(&summary->values, &key, (Selection){filled, count}, NULL, ids);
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

bool summaries_shed(Summaries *all, const Spillway *way, Problem *problem) {
  all->surplus.way = way;
  for (int i = 0; i < VALUES_FOR_A_STEP && all->held > 0; i++) {
    KeyTable *values = &BUFFER_ITEMS(&all->columns, Summary)[all->shed.column].values;
    if (all->shed.value < values->count) {
      Value value = key_table_only(values, all->shed.value++);
      if (!surplus_add_value(&all->surplus, all->shed.column, value, problem))
        return false;
      continue;
    }
    all->held -= key_table_size(values);
    key_table_free(values);
    all->shed.column++;
    all->shed.value = 0;
  }
  if (all->held > 0)
    return true;
  all->shed.column = 0;
  return surplus_flush(&all->surplus, problem);
}

/* Not for tables, mixed types, and numbers that are still text: the order would mislead. */
static bool has_order(const Summary *summary) {
  return (summary->types & ~NUMBERS) == 0 || summary->types == 1 << VALUE_BOOLEAN ||
         (summary->types == 1 << VALUE_TEXT && !untyped_is_numeric(summary->untyped));
}

static Variety variety_of(const Summary *summary) {
  Variety variety = {summary->values.count, value_null(), value_null()};
  for (uint32_t id = 0; has_order(summary) && id < summary->values.count; id++) {
    Value value = key_table_only(&summary->values, id);
    if (id == 0 || value_compare(value, variety.least) < 0)
      variety.least = value;
    if (id == 0 || value_compare(value, variety.greatest) > 0)
      variety.greatest = value;
  }
  return variety;
}

bool summaries_row(Summaries *all, uint32_t column, int64_t items, Arena *arena, Batch *row,
                   Problem *problem) {
  static const char *const names[] = {"column",   "type", "count", "nulls",
                                      "distinct", "min",  "max",   "mean"};
  enum { WIDTH = sizeof names / sizeof *names };
  const Summary *summary = &BUFFER_ITEMS(&all->columns, Summary)[column];
  Variety variety = variety_of(summary);
  if (all->surplus.way != NULL &&
      !surplus_distinct(&all->surplus, column, arena, &variety, problem))
    return false;
  Value cells[WIDTH] = {key_table_only(&all->names, column),
                        value_text(text_of(name_type(summary->types))),
                        value_integer(summary->count),
                        value_integer(items - summary->count),
                        value_integer(variety.count),
                        has_order(summary) ? variety.least : value_null(),
                        has_order(summary) ? variety.greatest : value_null(),
                        (summary->types & ~NUMBERS) == 0 ? total_mean(&summary->total)
                                                         : value_null()};
  Field fields[WIDTH];
  for (int i = 0; i < WIDTH; i++)
    fields[i] = (Field){.key = value_text(text_of(names[i]))};
  const Shape *shape = shape_new(arena, &(Shape){SHAPE_ROW, true, WIDTH, WIDTH, .fields = fields});
  if (shape == NULL || !batch_new(row, arena, shape, 1))
    return problem_no_memory(problem);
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
  surplus_free(&all->surplus);
}
