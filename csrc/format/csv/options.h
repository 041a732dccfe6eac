/* The options of weir.csv. Their text belongs to whoever made them, and outlives the decoders. */
#ifndef WEIR_FORMAT_CSV_OPTIONS_H
#define WEIR_FORMAT_CSV_OPTIONS_H

#include "format/cell/cell.h"
#include "format/csv/dialect.h"
#include "format/table/options.h"

typedef struct CsvOptions {
  TableOptions table;
  CsvDialect dialect; /* with 0 for a separator that is to be found */
  bool finds_trim;
  bool doubts_separator; /* it comes from the name of the file, and gives way to the header */
  bool doubts_quotes;    /* `quote` was not given, so a tab-separated file may have none */
  bool infers;
} CsvOptions;

#endif
