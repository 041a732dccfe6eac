/* One line of CSV, quoted only where the reader would otherwise get something else back. */
#ifndef WEIR_FORMAT_CSV_QUOTING_H
#define WEIR_FORMAT_CSV_QUOTING_H

#include "base/buffer.h"
#include "base/problem.h"
#include "batch/batch.h"
#include "format/csv/dialect.h"

typedef struct CsvStyle {
  CsvDialect dialect; /* the first of its nulls is written, and needs no quotes */
  char decimal;       /* '.' or ',', or 0 if the reader will not be told */
  bool spreadsheet;   /* text that would start a formula gets an apostrophe */
} CsvStyle;

typedef struct CsvLine {
  const Value *const *columns; /* the cells of each, by lane; NULL for one that is absent */
  uint32_t width;              /* not 0 */
  Lane lane;
  bool is_first;  /* of its file, where the reader looks for the separator */
  bool is_header; /* which the reader must not take for a title */
} CsvLine;

/* Appends the line and its end. A problem has the `position` of the cell at fault. */
bool csv_write_line(const CsvStyle *style, const CsvLine *line, Buffer *bytes, Problem *problem);

/* How much of the start of some lines is whole lines. */
size_t csv_whole_lines(const CsvStyle *style, Text lines);

#endif
