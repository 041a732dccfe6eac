/*
 * The stages of lua/weir/postgres. They turn rows into batches and back, and leave all that waits
 * to their nodes' functions, each of which gets the node.
 */
#ifndef WEIR_STREAM_FILES_POSTGRES_STAGES_H
#define WEIR_STREAM_FILES_POSTGRES_STAGES_H

#include "format/postgres/copy.h"
#include "stream/run/stage.h"

/*
 * describe(): returns a userdata that begins with a ColumnType, of the rows, and the connection's,
 *   once the statement is under way
 * wait(): returns when more rows may have come
 * finish(): is called after the last, and raises if the statement failed
 */
extern const StageClass from_postgres_stage;

/*
 * commit_every: how many rows go between two calls of `commit`, or 0
 * adapt(row): is called for a row that the columns cannot take. It sends the lines so far, and
 *   returns a new userdata that begins with a Copy, and its columns' numbers by the names of
 * fields. send(), commit(): each takes the lines so far
 */
extern const StageClass to_postgres_stage;

#endif
