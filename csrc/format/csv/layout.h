/*
 * Every guess about how a CSV file is laid out: its separator, the spaces around its cells, a title
 * above its header, and cells that only pad a row. docs/csv.md has the rules.
 */
#ifndef WEIR_FORMAT_CSV_LAYOUT_H
#define WEIR_FORMAT_CSV_LAYOUT_H

#include "format/csv/options.h"
#include "format/csv/scan.h"

typedef enum LayoutStatus {
  LAYOUT_FOUND,
  LAYOUT_MORE, /* it takes more bytes to tell; after the last ones, the file has no rows */
  LAYOUT_FAILED,
} LayoutStatus;

typedef struct Layout {
  /* where the header, or without one the first row, starts; or the row that is to blame */
  size_t offset;
  int64_t lines;
  Text title;         /* the lines above that, if they are one */
  int64_t blank_rows; /* of empty cells, above the first row of a file with no header */
  uint32_t cells;     /* of that row, before its padding */
  bool is_spaced;     /* a space follows a separator in it */
  uint32_t padding;   /* the cells at the header's end that name no column */
} Layout;

/* Sets the scan's dialect. The result does not depend on how much of the file `input` is. */
LayoutStatus csv_find_layout(const CsvOptions *options, CsvScan *scan, Text input, bool last,
                             Layout *layout, Problem *problem);

#endif
