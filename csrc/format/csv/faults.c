/* Rows of CSV that cannot be read: the cause, and whether reading can go on. */
#include "base/utf8.h"
#include "format/csv/state.h"

enum { TITLE_LINES = 20 }; /* a row that is too wide within these may be the real header */

DecodeStatus csv_wait_for_row(const CsvDecoder *csv, Work *work) {
  if (work->rest.length <= csv->options.table.max_row + 1)
    return DECODE_MORE;
  return decoder_refuse_long_row(work->decoded, csv->options.table.max_row, work->decoded->lines);
}

DecodeStatus csv_refuse_encoding(Work *work, Text row) {
  size_t valid = utf8_valid_prefix(row.bytes, row.length);
  problem_set(&work->decoded->problem, PROBLEM_USAGE,
              "the byte 0x%02X is not %s; set encoding, such as \"CP1252\" or \"UTF-16\"",
              valid < row.length ? (unsigned char)row.bytes[valid] : 0,
              valid < row.length ? "UTF-8" : "text");
  return csv_fail(work);
}

/* Consumes the row, which ends at `end`, as a bad one. */
static DecodeStatus reject(CsvDecoder *csv, Work *work, size_t end) {
  Problem *problem = &work->decoded->problem;
  Text raw = {work->rest.bytes, end - (end > 0 && work->rest.bytes[end - 1] == '\r')};
  if (raw.length > csv->options.table.max_row)
    return decoder_refuse_long_row(work->decoded, csv->options.table.max_row, work->decoded->lines);
  if (utf8_valid_prefix(raw.bytes, raw.length) < raw.length)
    return csv_refuse_encoding(work, raw);
  if (problem->code != PROBLEM_DATA || csv->phase != PHASE_ROWS)
    return csv_fail(work);
  problem->raw = raw;
  problem->line = work->decoded->lines;
  csv_consume_to_line_end(csv, work, raw.length);
  csv->wanted = 1;
  return DECODE_BAD_ROW;
}

static void blame_position(const CsvDecoder *csv, uint32_t position, Problem *problem) {
  problem->position = (int64_t)position + 1;
  for (uint32_t i = 0; csv->phase == PHASE_ROWS && i < csv->columns.shape->count; i++) {
    if (csv->columns.columns[i].position == position)
      shape_blame_column(csv->columns.shape->fields[i].key, problem);
  }
}

/* The row is taken to end with the line on which the quote opened, so that later ones are kept. */
static DecodeStatus reject_quoting(CsvDecoder *csv, Work *work) {
  const CsvScan *scan = &csv->scan;
  Problem *problem = &work->decoded->problem;
  size_t quote = csv_faulty_cell(scan);
  size_t end = decoder_find_line_end(work->rest, quote), quotes = 0;
  if (end == work->rest.length && !work->last)
    return csv_wait_for_row(csv, work);
  for (size_t at = quote; at < end; at++)
    quotes += work->rest.bytes[at] == scan->dialect.quote;
  bool has_backslash =
      scan->dialect.escape == 0 && memchr(work->rest.bytes + quote, '\\', end - quote) != NULL;
  problem_set(problem, PROBLEM_DATA, "%s%s",
              quotes == 1 || scan->stop == CSV_UNCLOSED
                  ? "the quote is never closed"
                  : "text follows the closing quote; inside quotes, a quote is written twice",
              csv->doubts_quotes ? "; if quotes are plain text in this file, set quote = false"
              : has_backslash    ? "; if a backslash stands before a quote, set escape"
                                 : "");
  blame_position(csv, scan->faulty_mark, problem);
  return reject(csv, work, end);
}

DecodeStatus csv_refuse_width(Work *work) {
  problem_set(&work->decoded->problem, PROBLEM_LIMIT, "the row has more than %d columns",
              CSV_MAX_COLUMNS);
  return csv_fail(work);
}

DecodeStatus csv_report_stop(CsvDecoder *csv, Work *work) {
  switch (csv->scan.stop) {
  case CSV_UNCLOSED:
  case CSV_STRAY_TEXT:
    return reject_quoting(csv, work);
  case CSV_TOO_WIDE:
    return csv_refuse_width(work);
  case CSV_NO_MEMORY:
    return csv_fail_no_memory(work);
  default:
    return csv_wait_for_row(csv, work);
  }
}

DecodeStatus csv_reject_first_row(CsvDecoder *csv, Work *work) {
  uint32_t found = csv_row_width(&csv->scan, 0), least = csv->columns.least_width;
  uint32_t width = found < least ? least : found > csv->columns.width ? csv->columns.width : found;
  Decoded *decoded = work->decoded;
  bool may_be_header =
      csv->options.table.has_header && found > width &&
      decoded->first_line + decoded->lines <= TITLE_LINES + csv->options.table.skip;
  if (found > CSV_MAX_COLUMNS)
    return csv_refuse_width(work);
  if (csv_may_have_merged_rows(csv, work->rest.bytes, 0))
    problem_set(&decoded->problem, PROBLEM_USAGE,
                "a quote takes in lines that are whole rows; set quote = false if quotes are plain "
                "text in this file, or quote = '\"' if that is one cell");
  else if (found != width)
    problem_set(&decoded->problem, PROBLEM_DATA, "%u fields expected, %u found%s", width, found,
                may_be_header ? "; if a title stands above the header, set skip" : "");
  return reject(csv, work, csv_row_start(&csv->scan, 1) - 1);
}
