/* Rows as CSV. */
#ifndef WEIR_FORMAT_CSV_ENCODER_H
#define WEIR_FORMAT_CSV_ENCODER_H

#include "format/csv/quoting.h"
#include "format/encoder.h"
#include "format/table/columns.h"

typedef struct CsvEncoding {
  CsvStyle style;
  TablePlan plan;
  bool has_header;
  bool continues; /* the file has its first line already */
} CsvEncoding;

/* Copies what it is given. NULL without memory. */
Encoder *csv_encoder_new(const CsvEncoding *encoding);

#endif
