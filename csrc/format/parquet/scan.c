#include "format/parquet/scan.h"

#include <math.h>

#include "batch/compare.h"

/* Stands for a column that the file lacks. It has no leaves. */
static const Branch absent;

static bool blame(const Branch *column, Problem *problem) {
  return shape_blame_column(value_text(column->type->name), problem);
}

bool scan_choose(Scan *scan, const uint32_t *numbers, const Shape *shape, Problem *problem) {
  const Branch *root = &scan->file.root;
  const uint32_t count = shape->count;
  scan->shape = shape;
  scan->columns = ARENA_NEW(&scan->arena, const Branch *, count);
  scan->feeds = ARENA_NEW(&scan->arena, Feed, root->leaf_count);
  scan->feeding.file = &scan->file;
  if (scan->columns == NULL || scan->feeds == NULL)
    return problem_no_memory(problem);
  for (; scan->count < count; scan->count++) {
    const uint32_t number = numbers[scan->count];
    const Branch *column = number == COLUMN_ABSENT ? &absent : &root->children[number];
    scan->columns[scan->count] = column;
    if (column->refusal != NULL) {
      parquet_unsupported(problem, column->refusal);
      problem_set(problem, problem->code, "%s; name the other columns in `columns`",
                  problem->message);
      return blame(column, problem);
    }
    for (uint32_t i = 0; i < column->leaf_count; i++)
      scan->feeds[scan->leaf_count++] =
          (Feed){&scan->feeding, .leaf = scan->file.leaves[column->first_leaf + i]};
  }
  return true;
}

/* Statistics */

/* Whether every value between two that can be read can be read too. */
static bool is_safe_between(const ColumnType *type, Value least, Value greatest) {
  enum { FLOAT_DIGITS = 15 };
  if (type->kind == COLUMN_DECIMAL)
    return type->scale == 0 || type->size <= FLOAT_DIGITS;
  if (type->kind != COLUMN_TIMESTAMP || type->scale == 3)
    return true;
  return type->scale == 6 && value_compare(least, value_float(-0x1p42)) > 0 &&
         value_compare(greatest, value_float(0x1p43)) < 0;
}

static bool cannot_fail(const Branch *branch) {
  const ColumnType *type = branch->type;
  for (uint32_t i = 0; i < type->count; i++) {
    if (!cannot_fail(&branch->children[i]))
      return false;
  }
  return !type->has_cell && type->kind != COLUMN_MAP &&
         (type->kind <= COLUMN_UUID || column_is_nested(type)) &&
         !(type->is_unsigned && type->size == 64);
}

/* `types` may reorder values, unless it only counts the same ones in other units. */
static bool keeps_order(const ColumnType *type) {
  if (type->spells_out || !type->has_cell)
    return !type->spells_out;
  return type->kind == COLUMN_DECIMAL && type->cell.kind == CELL_SCALED &&
         type->cell.scale == type->scale;
}

static bool find_bounds(const Branch *column, const Chunk *chunk, Bounds *bounds, Arena *arena) {
  const ColumnType *type = column->type;
  Problem unused;
  *bounds = (Bounds){.may_be_null = chunk->nulls != 0, .may_be_nan = type->kind == COLUMN_FLOAT};
  if (column_is_nested(type))
    return cannot_fail(column);
  if (chunk->nulls == chunk->value_count) {
    bounds->is_known = bounds->is_only_null = true;
    return true;
  }
  bounds->is_known = chunk->has_bounds && keeps_order(type) && type->kind != COLUMN_NULL &&
                     leaf_read(column, chunk->least, &bounds->least, arena, &unused) &&
                     leaf_read(column, chunk->greatest, &bounds->greatest, arena, &unused) &&
                     value_compare(bounds->least, bounds->greatest) <= 0 &&
                     !(bounds->may_be_nan && isnan(bounds->greatest.as.real));
  return cannot_fail(column) ||
         (bounds->is_known &&
          (type->has_cell || is_safe_between(type, bounds->least, bounds->greatest)));
}

