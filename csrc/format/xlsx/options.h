/* The options of weir.xlsx, and what it knows of one workbook. All of it outlives the decoder. */
#ifndef WEIR_FORMAT_XLSX_OPTIONS_H
#define WEIR_FORMAT_XLSX_OPTIONS_H

#include "format/table/options.h"
#include "format/xlsx/strings.h"

/* What a style makes of a number. lua/weir/files/workbook.lua works it out. */
typedef enum Look {
  LOOK_PLAIN = 'n',
  LOOK_DATE = 'd',
  LOOK_TIMESTAMP = 't',
  LOOK_CLOCK = 'c',
  LOOK_DURATION = 'e',
  LOOK_KEPT = 'k', /* plain; and its row is one of nulls that weir wrote, and no blank one */
} Look;

typedef struct XlsxOptions {
  TableOptions table;
  const XmlLibrary *library;
  const SharedStrings *strings;
  Text looks; /* one for each style */
  bool counts_from_1904;
  bool trims;
  bool spells_out; /* times that `types` does not name are ISO 8601 text */
  Zone zone;
  Value time_columns; /* an array of the names and types, in turn, that an earlier file showed */
  Value nulls;        /* an array of the texts and errors that are null */
} XlsxOptions;

#endif
