/*
 * JSON Lines. Only the last line end of the input is searched for. The parser stops at each of the
 * others by itself, so a good line is read once.
 */

#include "base/hash.h"
#include "base/memory.h"
#include "format/json/decoders.h"
#include "format/json/report.h"

typedef struct JsonLines {
  Decoder decoder;
  size_t max_row;
  size_t whole;    /* bytes at the front that are whole lines */
  size_t searched; /* bytes after those that hold no line end */
  bool after_cr;   /* the last line ended at a CR, whose LF may be still to come */
  JsonParser parser;
} JsonLines;

static void find_whole_lines(JsonLines *lines, Text input) {
  size_t known = lines->whole + lines->searched, end = input.length;
  while (end > known && !json_is_line_end(input.bytes[end - 1]))
    end--;
  if (end > known)
    lines->whole = end;
  lines->searched = input.length - lines->whole;
}

static const char *skip_blanks(const char *at) {
  while (json_is_blank(*at))
    at++;
  return at;
}

/* Moves past a line of this length at the front of `*rest`, and past its end if it has one. */
static void pass_line(JsonLines *lines, Text *rest, size_t length, Decoded *decoded) {
  if (length < rest->length) {
    decoded->lines++;
    bool is_cr = rest->bytes[length++] == '\r';
    lines->after_cr = is_cr && length == rest->length;
    length += is_cr && length < rest->length && rest->bytes[length] == '\n';
  }
  *rest = text_after(*rest, length);
  decoded->consumed += length;
}

/* Returns the end of the first line, or NULL after a fault. A blank line gives nil. */
static const char *parse_line(JsonParser *parser, Text text, Value *draft) {
  const char *end = text.bytes + text.length, *at = skip_blanks(text.bytes);
  *draft = value_nil();
  if (at < end && !json_is_line_end(*at))
    at = json_parse(parser, text, draft);
  if (at == NULL)
    return NULL;
  at = skip_blanks(at);
  if (at == end || json_is_line_end(*at))
    return at;
  return json_expected(parser, "the end of the line", (Text){at, (size_t)(end - at)});
}

static bool opens_a_document(Text line) {
  return line.length == 1 && (line.bytes[0] == '[' || line.bytes[0] == '{');
}

static DecodeStatus refuse_line(JsonLines *lines, Text rest, Decoded *decoded) {
  JsonPlace start = {.line = decoded->lines};
  Text line = {rest.bytes, decoder_find_line_end(rest, 0)};
  if (line.length > lines->max_row)
    return decoder_refuse_long_row(decoded, lines->max_row, start.line);
  if (opens_a_document(line) && lines->parser.fault == JSON_MALFORMED)
    problem_set(&lines->parser.problem, PROBLEM_DATA,
                "the value does not end on its line; to read a whole document, use weir.json");
  pass_line(lines, &rest, line.length, decoded);
  return json_report_fault(&lines->parser, line, start, decoded);
}

static DecodeStatus take_lines(JsonLines *lines, Text rest, Arena *arena, Decoded *decoded) {
  Drafts drafts;
  if (!drafts_open(&drafts, arena))
    return json_report_no_memory(decoded);
  while (rest.length > 0 && drafts.count < BATCH_LANES) {
    Value draft;
    const char *end = parse_line(&lines->parser, rest, &draft);
    if (end == NULL || (size_t)(end - rest.bytes) > lines->max_row) {
      if (drafts.count == 0)
        return refuse_line(lines, rest, decoded);
      break;
    }
    if (draft.type != VALUE_NIL && !drafts_add(&drafts, draft, decoded->lines))
      break;
    pass_line(lines, &rest, (size_t)(end - rest.bytes), decoded);
  }
  return json_report_drafts(&drafts, arena, decoded);
}

static DecodeStatus take_whole_lines(JsonLines *lines, Text input, Arena *arena, Decoded *decoded) {
  decoded->consumed = lines->after_cr && input.bytes[0] == '\n';
  lines->after_cr = false;
  Text rest = {input.bytes + decoded->consumed, lines->whole - decoded->consumed};
  DecodeStatus status = take_lines(lines, rest, arena, decoded);
  lines->whole -= decoded->consumed;
  return status;
}

/* The last line has no end for the parser to stop at. */
static DecodeStatus take_last_line(JsonLines *lines, Text line, Arena *arena, Decoded *decoded) {
  lines->searched = 0;
  lines->after_cr = false;
  if (!json_terminate(&lines->parser, &line))
    return json_report_no_memory(decoded);
  return take_lines(lines, line, arena, decoded);
}

static DecodeStatus decode(Decoder *decoder, Text input, bool last, Arena *arena,
                           Decoded *decoded) {
  JsonLines *lines = (JsonLines *)decoder;
  json_parser_restart(&lines->parser, arena);
  find_whole_lines(lines, input);
  DecodeStatus status =
      lines->whole > 0 ? take_whole_lines(lines, input, arena, decoded) : DECODE_MORE;
  if (status != DECODE_MORE)
    return status;
  Text rest = {input.bytes + decoded->consumed, lines->searched};
  if (rest.length > lines->max_row)
    return decoder_refuse_long_row(decoded, lines->max_row, decoded->lines);
  return last ? take_last_line(lines, rest, arena, decoded) : DECODE_MORE;
}

static Decoder *clone_decoder(const Decoder *decoder) {
  const JsonLines *lines = (const JsonLines *)decoder;
  return json_lines_decoder_new(lines->max_row, lines->parser.takes_nan);
}

static void free_decoder(Decoder *decoder) {
  json_parser_free(&((JsonLines *)decoder)->parser);
  memory_free(decoder);
}

Decoder *json_lines_decoder_new(size_t max_row, bool takes_nan) {
  static const DecoderClass class = {
      .decode = decode, .clone = clone_decoder, .free = free_decoder, .tell = decoder_tells_always};
  JsonLines *lines = memory_alloc(sizeof *lines);
  if (lines != NULL) {
    *lines = (JsonLines){.decoder = {&class}, .max_row = max_row};
    json_parser_open(&lines->parser, JSON_LINES, takes_nan, hash_new_seed());
  }
  return (Decoder *)lines;
}
