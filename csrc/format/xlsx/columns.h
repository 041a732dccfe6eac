/* The columns of a sheet's table: where they are, their names and types, and the shape of its rows.
 */
#ifndef WEIR_FORMAT_XLSX_COLUMNS_H
#define WEIR_FORMAT_XLSX_COLUMNS_H

#include "batch/shape.h"
#include "format/xlsx/grid.h"
#include "format/xlsx/sheet.h"

typedef struct XlsxColumn {
  bool is_own; /* this file has it, and not only another */
  bool has_type;
  CellType type;
} XlsxColumn;

/* A zeroed XlsxColumns has none. There is a column for each field of the shape. */
typedef struct XlsxColumns {
  const Shape *shape;
  Buffer columns;
  uint32_t fields[SHEET_COLUMNS]; /* of each of the sheet's columns, from 1; or 0 */
  int widenings;
  Arena arena; /* of the shape */
} XlsxColumns;

/*
 * Works them out from the first `sample` rows, of which the first is the header if there is one.
 * Empty columns beside the table are none of its.
 */
bool xlsx_columns_make(XlsxColumns *made, const Sheet *sheet, size_t sample, Arena *scratch,
                       Problem *problem);

/* Gives a column to each cell of a later row that has none, and so ends the old shape. */
bool xlsx_columns_widen(XlsxColumns *made, const Sheet *sheet, const SheetRow *row, Arena *scratch,
                        Problem *problem);

static inline XlsxColumn *xlsx_column(const XlsxColumns *made, uint32_t field) {
  return &BUFFER_ITEMS(&made->columns, XlsxColumn)[field];
}

static inline bool xlsx_columns_lack(const XlsxColumns *made, const SheetCell *cell) {
  return made->fields[cell->column] == 0 && !sheet_cell_is_empty(cell);
}

void xlsx_columns_free(XlsxColumns *made);

#endif
