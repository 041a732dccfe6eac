/* The columns of a CSV file: their names, their types, and the shape of its rows. */
#ifndef WEIR_FORMAT_CSV_COLUMNS_H
#define WEIR_FORMAT_CSV_COLUMNS_H

#include "batch/shape.h"
#include "format/csv/options.h"

#define CSV_NOWHERE UINT32_MAX

typedef struct CsvColumn {
  uint32_t position; /* among the cells of a row, from 0; CSV_NOWHERE if only other files have it */
  CellType type;
  bool is_padding; /* it has no name, nor has any after it, so an empty cell is absent */
  bool is_settled; /* an earlier file had it, and inference has had its say */
  int in_common;   /* its number among the columns of all files, or -1 */
} CsvColumn;

/* There is a column for each field of the shape. Neither changes while batches stand on them. */
typedef struct CsvColumns {
  const Shape *shape;
  CsvColumn *columns;
  uint32_t width, least_width; /* of a row, with and without its padding */
} CsvColumns;

/* The first line of a table. */
typedef struct CsvHeader {
  const Value *names; /* NULL for a file that has none */
  uint32_t width, padding;
  char separator;
} CsvHeader;

/*
 * Works out the columns of a file. Those that it has in `common` with the others come first, in
 * that order and spelling; with NULL, this makes the common ones. All memory is the arena's.
 */
bool csv_columns_make(CsvColumns *made, const CsvOptions *options, CsvHeader header,
                      const CsvColumns *common, Arena *arena, Problem *problem);

static inline bool csv_is_to_be_inferred(const CsvColumns *made, uint32_t i) {
  const CsvColumn *column = &made->columns[i];
  return made->shape->fields[i].untyped && !column->is_settled && column->position != CSV_NOWHERE;
}

/* What the cells seen so far of one untyped column have in common. A zeroed Guess has seen none. */
typedef struct Guess {
  bool has_cell;
  unsigned refuted; /* a bit for each CellKind */
} Guess;

void csv_guess_add(Guess *guess, const CsvColumn *column, Text cell);

/* Gives each untyped column the type that its guess has left, if any, and settles it in `common`.
 * False without memory. */
bool csv_columns_infer(CsvColumns *made, const Guess *guesses, CsvColumns *common, Arena *arena);

#endif
