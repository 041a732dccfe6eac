#include "format/csv/quoting.h"

#include "base/compiler.h"
#include "base/utf8.h"
#include "format/cell/cell.h"
#include "format/cell/plain.h"
#include "format/cell/scalar_text.h"

/* Text */

/* A negative number is no formula, and is what an untyped column often holds. */
static bool starts_formula(Text text) {
  if (text.length == 0 || !is_one_of(text.bytes[0], "=+-@\t\r"))
    return false;
  bool is_number = text.bytes[0] == '-' && text.length > 1;
  for (size_t i = 1; is_number && i < text.length; i++)
    is_number = is_one_of(text.bytes[i], "0123456789.,");
  return !is_number;
}

/* Which cells get quotes, beyond those that hold a separator, a quote or a line end. */
typedef enum Quoting {
  QUOTE_LEAST,
  QUOTE_MISLEADING, /* in a line from which the reader guesses the layout */
  QUOTE_ALL,
} Quoting;

/* Whether the reader could take a part of it for a separator, padding or a byte-order mark. */
static bool misleads(Text text) {
  for (size_t i = 0; i < text.length; i++) {
    bool is_padding = text.bytes[i] == ' ' && (i == 0 || i == text.length - 1);
    if (is_padding || is_one_of(text.bytes[i], CSV_USUAL_SEPARATORS))
      return true;
  }
  return text_starts_with(text, text_of(UTF8_BYTE_ORDER_MARK));
}

static bool needs_quotes(const CsvDialect *dialect, Text text) {
  for (size_t i = 0; i < text.length; i++) {
    if (csv_is_special(dialect, text.bytes[i]))
      return dialect->quote != 0 || dialect->escape == 0;
  }
  return csv_is_null(dialect, text);
}

/* Copies text, with `escape` before each `one` and `other`. Returns the end. */
static char *copy_escaped(char *at, Text text, char escape, char one, char other) {
  for (size_t i = 0; i < text.length; i++) {
    char byte = text.bytes[i];
    *at = escape;
    at += byte == one || byte == other;
    *at++ = byte;
  }
  return at;
}

/* Outside quotes, only a dialect that has none can meet a byte to escape. */
static char *copy_bare(char *at, Text text, const CsvDialect *dialect) {
  for (size_t i = 0; i < text.length; i++) {
    if (dialect->quote == 0 && csv_is_special(dialect, text.bytes[i]))
      *at++ = dialect->escape;
    *at++ = text.bytes[i];
  }
  return at;
}

static bool write_text(const CsvStyle *style, Text text, Quoting quoting, Buffer *bytes,
                       Problem *problem) {
  const CsvDialect dialect = style->dialect;
  char *at = buffer_reserve(bytes, 2 * text.length + sizeof "\"'\"");
  if (at == NULL)
    return problem_no_memory(problem);
  bool quoted = needs_quotes(&dialect, text);
  if (quoted && dialect.quote == 0)
    return problem_set(problem, PROBLEM_DATA, "%s cannot be written without quotes; set quote%s",
                       text_excerpt(text).string, csv_is_null(&dialect, text) ? "" : " or escape");
  if (dialect.quote != 0 && quoting != QUOTE_LEAST)
    quoted = quoted || quoting == QUOTE_ALL || misleads(text);
  bool is_marked = style->spreadsheet && starts_formula(text);
  if (quoted)
    *at++ = dialect.quote;
  if (is_marked)
    *at++ = '\'';
  char escape = (char)(dialect.escape != 0 ? dialect.escape : dialect.quote);
  at = quoted ? copy_escaped(at, text, escape, dialect.quote, escape)
              : copy_bare(at, text, &dialect);
  if (quoted)
    *at++ = dialect.quote;
  bytes->length = (size_t)(at - bytes->bytes);
  return scalar_check_utf8(text, problem);
}

/* Other cells */

