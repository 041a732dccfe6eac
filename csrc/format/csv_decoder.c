/* A file goes through the phases in order: lines to skip, the header, types to infer, then rows. */
#include "format/csv_decoder.h"

#include <stdlib.h>

#include "base/simd.h"
#include "base/utf8.h"
#include "format/csv_batch.h"
#include "format/csv_layout.h"

enum {
  SAMPLE_ROWS = 1000,
  SAMPLE_BYTES = 4 << 20,
  LIVE_BYTES = 1 << 16, /* a longer opening is looked at again only when it has doubled */
  TITLE_LINES = 20,     /* a row that is too wide within these may be the real header */
};

typedef enum Phase { PHASE_SKIP, PHASE_HEADER, PHASE_INFER, PHASE_ROWS } Phase;

typedef struct CsvDecoder {
  Decoder decoder;
  CsvOptions options;
  Phase phase;
  int64_t skipped;
  size_t tried;    /* the bytes that were too few for the phase, or 0 */
  bool after_cr;   /* the last row ended at a CR, whose LF may be still to come */
  uint32_t wanted; /* rows to scan: few after a bad one, since those past the next are wasted */
  CsvColumns columns, first_file;
  Arena arenas[2]; /* of the first file's columns, and a later one's; a clone borrows those */
  CsvScan scan;
} CsvDecoder;

/* The decoder's arguments. `rest` is what has not been consumed. */
typedef struct Work {
  Text rest;
  bool last;
  Arena *arena;
  Decoded *decoded;
} Work;

static void consume(CsvDecoder *csv, Work *work, size_t length, int64_t lines) {
  length = length < work->rest.length ? length : work->rest.length;
  if (length > 0)
    csv->after_cr = length == work->rest.length && work->rest.bytes[length - 1] == '\r';
  work->rest = text_after(work->rest, length);
  work->decoded->consumed += length;
  work->decoded->lines += lines;
}

/* The problem is with the row at the front. */
static DecodeStatus fail(Work *work) {
  work->decoded->problem.line = work->decoded->lines;
  return DECODE_FAILED;
}

static DecodeStatus fail_no_memory(Work *work) {
  problem_no_memory(&work->decoded->problem);
  return fail(work);
}

static DecodeStatus wait_for_row(const CsvDecoder *csv, Work *work) {
  if (work->rest.length <= csv->options.max_row + 1)
    return DECODE_MORE;
  return decoder_refuse_long_row(work->decoded, csv->options.max_row, work->decoded->lines);
}

static size_t find_line_end(Text text, size_t at) {
  while (at < text.length && text.bytes[at] != '\n' && text.bytes[at] != '\r')
    at++;
  return at;
}

static int64_t count_lines(Text text) {
  int64_t lines = 0;
  for (size_t at = 0; at < text.length; at++)
    lines += text.bytes[at] == '\r' ||
             (text.bytes[at] == '\n' && (at == 0 || text.bytes[at - 1] != '\r'));
  return lines;
}

/* Consumes up to `end`, and the line end that is there. */
static void consume_to_line_end(CsvDecoder *csv, Work *work, size_t end) {
  Text rest = work->rest;
  end += end + 1 < rest.length && rest.bytes[end] == '\r' && rest.bytes[end + 1] == '\n';
  end += end < rest.length;
  consume(csv, work, end, count_lines((Text){rest.bytes, end}));
}

/* Faults of the first row */

static DecodeStatus refuse_encoding(Work *work, Text row) {
  size_t valid = utf8_valid_prefix(row.bytes, row.length);
  problem_set(&work->decoded->problem, PROBLEM_USAGE,
              "the byte 0x%02X is not %s; set encoding, such as \"CP1252\" or \"UTF-16\"",
              valid < row.length ? (unsigned char)row.bytes[valid] : 0,
              valid < row.length ? "UTF-8" : "text");
  return fail(work);
}

/* Consumes the row, which ends at `end`, as a bad one. */
static DecodeStatus reject(CsvDecoder *csv, Work *work, size_t end) {
  Problem *problem = &work->decoded->problem;
  Text raw = {work->rest.bytes, end - (end > 0 && work->rest.bytes[end - 1] == '\r')};
  if (raw.length > csv->options.max_row)
    return decoder_refuse_long_row(work->decoded, csv->options.max_row, work->decoded->lines);
  if (utf8_valid_prefix(raw.bytes, raw.length) < raw.length)
    return refuse_encoding(work, raw);
  if (problem->code != PROBLEM_DATA || csv->phase != PHASE_ROWS)
    return fail(work);
  problem->raw = raw;
  problem->line = work->decoded->lines;
  consume_to_line_end(csv, work, raw.length);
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
  size_t quote = (uint32_t)(csv_marks(scan)[scan->faulty_mark] + 1);
  size_t end = find_line_end(work->rest, quote), quotes = 0;
  if (end == work->rest.length && !work->last)
    return wait_for_row(csv, work);
  for (size_t at = quote; at < end; at++)
    quotes += work->rest.bytes[at] == '"';
  problem_set(problem, PROBLEM_DATA,
              quotes == 1 || scan->stop == CSV_UNCLOSED
                  ? "the quote is never closed"
                  : "text follows the closing quote; inside quotes, a quote is written twice");
  blame_position(csv, scan->faulty_mark, problem);
  return reject(csv, work, end);
}

