/* The rows of a CSV file, a batch at a time. */
#include "base/utf8.h"
#include "format/csv/state.h"

/* How many of the scanned rows come before the first that is too long or is not UTF-8. */
static uint32_t count_readable(const CsvDecoder *csv, Text rest) {
  const CsvScan *scan = &csv->scan;
  size_t length = csv_row_start(scan, scan->count) - 1;
  size_t valid = scan->may_have_wide_bytes ? utf8_valid_prefix(rest.bytes, length) : length;
  if (valid == length && length <= csv->options.table.max_row)
    return scan->count;
  uint32_t row = 0;
  for (; row < scan->count && csv_row_start(scan, row + 1) - 1 <= valid; row++) {
    uint32_t bounds[] = {csv_marks(scan)[scan->ends[row].mark],
                         csv_marks(scan)[scan->ends[row + 1].mark]};
    if (csv_raw_cell(rest.bytes, bounds).length > csv->options.table.max_row)
      break;
  }
  return row;
}

static bool fits(const CsvDecoder *csv, uint32_t row) {
  uint32_t width = csv_row_width(&csv->scan, row);
  return width >= csv->columns.least_width && width <= csv->columns.width;
}

/* A row whose every cell is quoted is the work of a program that quotes. */
bool csv_may_have_merged_rows(const CsvDecoder *csv, const char *bytes, uint32_t row) {
  const CsvScan *scan = &csv->scan;
  const uint32_t *marks = csv_marks(scan) + scan->ends[row].mark;
  uint32_t width = csv_row_width(scan, row);
  if (!csv->doubts_quotes ||
      !csv_may_be_plain_rows(csv_raw_cell(bytes, (uint32_t[]){marks[0], marks[width]}),
                             csv->columns.width))
    return false;
  for (uint32_t i = 0; i < width; i++) {
    Text cell = csv_trim(&scan->dialect, csv_raw_cell(bytes, marks + i));
    if (!csv_is_quoted(&scan->dialect, cell) && !csv_is_null(&scan->dialect, cell))
      return true;
  }
  return width != csv->columns.width;
}

/* Lists the scanned rows that count, up to the first that is faulty, and returns that. */
static uint32_t list_rows(const CsvDecoder *csv, const Work *work, CsvRows *rows,
                          uint32_t *first_marks, uint32_t *widths) {
  const CsvScan *scan = &csv->scan;
  uint32_t readable = count_readable(csv, work->rest), *lines = first_marks + scan->count;
  uint32_t row = 0, count = 0, lines_before = (uint32_t)work->decoded->lines;
  char separator = scan->dialect.separator;
  for (; row < readable; row++) {
    char first = rows->bytes[csv_row_start(scan, row)];
    bool is_fit = fits(csv, row);
    if ((first == separator || (unsigned char)first <= ' ' || !is_fit) &&
        !(is_fit && csv->options.table.keeps_blank) && csv_row_is_blank(scan, rows->bytes, row))
      continue;
    bool is_last_or_long =
        row + 1 == scan->count || scan->ends[row + 1].lines > scan->ends[row].lines + 1;
    if (!is_fit ||
        (csv->doubts_quotes && is_last_or_long && csv_may_have_merged_rows(csv, rows->bytes, row)))
      break;
    if (widths != NULL)
      widths[count] = csv_row_width(scan, row);
    first_marks[count] = scan->ends[row].mark;
    lines[count++] = lines_before + scan->ends[row].lines;
  }
  rows->count = count;
  return row;
}

CsvRows *csv_take_rows(const CsvDecoder *csv, const Work *work, uint32_t *taken) {
  const CsvScan *scan = &csv->scan;
  size_t marks = scan->ends[scan->count].mark + 1, count = scan->count;
  bool has_padding = csv->columns.least_width < csv->columns.width;
  CsvRows *rows = ARENA_NEW(work->arena, CsvRows, 1);
  uint32_t *first_marks = ARENA_NEW(work->arena, uint32_t, (has_padding ? 3 : 2) * count);
  if (rows == NULL || first_marks == NULL)
    return NULL;
  uint32_t *widths = has_padding ? first_marks + 2 * count : NULL;
  *rows = (CsvRows){.bytes = work->rest.bytes,
                    .marks = arena_copy(work->arena, csv_marks(scan), marks * sizeof(uint32_t)),
                    .first_marks = first_marks,
                    .room = scan->may_have_escapes
                                ? arena_alloc(work->arena, csv_row_start(scan, scan->count))
                                : NULL,
                    .widths = widths,
                    .dialect = scan->dialect,
                    .columns = csv->columns.columns,
                    .tolerates = csv->options.table.tolerates,
                    .spellings = csv->spellings,
                    .is_copy = csv->is_copy};
  if (rows->marks == NULL || (scan->may_have_escapes && rows->room == NULL))
    return NULL;
  *taken = list_rows(csv, work, rows, first_marks, widths);
  return rows;
}

/* Of the rows taken that were blank, those with cells: an empty line is one only in a file of one
 * column. */
static int64_t count_dropped(const CsvDecoder *csv, uint32_t taken, uint32_t listed) {
  uint32_t empty_lines = 0;
  for (uint32_t row = 0; taken > listed && row < taken; row++)
    empty_lines += csv_row_width(&csv->scan, row) == 1 && csv->columns.least_width > 1;
  return taken - listed - empty_lines;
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
    decoded->dropped += count_dropped(csv, taken, rows->count);
    csv->wanted = taken < scan->count             ? 1
                  : csv->wanted < BATCH_LANES / 4 ? 4 * csv->wanted
                                                  : BATCH_LANES;
    csv_consume(csv, work, csv_row_start(scan, taken), scan->ends[taken].lines);
    if (rows->count > 0)
      return DECODE_BATCH;
  }
}
