#include "format/table/columns.h"

#include "format/cell/scalar_text.h"

bool table_columns_set(TableColumns *table, const Value *names, size_t width) {
  Value copy = value_array(names, width, false);
  table->cells = ARENA_NEW(&table->arena, const Value *, width);
  if (table->cells == NULL || (names != NULL && !value_copy(&copy, &table->arena)))
    return false;
  table->names = copy.as.items;
  table->width = (uint32_t)width;
  return true;
}

static bool as_array(Value row, const Value **items, size_t *length) {
  *items = row.type == VALUE_ARRAY ? row.as.items : row.as.record->cells;
  *length = row.length;
  return row.type == VALUE_ARRAY || record_is_array(row.as.record, length);
}

static bool is_expected(const TableColumns *table, Value name) {
  return table->expected != NULL && shape_find(table->expected, name) >= 0;
}

static bool take_columns_from(TableColumns *table, Value row, Problem *problem) {
  const Value *cells = NULL;
  Value *names = NULL;
  size_t width = 0;
  if (!as_array(row, &cells, &width)) {
    const Shape *shape = row.as.record->shape;
    names = ARENA_NEW(&table->item_arena, Value, shape->count);
    if (names == NULL)
      return problem_no_memory(problem);
    width = 0;
    for (uint32_t i = 0; i < shape->count; i++) {
      if (cells[i].type != VALUE_NIL || is_expected(table, shape->fields[i].key))
        names[width++] = shape->fields[i].key;
    }
  }
  if (width == 0)
    return problem_set(problem, PROBLEM_DATA, "the first row has no columns; set columns");
  return table_columns_set(table, names, width) || problem_no_memory(problem);
}

/* The index in an array of a column's cell, or -1 for a column that stays empty. */
static int64_t place_of(const TableColumns *table, uint32_t column) {
  return column < table->places.length ? table->places.as.items[column].as.integer - 1 : column;
}

/* A name in another letter case takes a field only if no other name does. */
static void assign_fields(TableColumns *table, const Shape *shape) {
  uint32_t *has_column = table->others; /* the list overwrites only marks that it has read */
  memset(has_column, 0, shape->count * sizeof *has_column);
  for (uint32_t i = 0; i < table->width; i++) {
    table->fields[i] = place_of(table, i) < 0 ? -1 : shape_find_exact(shape, table->names[i]);
    if (table->fields[i] >= 0)
      has_column[table->fields[i]] = true;
  }
  for (uint32_t i = 0; i < table->width; i++) {
    bool is_open = table->fields[i] < 0 && place_of(table, i) >= 0;
    int field = is_open ? shape_find(shape, table->names[i]) : -1;
    if (field >= 0 && !has_column[field]) {
      table->fields[i] = field;
      has_column[field] = true;
    }
  }
  table->other_count = 0;
  for (uint32_t i = 0; i < shape->count && !table->drops_others; i++) {
    if (!has_column[i])
      table->others[table->other_count++] = i;
  }
}

/* False without memory. */
static bool match_shape(TableColumns *table, const Shape *shape) {
  if (table->shape != NULL && shape_equal(table->shape, shape))
    return true;
  table->shape = NULL;
  arena_reset(&table->shape_arena);
  table->fields = ARENA_NEW(&table->shape_arena, int, table->width);
  table->others = ARENA_NEW(&table->shape_arena, uint32_t, shape->count);
  if (table->fields == NULL || table->others == NULL)
    return false;
  assign_fields(table, shape);
  table->shape = shape_new(&table->shape_arena, shape);
  return table->shape != NULL;
}

bool table_columns_open(TableColumns *table, const TablePlan *plan) {
  table->drops_others = plan->drops_others;
  table->places = plan->places;
  if (!value_copy(&table->places, &table->arena))
    return false;
  if (plan->width > 0)
    return table_columns_set(table, plan->names, plan->width);
  return plan->expected.length == 0 ||
         (table->expected = shape_of_names(&table->arena, plan->expected)) != NULL;
}