static DecodeStatus refuse_width(Work *work) {
  problem_set(&work->decoded->problem, PROBLEM_LIMIT, "the row has more than %d columns",
              CSV_MAX_COLUMNS);
  return fail(work);
}

/* For a scan that found no row. */
static DecodeStatus report_stop(CsvDecoder *csv, Work *work) {
  switch (csv->scan.stop) {
  case CSV_UNCLOSED:
  case CSV_STRAY_TEXT:
    return reject_quoting(csv, work);
  case CSV_TOO_WIDE:
    return refuse_width(work);
  case CSV_NO_MEMORY:
    return fail_no_memory(work);
  default:
    return wait_for_row(csv, work);
  }
}

static DecodeStatus reject_first_row(CsvDecoder *csv, Work *work) {
  uint32_t found = csv_row_width(&csv->scan, 0), width = csv->columns.shape->count;
  Decoded *decoded = work->decoded;
  bool may_be_header = csv->options.has_header && found > width &&
                       decoded->first_line + decoded->lines <= TITLE_LINES + csv->options.skip;
  if (found > CSV_MAX_COLUMNS)
    return refuse_width(work);
  if (found != width)
    problem_set(&decoded->problem, PROBLEM_DATA, "%u fields expected, %u found%s", width, found,
                may_be_header ? "; if a title stands above the header, set skip" : "");
  return reject(csv, work, csv_row_start(&csv->scan, 1) - 1);
}

/* Rows */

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

