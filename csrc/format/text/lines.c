#include "format/text/lines.h"

#include "base/memory.h"

typedef struct Lines {
  Decoder decoder;
  size_t max_row;
  size_t searched;  /* bytes at the front that hold no line end */
  bool skips_long;  /* a line past `max_row` is only a bad row */
  bool is_skipping; /* the front is the rest of such a line */
  bool after_cr;    /* the last line ended at a CR, whose LF may be still to come */
} Lines;

static void pass_lf_after_cr(Lines *lines, Text input, Decoded *decoded) {
  if (lines->after_cr && decoded->consumed < input.length) {
    lines->after_cr = false;
    decoded->consumed += input.bytes[decoded->consumed] == '\n';
  }
}

/* Takes one line, unless it is unfinished or too long; then `searched` tells its length so far. */
static bool take_line(Lines *lines, Text input, bool last, Decoded *decoded, Value *line) {
  size_t start = decoded->consumed, end = decoder_find_line_end(input, start + lines->searched);
  bool has_end = end < input.length;
  lines->searched = end - start;
  if (end - start > lines->max_row || !(has_end || (last && end > start)))
    return false;
  *line = value_text((Text){input.bytes + start, end - start});
  lines->searched = 0;
  lines->after_cr = has_end && input.bytes[end] == '\r';
  decoded->consumed = end + has_end;
  decoded->lines += has_end;
  pass_lf_after_cr(lines, input, decoded);
  return true;
}

static void pass_rest_of_line(Lines *lines, Text input, Decoded *decoded) {
  size_t end = decoder_find_line_end(input, decoded->consumed);
  lines->is_skipping = end == input.length;
  lines->after_cr = !lines->is_skipping && input.bytes[end] == '\r';
  lines->searched = 0;
  decoded->consumed = end + !lines->is_skipping;
  decoded->lines += !lines->is_skipping;
}

static DecodeStatus refuse_long_line(Lines *lines, Text input, Decoded *decoded) {
  enum { SHOWN = 200 };
  DecodeStatus status = decoder_refuse_long_row(decoded, lines->max_row, decoded->lines);
  if (!lines->skips_long)
    return status;
  decoded->problem.raw =
      (Text){input.bytes + decoded->consumed, lines->max_row < SHOWN ? lines->max_row : SHOWN};
  pass_rest_of_line(lines, input, decoded);
  return DECODE_BAD_ROW;
}

static DecodeStatus decode_lines(Decoder *decoder, Text input, bool last, Arena *arena,
                                 Decoded *decoded) {
  Lines *lines = (Lines *)decoder;
  Batch *batch = &decoded->batch;
  uint32_t *numbers = ARENA_NEW(arena, uint32_t, BATCH_LANES), count = 0;
  if (numbers == NULL || !batch_new(batch, arena, NULL, BATCH_LANES)) {
    problem_no_memory(&decoded->problem);
    return DECODE_FAILED;
  }
  if (lines->is_skipping)
    pass_rest_of_line(lines, input, decoded);
  pass_lf_after_cr(lines, input, decoded);
  uint32_t first = (uint32_t)decoded->lines;
  Value *cells = batch->columns[0]->cells;
  for (; count < BATCH_LANES && take_line(lines, input, last, decoded, &cells[count]); count++)
    numbers[count] = first + count;
  batch->size = count;
  batch->selection = selection_all(count);
  batch->origin.lines = numbers;
  if (count == 0 && lines->searched > lines->max_row)
    return refuse_long_line(lines, input, decoded);
  return count > 0 ? DECODE_BATCH : DECODE_MORE;
}

static Decoder *clone_lines(const Decoder *decoder) {
  return lines_decoder_new(((const Lines *)decoder)->max_row, false);
}

static bool tell_lines(const Decoder *decoder, Buffer *notes) {
  (void)notes;
  return !((const Lines *)decoder)->is_skipping;
}

static void free_decoder(Decoder *decoder) {
  memory_free(decoder);
}

Decoder *lines_decoder_new(size_t max_row, bool skips_long) {
  static const DecoderClass class = {
      .decode = decode_lines, .clone = clone_lines, .free = free_decoder, .tell = tell_lines};
  Lines *lines = memory_alloc(sizeof *lines);
  if (lines != NULL)
    *lines = (Lines){.decoder = {&class}, .max_row = max_row, .skips_long = skips_long};
  return (Decoder *)lines;
}

static DecodeStatus decode_bytes(Decoder *decoder, Text input, bool last, Arena *arena,
                                 Decoded *decoded) {
  (void)decoder;
  (void)last;
  if (input.length == 0)
    return DECODE_MORE;
  if (!batch_new(&decoded->batch, arena, NULL, 1)) {
    problem_no_memory(&decoded->problem);
    return DECODE_FAILED;
  }
  decoded->batch.columns[0]->cells[0] = value_text(input);
  decoded->consumed = input.length;
  return DECODE_BATCH;
}

Decoder *bytes_decoder_new(void) {
  static const DecoderClass class = {
      .decode = decode_bytes, .free = free_decoder, .tell = decoder_tells_always};
  Decoder *decoder = memory_alloc(sizeof *decoder);
  if (decoder != NULL)
    decoder->class = &class;
  return decoder;
}
