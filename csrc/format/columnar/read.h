/* Stored values as Lua has them. */
#ifndef WEIR_FORMAT_COLUMNAR_READ_H
#define WEIR_FORMAT_COLUMNAR_READ_H

#include "batch/batch.h"
#include "format/columnar/type.h"

/*
 * The result stands on the raw value and the arena. Where no Lua value of the usual kind is exact,
 * it is false, and unless memory ran out the result is the value spelled out, for the bad row.
 */
bool column_read(const ColumnType *type, Raw raw, Value *value, Arena *arena, Problem *problem);

/* A map, from keys and values in turn, on which it stands. It fails as column_read does. */
bool column_read_map(const ColumnType *type, const Value *pairs, uint32_t count, Value *value,
                     Arena *arena, Problem *problem);

/* In place of the number of a column that only other files have. */
#define COLUMN_ABSENT UINT32_MAX

/* The rows of a batch that have a value which cannot be read. Zero it, then set `arena`. */
typedef struct BadRows {
  Arena *arena;             /* of the batch */
  const Problem **problems; /* by lane, the first of each; NULL while there is none */
} BadRows;

/* Takes note of a failure of those two in a column. False if memory has run out, then or now. */
bool bad_rows_note(BadRows *bad, Lane lane, Text column, Problem *problem);

/* Of a count of the type's units since 1970. */
Instant column_instant(const ColumnType *type, int64_t count);

/* Of IEEE 754's binary16. */
double half_to_double(uint16_t half);

/* Of two's complement bytes. False if that takes more than 128 bits, with the problem. */
bool decimal_units_of(Text bytes, bool is_big_endian, Int128 *units, Problem *problem);

/*
 * Gives the scalar columns of a row type their `types`, by dotted path or position, and all of them
 * the zone and `spells_out`. A typing that fits none is a problem.
 */
bool column_type_apply(ColumnType *row, Typings typings, Zone zone, bool spells_out, Arena *arena,
                       Problem *problem);

#endif
