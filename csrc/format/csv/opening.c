/* The opening of a CSV file: what comes before its rows can be read. */
#include "base/utf8.h"
#include "format/csv/layout.h"
#include "format/csv/state.h"

enum { SAMPLE_ROWS = 1000, SAMPLE_BYTES = 4 << 20 };

DecodeStatus csv_skip_lines(CsvDecoder *csv, Work *work) {
  for (; csv->skipped < csv->options.skip; csv->skipped++) {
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
    Text raw = csv_raw_cell(row.bytes, csv_marks(scan) + i);
    Text name = csv_is_quoted(raw) ? csv_unquote(raw, room + (raw.bytes - row.bytes)) : raw;
    names[i] = value_text(cell_trim(name));
  }
  return room == NULL ? NULL : names;
}

/* The first row of the table is at the front. */
static DecodeStatus make_columns(CsvDecoder *csv, Work *work) {
  const CsvOptions *options = &csv->options;
  CsvScan *scan = &csv->scan;
  csv_scan(scan, work->rest, work->last, 1);
  if (scan->count == 0 && options->names == NULL)
    return csv_report_stop(csv, work);
  Text row = {work->rest.bytes, scan->count == 0 ? 0 : csv_row_start(scan, 1) - 1};
  const Value *names = options->names;
  uint32_t width = names != NULL ? options->name_count : csv_row_width(scan, 0);
  if (width > CSV_MAX_COLUMNS)
    return csv_refuse_width(work);
  if (options->has_header) {
    if (row.length > options->max_row + 1)
      return csv_wait_for_row(csv, work);
    if (!is_text(row))
      return csv_refuse_encoding(work, row);
    names = read_names(scan, row, work->arena);
    if (names == NULL)
      return csv_fail_no_memory(work);
  }
  const CsvColumns *earlier = csv->first_file.shape != NULL ? &csv->first_file : NULL;
  if (!csv_columns_make(&csv->columns, options, scan->separator, names, width, earlier,
                        csv_arena_of_columns(csv), &work->decoded->problem))
    return csv_fail(work);
  if (options->has_header)
    csv_consume(csv, work, row.length + 1, scan->ends[1].lines);
  csv->phase = options->infers && earlier == NULL ? PHASE_INFER : PHASE_ROWS;
  return DECODE_MORE;
}

DecodeStatus csv_read_header(CsvDecoder *csv, Work *work) {
  Layout layout;
  Problem *problem = &work->decoded->problem;
  LayoutStatus status =
      csv_find_layout(&csv->options, &csv->scan, work->rest, work->last, &layout, problem);
  /* Past this, the first row is taken for the header, and the rows themselves can be judged. */
  if (status == LAYOUT_MORE &&
      (work->last || work->rest.length <= csv->options.max_row + CSV_LIVE_BYTES))
    return DECODE_MORE;
  Text row = {work->rest.bytes + layout.offset, 0};
  row.length = decoder_find_line_end(work->rest, layout.offset) - layout.offset;
  csv_consume(csv, work, layout.offset, layout.lines);
  if (status != LAYOUT_FAILED)
    return make_columns(csv, work);
  return is_text(row) ? csv_fail(work) : csv_refuse_encoding(work, row);
}

static void add_guesses(const CsvDecoder *csv, const CsvRows *rows, Guess *guesses) {
  for (uint32_t i = 0; i < csv->columns.shape->count; i++) {
    CsvColumn column = csv->columns.columns[i];
    column.type.kind = CELL_NUMBER; /* so that the text of a null is one in quotes too */
    for (uint32_t row = 0; row < rows->count && csv->columns.shape->fields[i].untyped; row++) {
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
  do {
    csv_scan(scan, sample.rest, sample.last, SAMPLE_ROWS - seen);
    scan->known = 0;
    uint32_t taken = 0;
    const CsvRows *rows = scan->count == 0 ? NULL : csv_take_rows(csv, &sample, &taken);
    if (rows == NULL)
      break;
    add_guesses(csv, rows, guesses);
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
      !csv_columns_infer(&csv->columns, guesses, csv_arena_of_columns(csv)))
    return csv_fail_no_memory(work);
  csv->phase = PHASE_ROWS;
  return DECODE_MORE;
}
