/* PostgreSQL's text for a value, as Lua has it. The session has ISO dates and hex bytea. */
#ifndef WEIR_FORMAT_POSTGRES_READ_H
#define WEIR_FORMAT_POSTGRES_READ_H

#include "format/columnar/read.h"

/* Only its values tell what a column of JSON holds. */
#define COLUMN_JSON COLUMN_NULL

typedef struct PostgresReading {
  Arena *arena;
  Problem *problem;
  uint64_t seed; /* for the keys of JSON */
} PostgresReading;

/*
 * An array is a COLUMN_LIST, however many dimensions it has. The result stands on the arena alone,
 * and failure is as for column_read.
 */
bool postgres_read(const ColumnType *type, Text text, Value *value, const PostgresReading *reading);

#endif
