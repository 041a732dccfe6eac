/* The columns of a CSV file: their names, their types, and the shape of its rows. */
#ifndef WEIR_FORMAT_CSV_COLUMNS_H
#define WEIR_FORMAT_CSV_COLUMNS_H

#include "batch/shape.h"
#include "format/csv/options.h"

typedef struct CsvColumn {
  uint32_t position; /* among the cells of a row, from 0 */
  CellType type;
  bool is_padding; /* it has no name, nor has any after it, so an empty cell is absent */
} CsvColumn;

/* There is a column for each field of the shape. Neither changes while batches stand on them. */
typedef struct CsvColumns {
  const Shape *shape;
  CsvColumn *columns;
} CsvColumns;

/*
 * Works out the columns from their names, or from NULL for a file that has none. Those that the
 * `earlier` file has too come first, in its order and its spelling. All memory is the arena's.
 */
bool csv_columns_make(CsvColumns *made, const CsvOptions *options, char separator,
                      const Value *names, uint32_t width, const CsvColumns *earlier, Arena *arena,
                      Problem *problem);

/* What the cells seen so far of one untyped column have in common. A zeroed Guess has seen none. */
typedef struct Guess {
  bool has_cell;
  unsigned refuted; /* a bit for each CellKind */
} Guess;

void csv_guess_add(Guess *guess, const CsvColumn *column, Text cell);

/* Gives each untyped column the type that its guess has left, if any. False without memory. */
bool csv_columns_infer(CsvColumns *made, const Guess *guesses, Arena *arena);

#endif