/* The scanned rows as far as they are sound, and in `*taken` how many those were. */
static CsvRows *take_rows(const CsvDecoder *csv, const Work *work, uint32_t *taken) {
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

static DecodeStatus decode_rows(CsvDecoder *csv, Work *work) {
  CsvScan *scan = &csv->scan;
  Decoded *decoded = work->decoded;
  for (;;) {
    csv_scan(scan, work->rest, work->last, csv->wanted);
    if (scan->count == 0)
      return report_stop(csv, work);
    uint32_t taken = 0;
    CsvRows *rows = take_rows(csv, work, &taken);
    uint32_t listed = rows == NULL ? 0 : rows->count;
    if (rows == NULL ||
        !csv_batch_make(rows, csv->columns.shape, work->arena, &decoded->batch, &decoded->problem))
      return fail_no_memory(work);
    if (rows->count < listed)
      taken = find_row(scan, rows->first_marks[rows->count]);
    if (taken == 0)
      return reject_first_row(csv, work);
    decoded->batch.origin.lines = rows->first_marks + scan->count;
    csv->wanted = taken < scan->count             ? 1
                  : csv->wanted < BATCH_LANES / 4 ? 4 * csv->wanted
                                                  : BATCH_LANES;
    consume(csv, work, csv_row_start(scan, taken), scan->ends[taken].lines);
    if (rows->count > 0)
      return DECODE_BATCH;
  }
}

/* The opening of a file. A phase that is done moves on to the next, and returns DECODE_MORE. */

static Arena *arena_of_columns(CsvDecoder *csv) {
  return &csv->arenas[csv->first_file.shape != NULL];
}

static DecodeStatus skip_lines(CsvDecoder *csv, Work *work) {
  for (; csv->skipped < csv->options.skip; csv->skipped++) {
    size_t end = find_line_end(work->rest, 0);
    bool has_ended = end < work->rest.length;
    consume_to_line_end(csv, work, end);
    if (!has_ended)
      return DECODE_MORE;
  }
  csv->phase = PHASE_HEADER;
  return DECODE_MORE;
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
    return report_stop(csv, work);
  Text row = {work->rest.bytes, scan->count == 0 ? 0 : csv_row_start(scan, 1) - 1};
  const Value *names = options->names;
  uint32_t width = names != NULL ? options->name_count : csv_row_width(scan, 0);
  if (width > CSV_MAX_COLUMNS)
    return refuse_width(work);
  if (options->has_header) {
    if (row.length > options->max_row + 1)
      return wait_for_row(csv, work);
    if (utf8_valid_prefix(row.bytes, row.length) < row.length || memchr(row.bytes, 0, row.length))
      return refuse_encoding(work, row);
    names = read_names(scan, row, work->arena);
    if (names == NULL)
      return fail_no_memory(work);
  }
  const CsvColumns *earlier = csv->first_file.shape != NULL ? &csv->first_file : NULL;
  if (!csv_columns_make(&csv->columns, options, scan->separator, names, width, earlier,
                        arena_of_columns(csv), &work->decoded->problem))
    return fail(work);
  if (options->has_header)
    consume(csv, work, row.length + 1, scan->ends[1].lines);
  csv->phase = options->infers && earlier == NULL ? PHASE_INFER : PHASE_ROWS;
  return DECODE_MORE;
}

static DecodeStatus read_header(CsvDecoder *csv, Work *work) {
  Layout layout;
  Problem *problem = &work->decoded->problem;
  LayoutStatus status =
      csv_find_layout(&csv->options, &csv->scan, work->rest, work->last, &layout, problem);
  /* Past this, the first row is taken for the header, and the rows themselves can be judged. */
  if (status == LAYOUT_MORE &&
      (work->last || work->rest.length <= csv->options.max_row + LIVE_BYTES))
    return DECODE_MORE;
  Text row = {work->rest.bytes + layout.offset, 0};
  row.length = find_line_end(work->rest, layout.offset) - layout.offset;
  consume(csv, work, layout.offset, layout.lines);
  if (status != LAYOUT_FAILED)
    return make_columns(csv, work);
  bool is_text =
      utf8_valid_prefix(row.bytes, row.length) == row.length && !memchr(row.bytes, 0, row.length);
  return is_text ? fail(work) : refuse_encoding(work, row);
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

/* Looks at the first rows without consuming them, passing over ragged ones. */
static DecodeStatus infer_types(CsvDecoder *csv, Work *work) {
  CsvScan *scan = &csv->scan;
  size_t size = csv->columns.shape->count * sizeof(Guess);
  Guess *guesses = arena_alloc(work->arena, size);
  if (guesses == NULL)
    return fail_no_memory(work);
  memset(guesses, 0, size);
  Work sample = *work;
  sample.last = work->last && work->rest.length <= SAMPLE_BYTES;
  sample.rest.length = work->rest.length < SAMPLE_BYTES ? work->rest.length : SAMPLE_BYTES;
  uint32_t seen = 0;
  do {
    csv_scan(scan, sample.rest, sample.last, SAMPLE_ROWS - seen);
    scan->known = 0;
    uint32_t taken = 0;
    const CsvRows *rows = scan->count == 0 ? NULL : take_rows(csv, &sample, &taken);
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
      !csv_columns_infer(&csv->columns, guesses, arena_of_columns(csv)))
    return fail_no_memory(work);
  csv->phase = PHASE_ROWS;
  return DECODE_MORE;
}

/* Whether enough has arrived since the opening was last looked at to look again. */
static bool is_worth_trying(CsvDecoder *csv, const Work *work) {
  size_t length = work->rest.length;
  if (work->last || csv->tried == 0 || length >= 2 * csv->tried)
    return true;
  return length <= LIVE_BYTES && find_line_end(work->rest, csv->tried - 1) < length;
}

static DecodeStatus decode(Decoder *decoder, Text input, bool last, Arena *arena,
                           Decoded *decoded) {
  static DecodeStatus (*const phases[])(CsvDecoder *, Work *) = {skip_lines, read_header,
                                                                 infer_types, decode_rows};
  CsvDecoder *csv = (CsvDecoder *)decoder;
  Work work = {input, last, arena, decoded};
  if (csv->after_cr && input.length > 0) {
    csv->after_cr = false;
    consume(csv, &work, input.bytes[0] == '\n', 0);
  }
  while (is_worth_trying(csv, &work)) {
    Phase phase = csv->phase;
    DecodeStatus status = phases[phase](csv, &work);
    csv->tried = csv->phase == phase && phase != PHASE_ROWS ? work.rest.length : 0;
    if (status != DECODE_MORE || csv->phase == phase)
      return status;
  }
  return DECODE_MORE;
}

static Decoder *clone_decoder(const Decoder *decoder) {
  const CsvDecoder *csv = (const CsvDecoder *)decoder;
  CsvDecoder *clone = csv->phase == PHASE_ROWS ? calloc(1, sizeof *clone) : NULL;
  if (clone == NULL)
    return NULL;
  clone->decoder = csv->decoder;
  clone->options = csv->options;
  clone->phase = PHASE_ROWS;
  clone->wanted = BATCH_LANES;
  clone->columns = csv->columns;
  clone->scan.separator = csv->scan.separator;
  clone->scan.uses_avx2 = csv->scan.uses_avx2;
  return &clone->decoder;
}

static void restart(Decoder *decoder) {
  CsvDecoder *csv = (CsvDecoder *)decoder;
  if (csv->first_file.shape == NULL && csv->phase == PHASE_ROWS)
    csv->first_file = csv->columns;
  arena_reset(arena_of_columns(csv));
  csv->phase = PHASE_SKIP;
  csv->skipped = 0;
  csv->tried = csv->scan.known = 0;
  csv->after_cr = false;
}

static void free_decoder(Decoder *decoder) {
  CsvDecoder *csv = (CsvDecoder *)decoder;
  arena_free(&csv->arenas[0]);
  arena_free(&csv->arenas[1]);
  csv_scan_free(&csv->scan);
  free(csv);
}

Decoder *csv_decoder_new(const CsvOptions *options) {
  static const DecoderClass class = {decode, clone_decoder, restart, free_decoder};
  CsvDecoder *csv = calloc(1, sizeof *csv);
  if (csv == NULL)
    return NULL;
  csv->decoder.class = &class;
  csv->options = *options;
  csv->wanted = BATCH_LANES;
  csv->scan.uses_avx2 = simd_use_avx2();
  return &csv->decoder;
}
