/* The rows of a file, with some of its columns, as slices for threads to decode. */
#ifndef WEIR_FORMAT_PARQUET_SCAN_H
#define WEIR_FORMAT_PARQUET_SCAN_H

#include "batch/bounds.h"
#include "format/parquet/assemble.h"

/* Zero it, and set the file's descriptor to -1. */
typedef struct Scan {
  ParquetFile file;
  Feeding feeding;
  const Branch **columns; /* those that are read */
  uint32_t count, leaf_count;
  const Shape *shape;
  Feed *feeds;       /* of their leaves */
  int64_t rows_left; /* in the row group */
  Arena arena;
} Scan;

/* Once the file is open: which of its columns to read, by their numbers, and their shape. */
bool scan_choose(Scan *scan, const uint32_t *numbers, const Shape *shape, Problem *problem);

/*
 * Whether none of the rows of the row group in hand can be bad. If so, it sets what is known of
 * each column that is read.
 */
bool scan_bounds(Scan *scan, Bounds *bounds, Arena *arena);

/* Begins to read the row group in hand. The file has the codecs that its chunks need. */
bool scan_start_group(Scan *scan, Problem *problem);

/* Cuts up to `*rows` off the row group, and sets that to how many. NULL with the problem. */
Slice *scan_cut(Scan *scan, uint32_t *rows, Arena *arena, Problem *problem);

/* On any thread: decodes the next rows of those slices. */
bool scan_decode(const Scan *scan, Slice *slices, uint32_t count, Batch *batch, BadRows *bad,
                 Problem *problem);

/* No worker may have a page or a slice of it. It can then take another file. */
void scan_close(Scan *scan);

#endif
