/* Cells into the levels and values of their leaves: the reverse of assemble.h. */
#ifndef WEIR_FORMAT_PARQUET_SHRED_H
#define WEIR_FORMAT_PARQUET_SHRED_H

#include "batch/batch.h"
#include "format/columnar/write.h"
#include "format/parquet/chunk_writer.h"

typedef struct Shredding {
  ChunkWriter *chunks; /* by the numbers of their leaves */
  Arena *arena;
  Problem *problem;
} Shredding;

/*
 * Adds the selected cells of a column, which are all absent if `cells` is NULL. Returns how many
 * there are before one with a problem, of which some leaves may have gained a part.
 */
uint32_t shred_column(const Shredding *shredding, const Branch *column, const Value *cells,
                      Selection lanes);

#endif
