/* The rows of a CSV file, a batch at a time. */
#include "base/utf8.h"
#include "format/csv/state.h"

/* How many of the scanned rows come before the first that is too long or is not UTF-8. */
static uint32_t count_readable(const CsvDecoder *csv, Text rest) {
  const CsvScan *scan = &csv->scan;
  size_t length = csv_row_start(scan, scan->count) - 1;
  size_t valid = scan->may_have_wide_bytes ? utf8_valid_prefix(rest.bytes, length) : length;
  if (valid == length && length <= csv->options.max_row)
    return scan->count;
  uint32_t row = 0;
  for (; row < scan->count && csv_row_start(scan, row + 1) - 1 <= valid; row++) {
    uint32_t bounds[] = {csv_marks(scan)[scan->ends[row].mark],
                         csv_marks(scan)[scan->ends[row + 1].mark]};
    if (csv_raw_cell(rest.bytes, bounds).length > csv->options.max_row)
      break;
  }
  return row;
}

/* Lists the scanned rows that are not blank, up to the first that is faulty, and returns that. */
static uint32_t list_rows(const CsvDecoder *csv, const Work *work, CsvRows *rows,
                          uint32_t *first_marks, uint32_t *lines) {
  const CsvScan *scan = &csv->scan;
  uint32_t readable = count_readable(csv, work->rest), width = csv->columns.shape->count;
  uint32_t row = 0, count = 0, lines_before = (uint32_t)work->decoded->lines;
  for (; row < readable; row++) {
    char first = rows->bytes[csv_row_start(scan, row)];
    if ((first == scan->separator || (unsigned char)first <= ' ' ||
         csv_row_width(scan, row) != width) &&
        csv_row_is_blank(scan, rows->bytes, row))
      continue;
    if (csv_row_width(scan, row) != width)
      break;
    first_marks[count] = scan->ends[row].mark;
    lines[count++] = lines_before + scan->ends[row].lines;
  }
  rows->count = count;
  return row;
}

CsvRows *csv_take_rows(const CsvDecoder *csv, const Work *work, uint32_t *taken) {
  const CsvScan *scan = &csv->scan;
  size_t marks = scan->ends[scan->count].mark + 1;
  CsvRows *rows = ARENA_NEW(work->arena, CsvRows, 1);
  uint32_t *first_marks = ARENA_NEW(work->arena, uint32_t, 2 * (size_t)scan->count);
  if (rows == NULL || first_marks == NULL)
    return NULL;
  *rows = (CsvRows){.bytes = work->rest.bytes,
                    .marks = arena_copy(work->arena, csv_marks(scan), marks * sizeof(uint32_t)),
                    .first_marks = first_marks,
                    .room = scan->may_have_escapes
                                ? arena_alloc(work->arena, csv_row_start(scan, scan->count))
                                : NULL,
                    .null = csv->options.null,
                    .columns = csv->columns.columns};
  if (rows->marks == NULL || (scan->may_have_escapes && rows->room == NULL))
    return NULL;
  *taken = list_rows(csv, work, rows, first_marks, first_marks + scan->count);
  return rows;
}

static uint32_t find_row(const CsvScan *scan, uint32_t first_mark) {
  uint32_t row = 0;
  while (scan->ends[row].mark != first_mark)
    row++;
  return row;
}

DecodeStatus csv_decode_rows(CsvDecoder *csv, Work *work) {
  CsvScan *scan = &csv->scan;
  Decoded *decoded = work->decoded;
  for (;;) {
    csv_scan(scan, work->rest, work->last, csv->wanted);
    if (scan->count == 0)
      return csv_report_stop(csv, work);
    uint32_t taken = 0;
    CsvRows *rows = csv_take_rows(csv, work, &taken);
    uint32_t listed = rows == NULL ? 0 : rows->count;
    if (rows == NULL ||
        !csv_batch_make(rows, csv->columns.shape, work->arena, &decoded->batch, &decoded->problem))
      return csv_fail_no_memory(work);
    if (rows->count < listed)
      taken = find_row(scan, rows->first_marks[rows->count]);
    if (taken == 0)
      return csv_reject_first_row(csv, work);
    decoded->batch.origin.lines = rows->first_marks + scan->count;
    csv->wanted = taken < scan->count             ? 1
                  : csv->wanted < BATCH_LANES / 4 ? 4 * csv->wanted
                                                  : BATCH_LANES;
    csv_consume(csv, work, csv_row_start(scan, taken), scan->ends[taken].lines);
    if (rows->count > 0)
      return DECODE_BATCH;
  }
}
