#include "format/csv/decoder.h"

#include "base/memory.h"
#include "base/simd.h"
#include "format/csv/state.h"

void csv_consume(CsvDecoder *csv, Work *work, size_t length, int64_t lines) {
  length = length < work->rest.length ? length : work->rest.length;
  if (length > 0)
    csv->after_cr = length == work->rest.length && work->rest.bytes[length - 1] == '\r';
  work->rest = text_after(work->rest, length);
  csv->offset += length;
  work->decoded->consumed += length;
  work->decoded->lines += lines;
}

static int64_t count_lines(Text text) {
  int64_t lines = 0;
  for (size_t at = 0; at < text.length; at++)
    lines += text.bytes[at] == '\r' ||
             (text.bytes[at] == '\n' && (at == 0 || text.bytes[at - 1] != '\r'));
  return lines;
}

void csv_consume_to_line_end(CsvDecoder *csv, Work *work, size_t end) {
  Text rest = work->rest;
  end += end + 1 < rest.length && rest.bytes[end] == '\r' && rest.bytes[end + 1] == '\n';
  end += end < rest.length;
  csv_consume(csv, work, end, count_lines((Text){rest.bytes, end}));
}

/* Whether enough has arrived since the opening was last looked at to look again. */
static bool is_worth_trying(CsvDecoder *csv, const Work *work) {
  size_t length = work->rest.length;
  if (work->last || csv->tried == 0 || length >= 2 * csv->tried)
    return true;
  return length <= CSV_LIVE_BYTES && decoder_find_line_end(work->rest, csv->tried - 1) < length;
}

static DecodeStatus decode(Decoder *decoder, Text input, bool last, Arena *arena,
                           Decoded *decoded) {
  static DecodeStatus (*const phases[])(CsvDecoder *, Work *) = {csv_skip_lines, csv_read_header,
                                                                 csv_infer_types, csv_decode_rows};
  CsvDecoder *csv = (CsvDecoder *)decoder;
  Work work = {input, last, arena, decoded};
  if (csv->after_cr && input.length > 0) {
    csv->after_cr = false;
    csv_consume(csv, &work, input.bytes[0] == '\n', 0);
  }
  if (csv->footer != NULL && csv->phase >= PHASE_INFER &&
      !csv_footer_cut(csv->footer, &csv->options, csv->offset, last, &work.rest))
    return csv_fail_no_memory(&work);
  while (is_worth_trying(csv, &work) && !(csv->phase == PHASE_ROWS && decoded->stops_before_rows)) {
    Phase phase = csv->phase;
    DecodeStatus status = phases[phase](csv, &work);
    csv->tried = csv->phase == phase && phase != PHASE_ROWS ? work.rest.length : 0;
    if (status == DECODE_MORE && phase == PHASE_ROWS && last && csv->footer != NULL)
      decoded->dropped += (int64_t)csv_footer_rows(csv->footer);
    if (status != DECODE_MORE || csv->phase == phase)
      return status;
  }
  return DECODE_MORE;
}

static void free_decoder(Decoder *decoder) {
  CsvDecoder *csv = (CsvDecoder *)decoder;
  arena_free(&csv->file_arena);
  arena_free(&csv->common_arena);
  csv_scan_free(&csv->scan);
  if (csv->footer != NULL)
    csv_footer_free(csv->footer);
  memory_free(csv->footer);
  memory_free(csv);
}

static Decoder *clone_decoder(const Decoder *decoder) {
  const CsvDecoder *csv = (const CsvDecoder *)decoder;
  size_t width = csv->phase == PHASE_ROWS ? csv->columns.shape->count : 0;
  CsvDecoder *clone = width > 0 ? memory_zeroed(1, sizeof *clone + width) : NULL;
  if (clone == NULL)
    return NULL;
  clone->decoder = csv->decoder;
  clone->options = csv->options;
  clone->phase = PHASE_ROWS;
  clone->wanted = BATCH_LANES;
  clone->is_copy = true;
  clone->doubts_quotes = csv->doubts_quotes;
  clone->columns = csv->columns;
  clone->spellings = memcpy(clone + 1, csv->spellings, width);
  clone->scan.dialect = csv->scan.dialect;
  clone->scan.uses_simd = csv->scan.uses_simd;
  return &clone->decoder;
}

static void restart(Decoder *decoder) {
  CsvDecoder *csv = (CsvDecoder *)decoder;
  arena_reset(&csv->file_arena);
  if (csv->footer != NULL)
    csv_footer_free(csv->footer);
  csv->phase = PHASE_SKIP;
  csv->skipped = 0;
  csv->tried = csv->scan.known = 0;
  csv->after_cr = csv->doubts_quotes = false;
}

static bool tell(const Decoder *decoder, Buffer *notes) {
  const CsvDecoder *csv = (const CsvDecoder *)decoder;
  if (csv->phase == PHASE_ROWS)
    buffer_append(notes, csv->spellings, csv->columns.shape->count);
  return csv->phase == PHASE_ROWS;
}

/* Another file of the run may have changed which columns there are. */
static void seek(Decoder *decoder, Text notes) {
  CsvDecoder *csv = (CsvDecoder *)decoder;
  if (notes.length == csv->columns.shape->count)
    memcpy(csv->spellings, notes.bytes, notes.length);
  csv->scan.known = 0;
  csv->after_cr = false;
}

Decoder *csv_decoder_new(const CsvOptions *options) {
  static const DecoderClass class = {decode, clone_decoder, restart, free_decoder, tell, seek};
  /* No piece of a file can tell whether its rows are the last. */
  static const DecoderClass with_footer = {decode, .restart = restart, .free = free_decoder};
  CsvDecoder *csv = memory_zeroed(1, sizeof *csv);
  if (csv == NULL)
    return NULL;
  csv->decoder.class = options->table.skip_last > 0 ? &with_footer : &class;
  csv->options = *options;
  csv->wanted = BATCH_LANES;
  csv->scan.uses_simd = simd_is_usable();
  csv->footer = options->table.skip_last > 0 ? memory_zeroed(1, sizeof *csv->footer) : NULL;
  if (options->table.skip_last == 0 || csv->footer != NULL)
    return &csv->decoder;
  free_decoder(&csv->decoder);
  return NULL;
}
