/* The values of one leaf in one row group: gathered, and then encoded as pages by any thread. */
#ifndef WEIR_FORMAT_PARQUET_CHUNK_WRITER_H
#define WEIR_FORMAT_PARQUET_CHUNK_WRITER_H

#include "base/workers.h"
#include "format/parquet/codecs.h"
#include "format/parquet/values.h"

/* What has been gathered. */
typedef struct Gathered {
  Buffer definitions, repetitions; /* a byte each; the second only for a leaf that has any */
  Buffer bytes;                    /* of the values */
  Buffer ends;                     /* if their width varies: uint32_t, after a first 0 */
} Gathered;

/* Zero it, then set the first two after the job. It keeps its memory for the next chunk. */
typedef struct ChunkWriter {
  Job job;
  const Branch *leaf;
  const Codec *codec; /* or NULL */
  Gathered gathered;
  /* the result */
  Buffer pages; /* it has failed without memory */
  size_t dictionary_bytes, unpacked_bytes, value_count;
  bool has_bounds;
  Text least, greatest;
  /* private */
  Buffer indices, firsts, slots, page, packed;
} ChunkWriter;

/* The function of its job. */
void chunk_writer_run(Job *job);

/* Appends its ColumnChunk, given the leaf's path as the elements of a list. */
void chunk_writer_describe(const ChunkWriter *writer, Compression compression, int64_t offset,
                           Text path, size_t depth, Buffer *bytes);

/* Empties it, and makes room for the first value. False without memory. */
bool chunk_writer_clear(ChunkWriter *writer);

void chunk_writer_free(ChunkWriter *writer);

#endif
