/* Finds the separator of a CSV file, and the row with which its table begins, under any title. */
#ifndef WEIR_FORMAT_CSV_LAYOUT_H
#define WEIR_FORMAT_CSV_LAYOUT_H

#include "format/csv/options.h"
#include "format/csv/scan.h"

typedef enum LayoutStatus {
  LAYOUT_FOUND,
  LAYOUT_MORE, /* it takes more bytes to tell; after the last ones, the file has no rows */
  LAYOUT_FAILED,
} LayoutStatus;

/* Where the header, or without one the first row, starts; or the row that is to blame. */
typedef struct Layout {
  size_t offset;
  int64_t lines;
} Layout;

/* Sets the scan's separator. The result does not depend on how much of the file `input` is. */
LayoutStatus csv_find_layout(const CsvOptions *options, CsvScan *scan, Text input, bool last,
                             Layout *layout, Problem *problem);

#endif