void table_columns_free(TableColumns *table) {
  arena_free(&table->arena);
  arena_free(&table->shape_arena);
  arena_free(&table->item_arena);
}

/* Rows */

bool table_columns_take_row(TableColumns *table, const Batch *batch, Lane lane, const char *whose,
                            Value *row, Problem *problem) {
  arena_reset(&table->item_arena);
  if (!batch_item(batch, lane, &table->item_arena, row))
    return problem_no_memory(problem);
  if (!value_is_table(*row))
    return problem_set(problem, PROBLEM_DATA, "%s row must be a table, not %s", whose,
                       value_describe_type(*row));
  return table->width > 0 || take_columns_from(table, *row, problem);
}

void table_columns_point_at(TableColumns *table, const Value *values) {
  for (uint32_t i = 0; i < table->width; i++)
    table->cells[i] = &values[i];
}

static bool refuse_new_column(Value key, Problem *problem) {
  problem_set(
      problem, PROBLEM_DATA,
      "the header has no such column; list all that are to be written in the columns option");
  return shape_blame_column(key, problem);
}

static bool point_at_record(TableColumns *table, const Record *record, Problem *problem) {
  if (table->names == NULL)
    return problem_set(problem, PROBLEM_DATA, "the first row was an array, and this one is not");
  if (!match_shape(table, record->shape))
    return problem_no_memory(problem);
  for (uint32_t i = 0; i < table->other_count; i++) {
    if (record->cells[table->others[i]].type != VALUE_NIL)
      return refuse_new_column(record->shape->fields[table->others[i]].key, problem);
  }
  for (uint32_t i = 0; i < table->width; i++)
    table->cells[i] = table->fields[i] < 0 ? NULL : &record->cells[table->fields[i]];
  return true;
}

bool table_columns_point_at_row(TableColumns *table, Value row, Problem *problem) {
  const Value *cells = NULL;
  size_t length = 0;
  if (!as_array(row, &cells, &length))
    return point_at_record(table, row.as.record, problem);
  uint32_t needed = 0;
  for (uint32_t i = 0; i < table->width; i++) {
    int64_t place = place_of(table, i);
    needed = place >= needed ? (uint32_t)place + 1 : needed;
    table->cells[i] = place >= 0 && (size_t)place < length ? &cells[place] : NULL;
  }
  return length == needed ||
         problem_set(problem, PROBLEM_DATA, "%u fields expected, %zu found", needed, length);
}

/* Batches */

static bool is_absent(const Value *cells, Selection selection) {
  for (uint32_t i = 0; i < selection.count; i++) {
    if (cells[selection.lanes[i]].type != VALUE_NIL)
      return false;
  }
  return true;
}

bool table_columns_point_at_batch(TableColumns *table, const Batch *batch) {
  if (batch->shape == NULL || batch->shape->kind == SHAPE_ARRAY || table->names == NULL ||
      !match_shape(table, batch->shape))
    return false;
  for (uint32_t i = 0; i < table->other_count; i++) {
    if (!is_absent(column_cells(batch->columns[table->others[i]]), batch->selection))
      return false;
  }
  for (uint32_t i = 0; i < table->width; i++)
    table->cells[i] = table->fields[i] < 0 ? NULL : column_cells(batch->columns[table->fields[i]]);
  return true;
}

bool table_columns_accept(const TableColumns *table, const Batch *batch, Lane lane) {
  Value row = batch_glance(batch, lane);
  if (row.type != VALUE_RECORD || table->shape == NULL || table->other_count > 0 ||
      table->shape->kind == SHAPE_ARRAY ||
      !shape_equal(table->shape, batch->shape != NULL ? batch->shape : row.as.record->shape))
    return false;
  for (uint32_t i = 0; i < table->width; i++) {
    int field = table->fields[i];
    if (field >= 0 &&
        !scalar_is_writable(batch->shape != NULL ? column_cells(batch->columns[field])[lane]
                                                 : row.as.record->cells[field]))
      return false;
  }
  return true;
}
