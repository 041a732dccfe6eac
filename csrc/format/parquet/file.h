/* An open Parquet file: its footer, and its row groups in turn. Nothing that it says is trusted. */
#ifndef WEIR_FORMAT_PARQUET_FILE_H
#define WEIR_FORMAT_PARQUET_FILE_H

#include <stdatomic.h>

#include "format/parquet/codecs.h"
#include "format/parquet/schema.h"

/* The values of one leaf in one row group. */
typedef struct Chunk {
  int64_t offset, value_count;
  int64_t end; /* no page may go past it; only a file with holes relies on what the footer says */
  Compression compression;
  bool has_bounds;
  Text least, greatest; /* as they are stored */
  int64_t nulls;        /* or -1 if that is not known */
} Chunk;

/* Zero it, and set `descriptor` to -1. */
typedef struct ParquetFile {
  int descriptor;
  int64_t size;
  bool has_holes; /* it holds only the chunks that its owner has fetched; the owner sets this */
  Branch root;
  const Branch **leaves;
  /* the row group in hand */
  int64_t rows;
  Chunk *chunks; /* one for each leaf */
  /* for its pages; the owner sets the first two */
  const Codec *codecs[COMPRESSIONS];
  size_t memory;
  atomic_size_t held;
  int64_t bytes_read;
  /* the rest is private */
  Text groups;
  int64_t groups_left;
  bool has_orders;
  Arena arena;
} ParquetFile;

/* Opens a file, or standard input for "-". Close it even after a failure. */
bool parquet_open(ParquetFile *file, const char *path, Problem *problem);

static inline bool parquet_has_group(const ParquetFile *file) {
  return file->groups_left > 0;
}

bool parquet_next_group(ParquetFile *file, Problem *problem);

/* Any thread may read. What is not within the file is damage. */
bool parquet_read(const ParquetFile *file, int64_t offset, char *bytes, size_t count,
                  Problem *problem);

void parquet_close(ParquetFile *file);

#endif
