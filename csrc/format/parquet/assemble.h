/* Rows from slices of their leaves, on any thread. */
#ifndef WEIR_FORMAT_PARQUET_ASSEMBLE_H
#define WEIR_FORMAT_PARQUET_ASSEMBLE_H

#include "format/columnar/read.h"
#include "format/parquet/feed.h"

/*
 * Makes the next `count` cells of a column, or leaves that to its `decode`, and moves on its
 * slices, of which there is one for each of its leaves. The cells stand on the pages and the arena.
 * False for damage, or without memory.
 */
bool assemble_column(const Branch *column, Slice *slices, Column *made, uint32_t count,
                     BadRows *bad, Problem *problem);

#endif
