/*
 * How rows meet the columns of a table that is being written. A record's fields go under their
 * names, and an array's items by position.
 */
#ifndef WEIR_FORMAT_TABLE_COLUMNS_H
#define WEIR_FORMAT_TABLE_COLUMNS_H

#include "batch/batch.h"

typedef struct TablePlan {
  const Value *names; /* of the columns, or NULL for those of the first row */
  uint32_t width;     /* how many there are, or 0 */
  Value expected;     /* an array of names that count even if they are absent from the first row */
  bool drops_others;  /* a field that is not among the names is left out, and not refused */
  /* Empty, or for each column the position of an array that fills it; with 0, no row fills it. */
  Value places;
} TablePlan;

typedef struct TableColumns {
  const Value *names; /* arrays give none */
  uint32_t width;     /* 0 until the columns are known */
  bool drops_others;
  Value places;          /* the plan's */
  const Value **cells;   /* of each column of the rows in hand, by lane; NULL for an absent one */
  const Shape *expected; /* the plan's, or NULL */
  Arena arena;           /* of those */
  /* how the fields of the last shape meet the columns */
  const Shape *shape;
  int *fields;      /* of each column, or -1 */
  uint32_t *others; /* the fields that have no column, and must be absent */
  uint32_t other_count;
  Arena shape_arena, item_arena;
} TableColumns;

/* Starts a zeroed one, with a copy of the plan. False without memory; free it even then. */
bool table_columns_open(TableColumns *table, const TablePlan *plan);

/* Settles the columns, before any row. Arrays have no `names`. False without memory. */
bool table_columns_set(TableColumns *table, const Value *names, size_t width);

/* Points `cells` into the batch. False if its rows must be taken one by one. */
bool table_columns_point_at_batch(TableColumns *table, const Batch *batch);

/* One row, until the next is taken. The first settles the columns. `whose` is as "a CSV". */
bool table_columns_take_row(TableColumns *table, const Batch *batch, Lane lane, const char *whose,
                            Value *row, Problem *problem);

/* Points `cells` into such a row, as lane 0. */
bool table_columns_point_at_row(TableColumns *table, Value row, Problem *problem);

/* The same for a value of each column, such as `names`. */
void table_columns_point_at(TableColumns *table, const Value *values);

/* Whether a lane has a row of the last shape, with a column for each field and plain cells. */
bool table_columns_accept(const TableColumns *table, const Batch *batch, Lane lane);

void table_columns_free(TableColumns *table);

#endif
