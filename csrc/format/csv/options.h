/* The options of weir.csv. Their text belongs to whoever made them, and outlives the decoders. */
#ifndef WEIR_FORMAT_CSV_OPTIONS_H
#define WEIR_FORMAT_CSV_OPTIONS_H

#include "format/cell/cell.h"
#include "format/csv/dialect.h"

typedef struct CsvOptions {
  CsvDialect dialect; /* with 0 for a separator that is to be found */
  bool finds_trim, finds_title;
  bool doubts_separator; /* it comes from the name of the file, and gives way to the header */
  bool doubts_quotes;    /* `quote` was not given, so a tab-separated file may have none */
  char decimal;          /* 0 for either */
  bool has_header;
  bool infers;
  bool tolerates; /* a cell that does not fit an inferred type is what it can be, and no bad row */
  bool keeps_blank;
  Value names;     /* an array, of the columns of a file with no header; or nil */
  Value all_names; /* an array, of the columns that any of the files has; or nil */
  Typings typings;
  int64_t skip, skip_last;
  size_t max_row;
} CsvOptions;

#endif
