/* The XML of a sheet as a queue of its rows that are not blank, with the cells that hold something.
 */
#ifndef WEIR_FORMAT_XLSX_SHEET_H
#define WEIR_FORMAT_XLSX_SHEET_H

#include "format/xlsx/options.h"

typedef enum Content {
  CONTENT_NUMBER,
  CONTENT_BOOLEAN,
  CONTENT_SHARED,     /* or the empty text of a formula, or of trimmed spaces */
  CONTENT_UNCOMPUTED, /* a formula with no stored value */
  /* The text of these is in the queue. */
  CONTENT_TEXT,
  CONTENT_ISO_TIME,
  CONTENT_ERROR,
} Content;

typedef struct SheetCell {
  Value value;     /* see sheet_value */
  uint16_t column; /* from 0 */
  uint8_t content; /* a Content */
  char look;       /* a Look */
} SheetCell;

/* A place in the queue, counted from the start of the sheet. */
typedef struct SheetMark {
  size_t cells, text;
} SheetMark;

typedef struct SheetRow {
  uint32_t number; /* from 1 */
  uint32_t count;  /* of its cells, which ascend */
  SheetMark start;
  size_t shared_bytes; /* of the shared strings that its cells stand for */
} SheetRow;

/* Feed its `xml` the part. */
typedef struct Sheet {
  Xml xml;
  const XlsxOptions *options;
  Buffer rows, cells, text;
  size_t taken;   /* rows at the front */
  SheetMark gone; /* what the buffers no longer hold */
  /* the row and the cell that are being read */
  bool in_data, in_row, in_cell, in_value, in_string;
  bool is_blank, has_formula, has_value;
  RichText rich;
  SheetRow row;
  SheetCell cell;
  uint32_t next_column;
  size_t cell_text; /* where that starts */
} Sheet;

void sheet_open(Sheet *sheet, const XlsxOptions *options);

/* How many rows wait, less those that may yet be the footer. */
static inline size_t sheet_count(const Sheet *sheet) {
  size_t count = BUFFER_COUNT(&sheet->rows, SheetRow) - sheet->taken;
  return count > (size_t)sheet->options->table.skip_last
             ? count - (size_t)sheet->options->table.skip_last
             : 0;
}

static inline const SheetRow *sheet_rows(const Sheet *sheet) {
  return BUFFER_ITEMS(&sheet->rows, const SheetRow) + sheet->taken;
}

static inline const SheetCell *sheet_cell(const Sheet *sheet, const SheetRow *row, uint32_t i) {
  return BUFFER_ITEMS(&sheet->cells, const SheetCell) + (row->start.cells - sheet->gone.cells + i);
}

/* Text that is in the queue lasts until the next feed or take. */
static inline Value sheet_value(const Sheet *sheet, const SheetCell *cell) {
  Value value = cell->value;
  if (cell->content >= CONTENT_TEXT)
    value.as.bytes =
        value.length == 0 ? "" : sheet->text.bytes + ((size_t)value.as.integer - sheet->gone.text);
  return value;
}

static inline bool sheet_cell_is_empty(const SheetCell *cell) {
  return cell->value.type == VALUE_TEXT && cell->value.length == 0;
}

/* Formulas and pasted values leave empty text in cells that look blank. Inline, it was meant. */
static inline bool sheet_cell_is_blank(const SheetCell *cell) {
  return sheet_cell_is_empty(cell) && cell->content == CONTENT_SHARED;
}

/* Removes rows from the front. */
void sheet_take(Sheet *sheet, size_t count);

void sheet_close(Sheet *sheet);

#endif
