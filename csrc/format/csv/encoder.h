/* Rows as CSV. A record's fields go under their names, and an array's items by position. */
#ifndef WEIR_FORMAT_CSV_ENCODER_H
#define WEIR_FORMAT_CSV_ENCODER_H

#include "format/csv/quoting.h"
#include "format/encoder.h"

typedef struct CsvEncoding {
  CsvStyle style;
  const Value *names; /* of the columns, or NULL for those of the first row */
  uint32_t width;     /* how many names there are */
  Value expected;     /* an array of names that count even if they are absent from the first row */
  bool drops_others;  /* a field that is not among the names is left out, and not refused */
  bool has_header;
  bool continues; /* the file has its first line already */
} CsvEncoding;

/* Copies what it is given. NULL without memory. */
Encoder *csv_encoder_new(const CsvEncoding *encoding);

#endif