/* In a semicolon file 1.234 may mean 1234, and the reader would ask which; 1.2340 cannot. */
static size_t mark_decimal(const CsvStyle *style, char *text, size_t length) {
  char *point = memchr(text, '.', length);
  if (point == NULL || style->decimal == '.')
    return length;
  size_t before = (size_t)(point - text) - (text[0] == '-'),
         after = (size_t)(text + length - point) - 1;
  if (style->decimal != 0)
    *point = style->decimal;
  else if (style->dialect.separator == ';' && after == 3 && before <= 3 && *(point - before) != '0')
    text[length++] = '0';
  return length;
}

static bool write_cell(const CsvStyle *style, const Value *cell, Quoting quoting, Buffer *bytes,
                       Problem *problem) {
  Value nulls = style->dialect.nulls;
  if (value_is_missing(*cell) && nulls.length == 0)
    return write_text(style, text_of(""), quoting, bytes, problem);
  if (value_is_missing(*cell))
    return buffer_append(bytes, nulls.as.items[0].as.bytes, nulls.as.items[0].length) ||
           problem_no_memory(problem);
  if (cell->type == VALUE_TEXT)
    return write_text(style, value_as_text(*cell), quoting, bytes, problem);
  if (value_is_table(*cell))
    return problem_set(problem, PROBLEM_DATA,
                       "a CSV cell cannot hold a table; use flatten or weir.to_json");
  char text[NUMERAL_SIZE];
  size_t length = cell->type == VALUE_NUMERAL ? cell->length : scalar_format(cell, text);
  if (cell->type == VALUE_NUMERAL)
    memcpy(text, cell->as.bytes, length);
  if (length == 0)
    return scalar_refuse(*cell, "CSV", problem);
  CsvStyle for_numbers = *style;
  for_numbers.spreadsheet = false;
  return write_text(&for_numbers, (Text){text, mark_decimal(style, text, length)}, quoting, bytes,
                    problem);
}

/* Lines */

/* Whether plain text, numbers and booleans always stand as they are. */
static bool is_simple(const CsvStyle *style) {
  const CsvDialect *dialect = &style->dialect;
  char separator = dialect->separator;
  bool is_usual = separator == ',' || separator == '\t' || separator == '|' ||
                  (separator == ';' && style->decimal == '.');
  return is_usual && style->decimal != ',' && dialect->nulls.length == 0 && !style->spreadsheet &&
         dialect->escape == 0 && (dialect->quote == '"' || dialect->quote == 0);
}

/* Appends a cell that needs nothing done to it, and the separator; or else nothing. */
static inline bool write_simple_cell(const Value *cell, Word separators, Buffer *bytes) {
  bool is_text = cell->type == VALUE_TEXT;
  size_t length = is_text ? cell->length : 0;
  char *at = buffer_reserve(bytes, length + NUMBER_TEXT_SIZE);
  if (at == NULL)
    return false;
  if (!is_text)
    length = scalar_format(cell, at);
  if (is_text ? !plain_copy(at, value_as_text(*cell), separators) : length == 0)
    return false;
  at[length] = (char)separators;
  bytes->length += length + 1;
  return true;
}

/* Leaves a separator after the last cell too. */
static ALWAYS_INLINE bool write_cells(const CsvStyle *style, const CsvLine *line, Quoting quoting,
                                      Buffer *bytes, Problem *problem) {
  static const Value absent = {.type = VALUE_NIL};
  const CsvLine own = *line; /* which no write of a byte can change */
  bool simple = is_simple(style) && quoting == QUOTE_LEAST;
  Word separators = WORD_OF(style->dialect.separator);
  for (uint32_t i = 0; i < own.width; i++) {
    const Value *cell = own.columns[i] != NULL ? &own.columns[i][own.lane] : &absent;
    if (simple && write_simple_cell(cell, separators, bytes))
      continue;
    if (!write_cell(style, cell, quoting, bytes, problem)) {
      problem->position = (int64_t)i + 1;
      return false;
    }
    if (!buffer_append_byte(bytes, style->dialect.separator))
      return problem_no_memory(problem);
  }
  return true;
}

