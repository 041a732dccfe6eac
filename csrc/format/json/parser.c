/*
 * A recursive descent. Each function is given the start of its part of the text, pushes a draft on
 * the stack, and returns the end of that part, or NULL after a fault. An object expects the keys
 * that the last one in its place had, and reads a key only where that guess is wrong.
 */
#include "format/json/parser.h"

#include <math.h>

#include "base/compiler.h"
#include "base/number.h"
#include "base/utf8.h"
#include "format/decoder.h"

/* Faults */

static const char *fail(JsonParser *parser, JsonFault fault, const char *at) {
  parser->fault = fault;
  parser->fault_at = at;
  return NULL;
}

static const char *fail_no_memory(JsonParser *parser) {
  problem_no_memory(&parser->problem);
  return fail(parser, JSON_NO_MEMORY, NULL);
}

/* A few whole characters, from one line. */
static Text start_of(Text rest) {
  enum { SHOWN = 20 };
  size_t length = 0;
  while (length < rest.length && length < SHOWN && !json_is_line_end(rest.bytes[length]))
    length++;
  size_t valid = utf8_valid_prefix(rest.bytes, length);
  return (Text){rest.bytes, valid > 0 || length == 0 ? valid : 1};
}

const char *json_expected(JsonParser *parser, const char *what, Text rest) {
  Text found = start_of(rest);
  bool has_line = rest.length > 0 || parser->dialect == JSON_LINES;
  if (found.length > 0)
    problem_set(&parser->problem, PROBLEM_DATA, "expected %s, but found %s", what,
                text_excerpt(found).string);
  else
    problem_set(&parser->problem, PROBLEM_DATA, "expected %s, but the %s ends", what,
                has_line ? "line" : "text");
  return fail(parser, JSON_MALFORMED, rest.bytes);
}

static Text between(const char *start, const char *end) {
  return (Text){start, (size_t)(end - start)};
}

static const char *expected(JsonParser *parser, const char *what, const char *at) {
  return json_expected(parser, what, between(at, parser->end));
}

static const char *fail_unfit(JsonParser *parser, Text text, const char *reason) {
  problem_set(&parser->problem, PROBLEM_DATA, "%s %s", text_excerpt(text).string, reason);
  return fail(parser, JSON_UNFIT, text.bytes);
}

/* The stack */

static ALWAYS_INLINE const char *push(JsonParser *parser, Value draft, const char *end) {
  Value *top = (void *)buffer_reserve(&parser->stack, sizeof draft);
  if (top == NULL)
    return fail_no_memory(parser);
  *top = draft;
  parser->stack.length += sizeof draft;
  return end;
}

/* The drafts stay in place until the next push. */
static const Value *pop(JsonParser *parser, size_t count) {
  parser->stack.length -= count * sizeof(Value);
  return count == 0 ? NULL : (const void *)(parser->stack.bytes + parser->stack.length);
}

static ALWAYS_INLINE const char *skip_space(const JsonParser *parser, const char *at) {
  while ((unsigned char)*at <= ' ' &&
         (parser->dialect == JSON_LINES ? json_is_blank(*at) : json_is_space(*at)))
    at++;
  return at;
}

/* Strings */

static const char *pass_escape(JsonParser *parser, const char *at) {
  uint32_t point = 0;
  EscapeStatus status = json_read_escape(&at, &point);
  if (status == ESCAPE_MALFORMED)
    return expected(parser, "an escape such as \\n or \\u00e9", at);
  if (status == ESCAPE_OK)
    return at;
  problem_set(&parser->problem, PROBLEM_DATA, "%.6s is only half of a surrogate pair", at);
  return fail(parser, JSON_UNFIT, at);
}

static const char *pass_wide_characters(JsonParser *parser, const char *at) {
  while (at < parser->end && (unsigned char)*at >= 0x80) {
    uint32_t point = 0;
    size_t width = utf8_decode(at, (size_t)(parser->end - at), &point);
    if (width == 0) {
      problem_set(&parser->problem, PROBLEM_DATA, "the byte \\x%02X is not UTF-8",
                  (unsigned char)*at);
      return fail(parser, JSON_NOT_UTF8, at);
    }
    at += width;
  }
  return at;
}

static const char *refuse_control(JsonParser *parser, const char *at) {
  if (at >= parser->end || json_is_line_end(*at))
    return expected(parser, "a closing quote", at);
  problem_set(&parser->problem, PROBLEM_DATA,
              "a string holds a control character, which must be written as \\u%04x", *at);
  return fail(parser, JSON_MALFORMED, at);
}

