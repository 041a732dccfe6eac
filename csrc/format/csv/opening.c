/* The opening of a CSV file: what comes before its rows can be read. */
#include "base/utf8.h"
#include "format/csv/layout.h"
#include "format/csv/state.h"

enum { SAMPLE_ROWS = 1000, SAMPLE_BYTES = 4 << 20 };

DecodeStatus csv_skip_lines(CsvDecoder *csv, Work *work) {
  for (; csv->skipped < csv->options.table.skip; csv->skipped++) {
    size_t end = decoder_find_line_end(work->rest, 0);
    bool has_ended = end < work->rest.length;
    csv_consume_to_line_end(csv, work, end);
    if (!has_ended)
      return DECODE_MORE;
  }
  csv->phase = PHASE_HEADER;
  return DECODE_MORE;
}

static bool is_text(Text row) {
  return utf8_valid_prefix(row.bytes, row.length) == row.length &&
         !memchr(row.bytes, 0, row.length);
}

static const Value *read_names(const CsvScan *scan, Text row, Arena *arena) {
  uint32_t width = csv_row_width(scan, 0);
  Value *names = ARENA_NEW(arena, Value, width);
  char *room = arena_alloc(arena, row.length);
  for (uint32_t i = 0; names != NULL && room != NULL && i < width; i++) {
    Text cell = csv_trim(&scan->dialect, csv_raw_cell(row.bytes, csv_marks(scan) + i));
    names[i] =
        value_text(cell_trim(csv_unquote(&scan->dialect, cell, room + (cell.bytes - row.bytes))));
  }
  return room == NULL ? NULL : names;
}

static bool make_columns(CsvDecoder *csv, CsvHeader header, Problem *problem) {
  Value all = csv->options.table.all_names;
  CsvHeader common =
      all.length > 0 ? (CsvHeader){all.as.items, all.length, 0, header.separator} : header;
  if (csv->common.shape == NULL &&
      !csv_columns_make(&csv->common, &csv->options, common, NULL, &csv->common_arena, problem))
    return false;
  if (!csv_columns_make(&csv->columns, &csv->options, header, &csv->common, &csv->file_arena,
                        problem))
    return false;
  csv->spellings = arena_alloc(&csv->file_arena, csv->columns.shape->count);
  if (csv->spellings == NULL)
    return problem_no_memory(problem);
  memset(csv->spellings, 0, csv->columns.shape->count);
  return true;
}

static DecodeStatus announce(const CsvDecoder *csv, Work *work, Text title) {
  const CsvColumns *made = &csv->columns;
  Heading *heading = ARENA_NEW(work->arena, Heading, 1);
  Value *names = ARENA_NEW(work->arena, Value, made->shape->count);
  bool *is_own = ARENA_NEW(work->arena, bool, made->shape->count);
  if (heading == NULL || names == NULL || is_own == NULL)
    return csv_fail_no_memory(work);
  *heading = (Heading){.names = names, .is_own = is_own, .title = title};
  for (uint32_t i = 0; i < made->shape->count && made->shape->kind == SHAPE_ROW; i++) {
    names[heading->count] = made->shape->fields[i].key;
    is_own[heading->count] = made->columns[i].position != CSV_NOWHERE;
    heading->count += !made->columns[i].is_padding;
  }
  work->decoded->heading = heading;
  return DECODE_HEADER;
}

static void start_rows(CsvDecoder *csv) {
  const CsvDialect *dialect = &csv->scan.dialect;
  csv->doubts_quotes = csv->options.doubts_quotes && dialect->separator == '\t';
  csv->offset = 0;
  if (csv->footer != NULL) {
    csv->footer->scan.dialect = *dialect;
    csv->footer->scan.uses_simd = csv->scan.uses_simd;
  }
  csv->phase = PHASE_ROWS;
  for (uint32_t i = 0; csv->options.infers && i < csv->columns.shape->count; i++)
    csv->phase = csv_is_to_be_inferred(&csv->columns, i) ? PHASE_INFER : csv->phase;
}

