/*
 * Finds where the cells and rows of CSV end, 64 bytes at a time. A quote opens only at a cell's
 * start, and elsewhere it is text. A row ends at an LF, or at a CR that no LF follows.
 */
#ifndef WEIR_FORMAT_CSV_SCAN_H
#define WEIR_FORMAT_CSV_SCAN_H

#include "base/buffer.h"
#include "batch/batch.h"
#include "format/csv/dialect.h"

enum { CSV_MAX_COLUMNS = 1 << 16, CSV_BLOCK = 64 };

/* What follows the rows that were found. */
typedef enum CsvStop {
  CSV_ENOUGH,     /* perhaps more rows */
  CSV_UNFINISHED, /* nothing, or a row that needs more bytes */
  CSV_UNCLOSED,   /* a row with a quote that never closes */
  CSV_STRAY_TEXT, /* a row with text after a closing quote */
  CSV_TOO_WIDE,
  CSV_NO_MEMORY,
} CsvStop;

/* What one block tells the next. Each is 0 or 1. */
typedef struct CsvCarry {
  uint64_t in_quotes, in_cell, after_quotes;
  uint64_t after_escape, after_closed_spaces;
} CsvCarry;

typedef struct CsvRowEnd {
  uint32_t mark;  /* the number of the row's last mark */
  uint32_t lines; /* line ends so far, this row's included */
} CsvRowEnd;

/* Zero it, then set `dialect` and `uses_simd`. */
typedef struct CsvScan {
  CsvDialect dialect;
  bool uses_simd;
  /* the result */
  Buffer marks; /* uint32_t: -1, then the offset of the byte after each cell */
  CsvRowEnd ends[1 + BATCH_LANES + CSV_BLOCK]; /* row i lies between ends[i] and ends[i + 1] */
  uint32_t count;
  CsvStop stop;
  uint32_t faulty_mark; /* for a fault of quoting, the mark before the cell */
  bool may_have_escapes, may_have_wide_bytes;
  /* how far an unfinished first row is known to go on, so that it is not read again and again */
  size_t known;
  CsvCarry known_carry;
} CsvScan;

/*
 * Finds up to `wanted` rows, at most BATCH_LANES, at the front of padded input. If that gives no
 * row and CSV_UNFINISHED, the next input must begin with this one, or else `known` be set to 0.
 */
void csv_scan(CsvScan *scan, Text input, bool last, uint32_t wanted);

static inline const uint32_t *csv_marks(const CsvScan *scan) {
  return BUFFER_ITEMS(&scan->marks, const uint32_t);
}

/* Where a row starts, for `row` up to `count`; past the input after a last row with no line end. */
static inline size_t csv_row_start(const CsvScan *scan, uint32_t row) {
  return (uint32_t)(csv_marks(scan)[scan->ends[row].mark] + 1);
}

static inline uint32_t csv_row_width(const CsvScan *scan, uint32_t row) {
  return scan->ends[row + 1].mark - scan->ends[row].mark;
}

/* The cell after a mark as it is written, quotes and all. */
static inline Text csv_raw_cell(const char *bytes, const uint32_t *mark) {
  uint32_t start = mark[0] + 1, end = mark[1];
  return (Text){bytes + start, end - start - (end > start && bytes[end - 1] == '\r')};
}

/* For a fault of quoting: where the cell starts. */
static inline size_t csv_faulty_cell(const CsvScan *scan) {
  return (uint32_t)(csv_marks(scan)[scan->faulty_mark] + 1);
}

/* Whether a row holds nothing but separators and spaces. */
bool csv_row_is_blank(const CsvScan *scan, const char *bytes, uint32_t row);

static inline void csv_scan_free(CsvScan *scan) {
  buffer_free(&scan->marks);
}

#endif
