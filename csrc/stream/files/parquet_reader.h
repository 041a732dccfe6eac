/*
 * The stage of weir.parquet. It keeps the node's `bytes_read` and `skipped`, a count of rows, up to
 * date. The node has what a Holding reads, and from lua/weir/files/parquet.lua:
 * - list_files(node): the files to read in turn, each a table with its `name`, `typed` and `zone`
 *   Its name is its path, unless it has `open(node)`. That returns a path, and for a file with
 * holes `fetch(ranges)`, which is to fill in a row group's chunks: pairs of an offset and an end.
 * - choose(node, row_type, path): for each file, the columns to read; see read_chosen_columns
 * - load_codec(part): a Codec, as a light userdata
 * - zone, spells_out, file_column: see column_type_apply and source_column.h
 * - filter: the KernelBox of a filter that comes next, by which row groups may be passed over
 */
#ifndef WEIR_STREAM_FILES_PARQUET_READER_H
#define WEIR_STREAM_FILES_PARQUET_READER_H

#include "stream/run/stage.h"

extern const StageClass parquet_reader_stage;

#endif