/* The first row of the table is at the front. */
static DecodeStatus read_first_row(CsvDecoder *csv, Work *work, const Layout *layout) {
  const CsvOptions *options = &csv->options;
  CsvScan *scan = &csv->scan;
  csv_scan(scan, work->rest, work->last, 1);
  scan->known = 0;
  if (scan->count == 0 && options->table.names.length == 0)
    return csv_report_stop(csv, work);
  Text row = {work->rest.bytes, scan->count == 0 ? 0 : csv_row_start(scan, 1) - 1};
  CsvHeader header = {options->table.names.as.items, options->table.names.length, layout->padding,
                      scan->dialect.separator};
  header.width = header.width > 0 ? header.width : csv_row_width(scan, 0);
  if (header.width > CSV_MAX_COLUMNS)
    return csv_refuse_width(work);
  if (options->table.has_header) {
    if (row.length > options->table.max_row + 1)
      return csv_wait_for_row(csv, work);
    if (!is_text(row))
      return csv_refuse_encoding(work, row);
    header.names = read_names(scan, row, work->arena);
    if (header.names == NULL)
      return csv_fail_no_memory(work);
  }
  if (!make_columns(csv, header, &work->decoded->problem))
    return csv_fail(work);
  if (options->table.has_header)
    csv_consume(csv, work, row.length + 1, scan->ends[1].lines);
  start_rows(csv);
  return announce(csv, work, layout->title);
}

DecodeStatus csv_read_header(CsvDecoder *csv, Work *work) {
  Layout layout;
  Problem *problem = &work->decoded->problem;
  LayoutStatus status =
      csv_find_layout(&csv->options, &csv->scan, work->rest, work->last, &layout, problem);
  /* Past this, the first row is taken for the header, and the rows themselves can be judged. */
  if (status == LAYOUT_MORE &&
      (work->last || work->rest.length <= csv->options.table.max_row + CSV_LIVE_BYTES))
    return DECODE_MORE;
  Text row = {work->rest.bytes + layout.offset, 0};
  row.length = decoder_find_line_end(work->rest, layout.offset) - layout.offset;
  csv_consume(csv, work, layout.offset, layout.lines);
  work->decoded->dropped += layout.blank_rows;
  if (status != LAYOUT_FAILED)
    return read_first_row(csv, work, &layout);
  return is_text(row) ? csv_fail(work) : csv_refuse_encoding(work, row);
}

static void add_guesses(const CsvDecoder *csv, const CsvRows *rows, Guess *guesses) {
  for (uint32_t i = 0; i < csv->columns.shape->count; i++) {
    CsvColumn column = csv->columns.columns[i];
    column.type.kind = CELL_NUMBER; /* so that the text of a null is one in quotes too */
    for (uint32_t row = 0; row < rows->count && csv_is_to_be_inferred(&csv->columns, i); row++) {
      Text text;
      if (csv_cell_text(rows, row, &column, &text))
        csv_guess_add(&guesses[i], &column, text);
    }
  }
}

DecodeStatus csv_infer_types(CsvDecoder *csv, Work *work) {
  CsvScan *scan = &csv->scan;
  size_t size = csv->columns.shape->count * sizeof(Guess);
  Guess *guesses = arena_alloc(work->arena, size);
  if (guesses == NULL)
    return csv_fail_no_memory(work);
  memset(guesses, 0, size);
  Work sample = *work;
  sample.last = work->last && work->rest.length <= SAMPLE_BYTES;
  sample.rest.length = work->rest.length < SAMPLE_BYTES ? work->rest.length : SAMPLE_BYTES;
  uint32_t seen = 0;
  bool has_rows = false;
  do {
    csv_scan(scan, sample.rest, sample.last, SAMPLE_ROWS - seen);
    scan->known = 0;
    uint32_t taken = 0;
    const CsvRows *rows = scan->count == 0 ? NULL : csv_take_rows(csv, &sample, &taken);
    if (rows == NULL)
      break;
    add_guesses(csv, rows, guesses);
    has_rows |= rows->count > 0;
    taken += taken < scan->count;
    seen += taken;
    size_t length = csv_row_start(scan, taken);
    length = length < sample.rest.length ? length : sample.rest.length;
    sample.rest = text_after(sample.rest, length);
  } while (seen < SAMPLE_ROWS);
  if (seen < SAMPLE_ROWS && scan->stop == CSV_UNFINISHED && !work->last &&
      work->rest.length <= SAMPLE_BYTES)
    return DECODE_MORE;
  if (scan->stop == CSV_NO_MEMORY || (seen < SAMPLE_ROWS && scan->count > 0) ||
      (has_rows && !csv_columns_infer(&csv->columns, guesses, &csv->common, &csv->file_arena)))
    return csv_fail_no_memory(work);
  csv->phase = PHASE_ROWS;
  return DECODE_MORE;
}
