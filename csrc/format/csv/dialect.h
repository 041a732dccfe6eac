/* How one CSV file spells its cells, which the reader and the writer must agree on. */
#ifndef WEIR_FORMAT_CSV_DIALECT_H
#define WEIR_FORMAT_CSV_DIALECT_H

#include "format/cell/cell.h"

/* The separators that a reader tries if it is given none. */
#define CSV_USUAL_SEPARATORS ",;\t|"

/* The spaces and tabs around a cell, outside its quotes, that are no part of it. */
typedef enum CsvTrim { CSV_TRIM_NONE, CSV_TRIM_FRONT, CSV_TRIM_BOTH } CsvTrim;

typedef struct CsvDialect {
  char separator;
  char quote;  /* 0 if there is none */
  char escape; /* makes text of a quote, a separator, a line end or itself; 0 if there is none */
  CsvTrim trim;
  Value nulls; /* an array of the texts of a null, which may be empty */
} CsvDialect;

static inline bool csv_is_quoted(const CsvDialect *dialect, Text cell) {
  return cell.length > 0 && cell.bytes[0] == dialect->quote && dialect->quote != 0;
}

static inline bool csv_is_space(const CsvDialect *dialect, char byte) {
  return (byte == ' ' || byte == '\t') && byte != dialect->separator;
}

static inline bool csv_is_null(const CsvDialect *dialect, Text text) {
  return cell_is_null(dialect->nulls, text);
}

/* Whether the byte has a meaning that quotes or an escape take away. */
static inline bool csv_is_special(const CsvDialect *dialect, char byte) {
  return byte == dialect->separator || byte == '\n' || byte == '\r' ||
         (byte != 0 && (byte == dialect->quote || byte == dialect->escape));
}

/* A cell as it is written, without the spaces that the dialect trims. */
Text csv_trim(const CsvDialect *dialect, Text raw);

/*
 * The text of a trimmed cell. If it has doubled quotes or escapes, that is made in `room`, of the
 * cell's length; with NULL for that, they stay.
 */
Text csv_unquote(const CsvDialect *dialect, Text cell, char *room);

/* The separator that a line such as "sep=;" names, as Excel has it; or 0. The line has no end. */
char csv_read_hint(Text line);

/*
 * Whether a row, without its end, may as well be several rows of tab-separated text that knows no
 * quoting: its first and its last line each have the tabs of a whole row.
 */
bool csv_may_be_plain_rows(Text row, uint32_t width);

#endif
