/* The options that the readers of CSV and of sheets share. Their text outlives the decoders. */
#ifndef WEIR_FORMAT_TABLE_OPTIONS_H
#define WEIR_FORMAT_TABLE_OPTIONS_H

#include "format/cell/type.h"

typedef struct TableOptions {
  bool has_header, finds_title, keeps_blank;
  bool tolerates;  /* a cell that does not fit what the first rows suggest is no bad row */
  char decimal;    /* of numbers in text; 0 for either */
  Value names;     /* an array, of the columns of a table with no header; or nil */
  Value all_names; /* an array, of the columns that any of the files has; or nil */
  Typings typings;
  int64_t skip, skip_last;
  size_t max_row;
} TableOptions;

#endif
