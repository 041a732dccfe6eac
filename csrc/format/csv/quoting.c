#include "format/csv/quoting.h"

#include "base/utf8.h"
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

/* Whether the reader could take a part of it for a separator, padding or a byte-order mark. */
static bool misleads_in_first_line(Text text) {
  for (size_t i = 0; i < text.length; i++) {
    bool is_padding = text.bytes[i] == ' ' && (i == 0 || i == text.length - 1);
    if (is_padding || is_one_of(text.bytes[i], ",;\t|"))
      return true;
  }
  return text_starts_with(text, text_of(UTF8_BYTE_ORDER_MARK));
}

static bool needs_quotes(const CsvStyle *style, Text text, bool in_first_line) {
  for (size_t i = 0; i < text.length; i++) {
    char byte = text.bytes[i];
    if (byte == style->separator || byte == '"' || byte == '\n' || byte == '\r')
      return true;
  }
  return (style->null.bytes != NULL && text_equal(text, style->null)) ||
         (in_first_line && misleads_in_first_line(text));
}

static bool write_text(const CsvStyle *style, Text text, bool in_first_line, Buffer *bytes,
                       Problem *problem) {
  char *at = buffer_reserve(bytes, 2 * text.length + sizeof "\"'\"");
  if (at == NULL)
    return problem_no_memory(problem);
  bool quoted = needs_quotes(style, text, in_first_line);
  if (quoted)
    *at++ = '"';
  if (style->spreadsheet && starts_formula(text))
    *at++ = '\'';
  unsigned char seen = 0;
  for (size_t i = 0; i < text.length; i++) {
    char byte = text.bytes[i];
    seen |= (unsigned char)byte;
    at[0] = byte;
    at[1] = '"';
    at += byte == '"' ? 2 : 1;
  }
  if (quoted)
    *at++ = '"';
  bytes->length = (size_t)(at - bytes->bytes);
  return seen < 0x80 || scalar_check_utf8(text, problem);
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
  else if (style->separator == ';' && after == 3 && before <= 3 && *(point - before) != '0')
    text[length++] = '0';
  return length;
}

static bool write_cell(const CsvStyle *style, const Value *cell, bool in_first_line, Buffer *bytes,
                       Problem *problem) {
  if (value_is_missing(*cell))
    return buffer_append(bytes, style->null.bytes, style->null.length) ||
           problem_no_memory(problem);
  if (cell->type == VALUE_TEXT)
    return write_text(style, value_as_text(*cell), in_first_line, bytes, problem);
  if (value_is_table(*cell))
    return problem_set(problem, PROBLEM_DATA,
                       "a CSV cell cannot hold a table; use flatten or weir.to_json");
  char text[NUMBER_TEXT_SIZE];
  size_t length = scalar_format(cell, text);
  if (length == 0)
    return scalar_refuse(*cell, "CSV", problem);
  CsvStyle for_numbers = *style;
  for_numbers.spreadsheet = false;
  return write_text(&for_numbers, (Text){text, mark_decimal(style, text, length)}, in_first_line,
                    bytes, problem);
}

/* Lines */

/* Whether plain text, numbers and booleans always stand as they are. */
static bool is_simple(const CsvStyle *style) {
  char separator = style->separator;
  bool is_usual = separator == ',' || separator == '\t' || separator == '|' ||
                  (separator == ';' && style->decimal == '.');
  return is_usual && style->decimal != ',' && style->null.bytes == NULL && !style->spreadsheet;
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

/* The reader passes over a line of separators and spaces, unless a cell is quoted. */
static void keep_if_blank(char separator, size_t start, Buffer *bytes) {
  for (size_t at = start; at < bytes->length; at++) {
    char byte = bytes->bytes[at];
    if (byte != separator && byte != ' ' && byte != '\t')
      return;
  }
  if (buffer_reserve(bytes, 2) == NULL)
    return;
  char *first = bytes->bytes + start, *end = bytes->bytes + bytes->length;
  char *rest = memchr(first, separator, (size_t)(end - first));
  memmove(rest + 2, rest, (size_t)(end - rest));
  memmove(first + 1, first, (size_t)(rest - first));
  first[0] = rest[1] = '"';
  bytes->length += 2;
}

bool csv_write_line(const CsvStyle *style, const CsvLine *line, Buffer *bytes, Problem *problem) {
  static const Value absent = {.type = VALUE_NIL};
  const CsvLine own = *line; /* which no write of a byte can change */
  bool simple = is_simple(style) && !own.is_first;
  Word separators = WORD_OF(style->separator);
  size_t start = bytes->length;
  for (uint32_t i = 0; i < own.width; i++) {
    const Value *cell = own.columns[i] != NULL ? &own.columns[i][own.lane] : &absent;
    if (simple && write_simple_cell(cell, separators, bytes))
      continue;
    if (!write_cell(style, cell, own.is_first, bytes, problem)) {
      problem->position = (int64_t)i + 1;
      return false;
    }
    if (!buffer_append_byte(bytes, style->separator))
      return problem_no_memory(problem);
  }
  keep_if_blank(style->separator, start, bytes);
  bytes->bytes[bytes->length - 1] = '\n'; /* over the last separator */
  return true;
}
