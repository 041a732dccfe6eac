#include "format/csv/footer.h"

#include "format/decoder.h"

static void add_row(CsvFooter *footer, size_t start, size_t most) {
  buffer_append(&footer->starts, &start, sizeof start);
  footer->first += csv_footer_rows(footer) > most;
  size_t passed = footer->first * sizeof start;
  if (2 * passed > footer->starts.length) {
    footer->starts.length -= passed;
    memmove(footer->starts.bytes, footer->starts.bytes + passed, footer->starts.length);
    footer->first = 0;
  }
}

/* Notes the rows at the front of the text, and returns their length; 0 if none is whole. */
static size_t scan_rows(CsvFooter *footer, const CsvOptions *options, Text text, bool last) {
  CsvScan *scan = &footer->scan;
  csv_scan(scan, text, last, BATCH_LANES);
  for (uint32_t row = 0; row < scan->count; row++) {
    if (!csv_row_is_blank(scan, text.bytes, row) ||
        (options->table.keeps_blank && csv_row_width(scan, row) > 1))
      add_row(footer, footer->scanned + csv_row_start(scan, row), (size_t)options->table.skip_last);
  }
  size_t length = scan->count > 0 ? csv_row_start(scan, scan->count) : 0;
  if (scan->count == 0 && (scan->stop == CSV_UNCLOSED || scan->stop == CSV_STRAY_TEXT)) {
    size_t end = decoder_find_line_end(text, csv_faulty_cell(scan));
    if (end == text.length && !last)
      return 0;
    add_row(footer, footer->scanned, (size_t)options->table.skip_last);
    length = end + 1;
  }
  return length < text.length ? length : text.length;
}

bool csv_footer_cut(CsvFooter *footer, const CsvOptions *options, size_t offset, bool last,
                    Text *rest) {
  footer->scanned = footer->scanned > offset ? footer->scanned : offset;
  Text unscanned = text_after(*rest, footer->scanned - offset);
  for (size_t length = 1; length > 0 && unscanned.length > 0; footer->scanned += length) {
    length = scan_rows(footer, options, unscanned, last);
    unscanned = text_after(unscanned, length);
  }
  if (footer->starts.failed || footer->scan.stop == CSV_NO_MEMORY)
    return false;
  /* A row past a limit is left for the decoder to refuse. */
  if (footer->scan.stop == CSV_TOO_WIDE || unscanned.length > options->table.max_row + 1)
    return true;
  size_t end = csv_footer_rows(footer) > 0 ? BUFFER_ITEMS(&footer->starts, size_t)[footer->first]
                                           : footer->scanned;
  rest->length = end > offset ? end - offset : 0;
  return true;
}

void csv_footer_free(CsvFooter *footer) {
  csv_scan_free(&footer->scan);
  buffer_free(&footer->starts);
  memset(footer, 0, sizeof *footer);
}