/* Goes on from `at`, where the first scan of the string's content stopped. */
static const char *parse_unusual_string(JsonParser *parser, const char *content, const char *at) {
  bool escaped = false;
  while (*at != '"') {
    if ((unsigned char)*at < ' ')
      return refuse_control(parser, at);
    escaped |= *at == '\\';
    at = *at == '\\' ? pass_escape(parser, at) : pass_wide_characters(parser, at);
    if (at == NULL)
      return NULL;
    at = parser->scan(at, parser->end + 1);
  }
  Text text = between(content, at);
  if (!escaped)
    return push(parser, value_text(text), at + 1);
  text.bytes = arena_copy(parser->keys.arena, text.bytes, text.length);
  if (text.bytes == NULL)
    return fail_no_memory(parser);
  return push(parser, json_draft(DRAFT_ESCAPED, text), at + 1);
}

static ALWAYS_INLINE const char *parse_string(JsonParser *parser, const char *quote) {
  const char *content = quote + 1, *stop = parser->scan(content, parser->end + 1);
  if (*stop != '"')
    return parse_unusual_string(parser, content, stop);
  return push(parser, value_text(between(content, stop)), stop + 1);
}

/* Numbers and words */

/* A number of at most this many bytes and no exponent is sure to be in range. */
enum { SHORT_NUMBER = 18 };

static const char *convert_integer(JsonParser *parser, Text text) {
  int64_t integer = 0;
  if (number_parse_integer(text, &integer) != NUMBER_OK)
    return fail_unfit(parser, text, "does not fit a 64-bit integer");
  /* Only a float can keep the sign of -0. */
  bool is_minus_zero = integer == 0 && text.bytes[0] == '-';
  return push(parser, is_minus_zero ? value_float(-0.0) : value_integer(integer),
              text.bytes + text.length);
}

static const char *convert_float(JsonParser *parser, Text text) {
  double real = 0;
  if (number_parse_float(text, &real) != NUMBER_OK)
    return fail_unfit(parser, text, "is too large for a float");
  return push(parser, value_float(real), text.bytes + text.length);
}

static const char *parse_exponent(JsonParser *parser, const char *start, const char *letter) {
  const char *digits = letter + 1 + (letter[1] == '+' || letter[1] == '-');
  const char *end = json_skip_digits(digits);
  return end == digits ? expected(parser, "a digit", end)
                       : convert_float(parser, between(start, end));
}

static ALWAYS_INLINE const char *parse_number(JsonParser *parser, const char *start,
                                              const char *digits) {
  const char *at = json_skip_digits(digits);
  if (at == digits)
    return expected(parser, "a digit", at);
  if (*digits == '0' && at - digits > 1)
    return expected(parser, "a number with no leading zero", start);
  bool is_whole = *at != '.';
  if (!is_whole) {
    const char *fraction = at + 1;
    at = json_skip_digits(fraction);
    if (at == fraction)
      return expected(parser, "a digit", at);
  }
  if (*at == 'e' || *at == 'E')
    return parse_exponent(parser, start, at);
  Text text = between(start, at);
  if (is_whole && (text.length > SHORT_NUMBER || (digits > start && *digits == '0')))
    return convert_integer(parser, text);
  if (text.length > SHORT_NUMBER)
    return convert_float(parser, text);
  return push(parser, json_draft(is_whole ? DRAFT_INTEGER : DRAFT_FLOAT, text), at);
}

static ALWAYS_INLINE const char *parse_word(JsonParser *parser, const char *at, Text word,
                                            Value value) {
  if (memcmp(at, word.bytes, word.length) != 0)
    return expected(parser, "a value", at);
  return push(parser, value, at + word.length);
}

static const char *parse_nan(JsonParser *parser, const char *at, Text word, double real) {
  if (parser->takes_nan || memcmp(at, word.bytes, word.length) != 0)
    return parse_word(parser, at, word, value_float(real));
  expected(parser, "a value", at);
  problem_set(&parser->problem, PROBLEM_DATA, "%s; to read it as a float, set nan = true",
              parser->problem.message);
  return NULL;
}

/* Any value */

/* Where a value stands: how deep, and where the guess is kept for the first key of an object. */
typedef struct Site {
  KeyPath **guess;
  int depth;
} Site;

static const char *parse_array(JsonParser *parser, const char *at, Site site);
static const char *parse_object(JsonParser *parser, const char *at, Site site, KeyPath *path);

static const char *refuse_depth(JsonParser *parser, const char *at) {
  problem_set(&parser->problem, PROBLEM_DATA, "arrays and objects are nested more than %d deep",
              VALUE_MAX_DEPTH);
  return fail(parser, JSON_UNFIT, at);
}

static const char *parse_other_value(JsonParser *parser, const char *at, Site site);

static ALWAYS_INLINE const char *parse_value(JsonParser *parser, const char *at, Site site) {
  if (*at == '"')
    return parse_string(parser, at);
  if (is_digit(*at))
    return parse_number(parser, at, at);
  return parse_other_value(parser, at, site);
}