bool scan_bounds(Scan *scan, Bounds *bounds, Arena *arena) {
  for (uint32_t i = 0; i < scan->count; i++) {
    const Branch *column = scan->columns[i];
    if (column == &absent ||
        !find_bounds(column, &scan->file.chunks[column->first_leaf], &bounds[i], arena))
      return false;
  }
  return true;
}

/* Rows */

static bool blame_leaf(const Scan *scan, const Feed *feed, Problem *problem) {
  uint32_t i = 0;
  for (uint32_t leaves = scan->columns[0]->leaf_count; leaves <= feed - scan->feeds;)
    leaves += scan->columns[++i]->leaf_count;
  return blame(scan->columns[i], problem);
}

/* With no column to read, the count of rows is still not taken on trust. */
bool scan_start_group(Scan *scan, Problem *problem) {
  ParquetFile *file = &scan->file;
  scan->rows_left = file->rows;
  if (scan->leaf_count == 0 && file->root.leaf_count > 0)
    return feeding_check(&scan->feeding, file->chunks, problem);
  for (Feed *feed = scan->feeds; file->rows > 0 && feed < scan->feeds + scan->leaf_count; feed++) {
    if (!feed_start(feed, &file->chunks[feed->leaf->first_leaf], problem))
      return blame_leaf(scan, feed, problem);
  }
  return true;
}

static bool cut(Scan *scan, uint32_t *rows, Slice *slices, Problem *problem) {
  enum { BYTES_FOR_ALL = 16 << 20, LEAST_BYTES_EACH = 256 << 10 };
  const size_t share = BYTES_FOR_ALL / (scan->leaf_count + 1);
  Feed *end = scan->feeds + scan->leaf_count;
  *rows = *rows < scan->rows_left ? *rows : (uint32_t)scan->rows_left;
  for (Feed *feed = scan->feeds; feed < end; feed++) {
    if (!feed_measure(feed, share > LEAST_BYTES_EACH ? share : LEAST_BYTES_EACH, rows, problem))
      return blame_leaf(scan, feed, problem);
  }
  scan->rows_left -= *rows;
  for (Feed *feed = scan->feeds; feed < end; feed++) {
    if (!feed_cut(feed, *rows, slices++, problem) ||
        (scan->rows_left == 0 && !feed_end(feed, problem)))
      return blame_leaf(scan, feed, problem);
  }
  return true;
}

Slice *scan_cut(Scan *scan, uint32_t *rows, Arena *arena, Problem *problem) {
  Slice *slices = ARENA_NEW(arena, Slice, scan->leaf_count);
  return (slices != NULL ? cut(scan, rows, slices, problem) : problem_no_memory(problem)) ? slices
                                                                                          : NULL;
}

bool scan_decode(const Scan *scan, Slice *slices, uint32_t count, Batch *batch, BadRows *bad,
                 Problem *problem) {
  if (!batch_new(batch, bad->arena, scan->shape, count))
    return problem_no_memory(problem);
  for (uint32_t i = 0; i < scan->count; slices += scan->columns[i++]->leaf_count) {
    batch->columns[i]->is_full = scan->columns[i] != &absent;
    if (scan->columns[i] == &absent)
      memset(batch->columns[i]->cells, 0, count * sizeof(Value));
    else if (!assemble_column(scan->columns[i], slices, batch->columns[i], count, bad, problem))
      return blame(scan->columns[i], problem);
  }
  return true;
}

void scan_close(Scan *scan) {
  for (uint32_t i = 0; i < scan->leaf_count; i++)
    feed_free(&scan->feeds[i]);
  parquet_close(&scan->file);
  buffer_free(&scan->feeding.header);
  arena_free(&scan->arena);
  scan->count = scan->leaf_count = 0;
  scan->rows_left = 0;
}
