/* The options of weir.csv. Their text belongs to whoever made them, and outlives the decoders. */
#ifndef WEIR_FORMAT_CSV_OPTIONS_H
#define WEIR_FORMAT_CSV_OPTIONS_H

#include "format/cell/cell.h"

typedef struct CsvTyping {
  Value column; /* a name, or a position from 1 */
  CellType type;
} CsvTyping;

typedef struct CsvOptions {
  char separator; /* 0 to find it */
  char decimal;   /* 0 for either */
  bool has_header;
  bool infers;
  const Value *names; /* of the columns of a file with no header, or NULL */
  uint32_t name_count;
  const CsvTyping *typings;
  uint32_t typing_count;
  Text null; /* its bytes are NULL if no text is a null */
  int64_t skip;
  size_t max_row;
} CsvOptions;

#endif
