/* Rows as the XML of a sheet. lua/weir/files/xlsx_writer.lua makes the workbook's other parts. */
#ifndef WEIR_FORMAT_XLSX_ENCODER_H
#define WEIR_FORMAT_XLSX_ENCODER_H

#include "format/cell/type.h"
#include "format/encoder.h"
#include "format/table/columns.h"

typedef struct XlsxEncoding {
  TablePlan plan;
  bool has_header;
  Typings typings; /* of several for one column, the last counts */
  /*
   * An array with the number of a style for each typing. A time with milliseconds has the one after
   * it, and with 0 a time is written as text.
   */
  Value styles;
  int header_style, kept_style; /* see LOOK_KEPT */
} XlsxEncoding;

/* Copies what it is given. NULL without memory. */
Encoder *xlsx_encoder_new(const XlsxEncoding *encoding);

#endif
