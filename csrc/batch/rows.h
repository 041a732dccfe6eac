/* Items as rows with columns, for the stages that add some. */
#ifndef WEIR_BATCH_ROWS_H
#define WEIR_BATCH_ROWS_H

#include "batch/batch.h"

/* A record as it is, and an array as a row without a header. Any other item is a problem. */
bool value_as_row(Value item, const Record **row, Arena *arena, Problem *problem);

/* How many of the first selected items are records with the shape of the first. */
uint32_t batch_count_like_records(const Batch *batch);

/* Gives a batch of such records their shape and columns. False without memory. */
bool batch_split_records(Batch *batch, Arena *arena);

/* Narrows a batch to its first lanes that can share a shape, and gives it that. */
bool batch_keep_leading_rows(Batch *batch, Arena *arena, Problem *problem);

/*
 * Gives a batch of rows `count` lanes, each a copy of one of its own. The list must outlast it, as
 * a column is copied only when a stage reads it. False without memory.
 */
bool batch_repeat_lanes(Batch *batch, const Lane *lanes, uint32_t count, Arena *arena);

#endif
