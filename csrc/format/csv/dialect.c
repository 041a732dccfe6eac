#include "format/csv/dialect.h"

/* Whether an escape at the very end of the cell is one that no other has made text of. */
static bool ends_in_escape(const CsvDialect *dialect, Text cell) {
  size_t count = 0;
  while (count < cell.length && cell.bytes[cell.length - 1 - count] == dialect->escape)
    count++;
  return count % 2 == 1;
}

Text csv_trim(const CsvDialect *dialect, Text raw) {
  if (dialect->escape != 0 && raw.bytes[raw.length] == '\r' && ends_in_escape(dialect, raw))
    raw.length++; /* that CR is no part of a line end */
  while (dialect->trim != CSV_TRIM_NONE && raw.length > 0 && csv_is_space(dialect, raw.bytes[0]))
    raw = text_after(raw, 1);
  while (dialect->trim == CSV_TRIM_BOTH && raw.length > 0 &&
         csv_is_space(dialect, raw.bytes[raw.length - 1]))
    raw.length--;
  return raw;
}

static bool holds(Text text, char byte) {
  return byte != 0 && memchr(text.bytes, byte, text.length) != NULL;
}

Text csv_unquote(const CsvDialect *dialect, Text cell, char *room) {
  bool is_quoted = csv_is_quoted(dialect, cell);
  Text inner = is_quoted ? (Text){cell.bytes + 1, cell.length - 2} : cell;
  if (room == NULL ||
      !((is_quoted && holds(inner, dialect->quote)) || holds(inner, dialect->escape)))
    return inner;
  size_t length = 0;
  for (size_t at = 0; at < inner.length; at++) {
    char byte = inner.bytes[at];
    if (byte != 0 && at + 1 < inner.length)
      at += byte == dialect->escape ? csv_is_special(dialect, inner.bytes[at + 1])
                                    : is_quoted && byte == dialect->quote;
    room[length++] = inner.bytes[at];
  }
  return (Text){room, length};
}

char csv_read_hint(Text line) {
  bool is_quoted = text_take_prefix(&line, text_of("\""));
  if (!text_take_prefix(&line, text_of("sep=")) || line.length == 0)
    return 0;
  char hint = line.bytes[0];
  line = text_after(line, 1);
  if (!is_one_of(hint, CSV_USUAL_SEPARATORS " !#$%&*+/:<=>?@\\^_`~\x01\x1F") ||
      (is_quoted && !text_take_prefix(&line, text_of("\""))))
    return 0;
  while (line.length > 0 &&
         (line.bytes[0] == hint || is_one_of(line.bytes[0], CSV_USUAL_SEPARATORS)))
    line = text_after(line, 1);
  return (char)(line.length == 0 ? hint : 0);
}

bool csv_may_be_plain_rows(Text row, uint32_t width) {
  uint32_t cells = 1;
  bool has_lines = false;
  for (size_t at = 0; at < row.length; at++) {
    cells += row.bytes[at] == '\t';
    if (row.bytes[at] != '\n' && row.bytes[at] != '\r')
      continue;
    if (!has_lines && cells != width)
      return false;
    has_lines = true;
    cells = 1;
  }
  return has_lines && cells == width && width > 1;
}