/* Puts text in place of `length` bytes at `at`. */
static void splice(Buffer *bytes, size_t at, size_t length, Text text) {
  if (buffer_reserve(bytes, text.length) == NULL)
    return;
  memmove(bytes->bytes + at + text.length, bytes->bytes + at + length, bytes->length - at - length);
  memcpy(bytes->bytes + at, text.bytes, text.length);
  bytes->length += text.length - length;
}

/* The reader passes over a line of separators and spaces, unless a cell is quoted. */
static void keep_if_blank(const CsvDialect *dialect, size_t start, Buffer *bytes) {
  for (size_t at = start; at < bytes->length; at++) {
    char byte = bytes->bytes[at];
    if (byte != dialect->separator && byte != ' ' && byte != '\t')
      return;
  }
  size_t end = start;
  while (bytes->bytes[end] != dialect->separator)
    end++;
  Text quote = {&dialect->quote, dialect->quote != 0};
  splice(bytes, end, 0, quote);
  splice(bytes, start, 0, quote);
}

/* An empty last name would be padding, and the header perhaps a title; see layout.c. */
static bool mark_last_name(const CsvDialect *dialect, const CsvLine *line, size_t start,
                           Buffer *bytes, Problem *problem) {
  Value last = line->columns[line->width - 1][line->lane];
  if (line->width == 1 || last.type != VALUE_TEXT || cell_trim(value_as_text(last)).length > 0)
    return true;
  if (dialect->quote == 0)
    return problem_set(problem, PROBLEM_DATA,
                       "the last column has no name, which takes quotes; set quote");
  bool is_first_quoted = bytes->bytes[start] == dialect->quote;
  bool is_last_quoted = bytes->bytes[bytes->length - 2] == dialect->quote;
  size_t written = last.length + (is_last_quoted ? 2 : 0);
  char spaced[] = {dialect->quote, ' ', dialect->quote}, empty[] = {dialect->quote, dialect->quote};
  splice(bytes, bytes->length - 1 - written, written,
         is_first_quoted ? (Text){spaced, sizeof spaced} : (Text){empty, sizeof empty});
  return true;
}

/* Only the first line is read as a hint. A reader that is given its separator ignores which it
 * names. */
static void put_hint_before(const CsvDialect *dialect, size_t start, Buffer *bytes) {
  char hint[] = "sep=,\n";
  if (is_one_of(dialect->separator, CSV_USUAL_SEPARATORS))
    hint[strlen("sep=")] = dialect->separator;
  splice(bytes, start, 0, text_of(hint));
}

static Text line_from(const Buffer *bytes, size_t start) {
  return (Text){bytes->bytes + start, bytes->length - start - 1};
}

bool csv_write_line(const CsvStyle *style, const CsvLine *line, Buffer *bytes, Problem *problem) {
  const CsvDialect *dialect = &style->dialect;
  size_t start = bytes->length;
  bool is_guessed_from = line->is_first || line->width == 1;
  if (!write_cells(style, line, is_guessed_from ? QUOTE_MISLEADING : QUOTE_LEAST, bytes, problem))
    return false;
  if (dialect->separator == '\t' &&
      memchr(bytes->bytes + start, '"', bytes->length - start) != NULL &&
      csv_may_be_plain_rows(line_from(bytes, start), line->width)) {
    bytes->length = start;
    if (!write_cells(style, line, QUOTE_ALL, bytes, problem))
      return false;
  }
  keep_if_blank(dialect, start, bytes);
  if (line->is_header && !mark_last_name(dialect, line, start, bytes, problem))
    return false;
  if (line->is_first && csv_read_hint(line_from(bytes, start)) != 0)
    put_hint_before(dialect, start, bytes);
  bytes->bytes[bytes->length - 1] = '\n'; /* over the last separator */
  return true;
}

size_t csv_whole_lines(const CsvStyle *style, Text lines) {
  size_t whole = 0;
  bool in_quotes = false;
  for (size_t at = 0; at < lines.length; at++) {
    char byte = lines.bytes[at];
    in_quotes ^= byte != 0 && byte == style->dialect.quote;
    whole = byte == '\n' && !in_quotes ? at + 1 : whole;
    at += byte != 0 && byte == style->dialect.escape;
  }
  return whole;
}