static const char *parse_other_value(JsonParser *parser, const char *at, Site site) {
  switch (*at) {
  case '{':
  case '[':
    if (site.depth >= VALUE_MAX_DEPTH)
      return refuse_depth(parser, at);
    return *at == '[' ? parse_array(parser, at + 1, site)
                      : parse_object(parser, at + 1, site, &parser->keys.object);
  case '-':
    return at[1] == 'I' ? parse_nan(parser, at, text_of("-Infinity"), -HUGE_VAL)
                        : parse_number(parser, at, at + 1);
  case 'I':
    return parse_nan(parser, at, text_of("Infinity"), HUGE_VAL);
  case 'N':
    return parse_nan(parser, at, text_of("NaN"), NAN);
  case 't':
    return parse_word(parser, at, text_of("true"), value_boolean(true));
  case 'f':
    return parse_word(parser, at, text_of("false"), value_boolean(false));
  case 'n':
    return parse_word(parser, at, text_of("null"), value_null());
  default: {
    const char *start = skip_space(parser, at);
    return start == at ? expected(parser, "a value", at) : parse_value(parser, start, site);
  }
  }
}

/* Arrays and objects */

static const char *parse_array(JsonParser *parser, const char *at, Site site) {
  size_t count = 0;
  for (at = skip_space(parser, at); *at != ']'; count++) {
    if (count > 0 && *at++ != ',')
      return expected(parser, "\",\" or \"]\"", at - 1);
    at = parse_value(parser, skip_space(parser, at), (Site){site.guess, site.depth + 1});
    if (at == NULL)
      return NULL;
    at = skip_space(parser, at);
  }
  const Value *items = arena_copy(parser->keys.arena, pop(parser, count), count * sizeof *items);
  if (items == NULL)
    return fail_no_memory(parser);
  return push(parser, value_array(items, count, true), at + 1);
}

/* Reads up to the value of the key that follows `path`. Returns the longer path, with its lead. */
static KeyPath *parse_lead(JsonParser *parser, const char *start, const KeyPath *path) {
  const char *at = skip_space(parser, start);
  if (path->count > 0)
    at = *at == ',' ? skip_space(parser, at + 1) : expected(parser, "\",\" or \"}\"", at);
  if (at != NULL)
    at = *at == '"' ? parse_string(parser, at) : expected(parser, "a key in double quotes", at);
  if (at == NULL)
    return NULL;
  at = skip_space(parser, at);
  if (*at != ':') {
    expected(parser, "\":\"", at);
    return NULL;
  }
  Text key = value_as_text(json_finish(*pop(parser, 1)));
  KeyPath *longer = json_keys_extend(&parser->keys, path, key);
  if (longer == NULL)
    fail_no_memory(parser);
  else
    longer->lead = lead_of(between(start, skip_space(parser, at + 1)));
  return longer;
}

static const char *parse_object(JsonParser *parser, const char *at, Site site, KeyPath *path) {
  for (KeyPath **guess = site.guess;; guess = &path->next) {
    if (*guess == NULL || !lead_is_at(&(*guess)->lead, at, parser->end)) {
      if (*skip_space(parser, at) == '}')
        break;
      *guess = parse_lead(parser, at, path);
      if (*guess == NULL)
        return NULL;
    }
    path = *guess;
    at = parse_value(parser, at + path->lead.text.length, (Site){&path->inner, site.depth + 1});
    if (at == NULL)
      return NULL;
  }
  const Record *record = json_keys_record(&parser->keys, path, pop(parser, path->count));
  if (record == NULL)
    return fail_no_memory(parser);
  return push(parser, value_record(record), skip_space(parser, at) + 1);
}

/* The parser */

void json_parser_open(JsonParser *parser, JsonDialect dialect, bool takes_nan, uint64_t seed) {
  *parser = (JsonParser){
      .dialect = dialect, .takes_nan = takes_nan, .scan = json_string_scan(), .keys.seed = seed};
}

void json_parser_restart(JsonParser *parser, Arena *arena) {
  json_keys_restart(&parser->keys, arena);
}

const char *json_parse(JsonParser *parser, Text text, Value *draft) {
  JsonKeys *keys = &parser->keys;
  parser->end = text.bytes + text.length;
  buffer_clear(&parser->stack);
  const char *at = skip_space(parser, text.bytes);
  if (*at == '{' && parser->dialect != JSON_VALUE)
    at = parse_object(parser, at + 1, (Site){&keys->row.next, 0}, &keys->row);
  else
    at = parse_value(parser, at, (Site){&keys->object.next, 0});
  if (at != NULL)
    *draft = *pop(parser, 1);
  return at;
}

bool json_terminate(JsonParser *parser, Text *text) {
  char *copy = arena_alloc(parser->keys.arena, text->length + 1 + DECODER_PADDING);
  if (copy == NULL) {
    fail_no_memory(parser);
    return false;
  }
  memset(copy + text->length, 0, 1 + DECODER_PADDING);
  text->bytes = memcpy(copy, text->bytes, text->length);
  return true;
}

void json_parser_free(JsonParser *parser) {
  json_keys_free(&parser->keys);
  buffer_free(&parser->stack);
}
