#include "format/xlsx/encoder.h"

#include "base/date.h"
#include "base/decimal.h"
#include "base/memory.h"
#include "format/cell/scalar_text.h"
#include "format/cell/time.h"
#include "format/cell/timestamp.h"
#include "format/cell/write.h"
#include "format/xlsx/grid.h"
#include "format/xlsx/text.h"

#define APPEND(bytes, literal) buffer_append((bytes), (literal), sizeof(literal) - 1)

enum { LONGEST_TEXT = 32767 }; /* in units of UTF-16 */

typedef struct Styled {
  const CellType *type; /* or NULL */
  int64_t style;
} Styled;

typedef struct XlsxEncoder {
  Encoder encoder;
  XlsxEncoding encoding;
  TableColumns table;
  Styled *columns; /* NULL until the sheet has been opened */
  uint32_t rows;
  char number[NUMBER_TEXT_SIZE]; /* of the last row */
  size_t number_length;
  Arena arena, cell_arena;
} XlsxEncoder;

static void append_integer(Buffer *bytes, int64_t integer) {
  char text[NUMBER_TEXT_SIZE];
  buffer_append(bytes, text, number_format_integer(integer, text));
}

/* Values as a sheet has them */

static bool refuse(Text shown, const char *cause, Problem *problem) {
  return problem_set(problem, PROBLEM_DATA, "%s %s; give the type as \"text\"",
                     text_excerpt(shown).string, cause);
}

static bool check_integer(Value value, Problem *problem) {
  char text[NUMBER_TEXT_SIZE];
  return value.type != VALUE_INTEGER ||
         (value.as.integer <= SHEET_GREATEST_INTEGER &&
          value.as.integer >= -SHEET_GREATEST_INTEGER) ||
         refuse((Text){text, scalar_format(&value, text)},
                "would be rounded in a sheet, which holds integers up to 2^53", problem);
}

static bool check_digits(Text numeral, Problem *problem) {
  size_t digits = 0, significant = 0;
  for (size_t i = 0; i < numeral.length; i++) {
    bool counts = is_digit(numeral.bytes[i]) && numeral.bytes[i] != '0';
    digits += counts || (digits > 0 && numeral.bytes[i] == '0');
    significant = counts ? digits : significant;
  }
  return significant <= 15 ||
         refuse(numeral, "would be rounded in a sheet, which holds 15 digits", problem);
}

static bool check_text(Text text, Problem *problem) {
  size_t units = 0;
  for (size_t i = 0; text.length > LONGEST_TEXT && i < text.length; i++)
    units += ((text.bytes[i] & 0xC0) != 0x80) + ((unsigned char)text.bytes[i] >= 0xF0);
  return scalar_check_utf8(text, problem) &&
         (units <= LONGEST_TEXT ||
          problem_set(problem, PROBLEM_DATA,
                      "%s is longer than the %d characters that a cell holds",
                      text_excerpt(text).string, LONGEST_TEXT));
}

/* Such text is refused as it is, since no type of timestamps would help. */
static bool is_too_fine(Value value) {
  ParsedDate parsed = {0};
  return value.type == VALUE_TEXT && date_parse(value_as_text(value), &parsed) == DATE_OK &&
         parsed.moment.nanosecond % NANOSECONDS_A_MILLISECOND != 0;
}

/* Makes a date or a timestamp the count of days that its zone's clocks show. */
static bool count_days(Styled *styled, Value *value, Arena *arena, Problem *problem) {
  CellType plain = *styled->type;
  ParsedDate parsed = {0};
  plain.format = (Text){0};
  if (!is_too_fine(*value) && !cell_write(&plain, value, arena, problem))
    return false;
  if (value_is_missing(*value))
    return true;
  Text text = value_as_text(*value);
  if (date_parse(text, &parsed) != DATE_OK || parsed.moment.year < 1900)
    return refuse(text, "is before 1900, where a sheet's days start", problem);
  if (parsed.moment.nanosecond % NANOSECONDS_A_MILLISECOND != 0)
    return refuse(text, "is finer than the milliseconds that a sheet holds", problem);
  styled->style += parsed.moment.nanosecond != 0;
  *value = value_float(serial_of_moment(&parsed.moment));
  return true;
}

static bool apply_type(Styled *styled, Value *value, Arena *arena, Problem *problem) {
  const CellType *type = styled->type;
  if ((type->kind == CELL_DATE || type->kind == CELL_TIMESTAMP) && styled->style != 0)
    return count_days(styled, value, arena, problem);
  return (type->kind != CELL_NUMBER || check_integer(*value, problem)) &&
         cell_write(type, value, arena, problem) &&
         (type->kind != CELL_SCALED || check_digits(value_as_text(*value), problem));
}

/* Cells and rows */

/* The tag is left open. */
static void start_cell(const XlsxEncoder *xlsx, uint32_t column, int64_t style, Buffer *bytes) {
  ColumnLetters letters = column_letters(column);
  APPEND(bytes, "<c r=\"");
  buffer_append(bytes, letters.string, strlen(letters.string));
  buffer_append(bytes, xlsx->number, xlsx->number_length);
  if (style != 0) {
    APPEND(bytes, "\" s=\"");
    append_integer(bytes, style);
  }
}

/* A string in its cell is never taken for a formula, and needs no table that grows. */
static bool write_text(Text text, Buffer *bytes, Problem *problem) {
  if (!check_text(text, problem))
    return false;
  APPEND(bytes, "\" t=\"inlineStr\"><is><t");
  if (text.length > 0 &&
      ((unsigned char)text.bytes[0] <= ' ' || (unsigned char)text.bytes[text.length - 1] <= ' '))
    APPEND(bytes, " xml:space=\"preserve\"");
  APPEND(bytes, ">");
  xlsx_escape(text, bytes);
  APPEND(bytes, "</t></is></c>");
  return true;
}

static bool write_scalar(Value value, Buffer *bytes, Problem *problem) {
  char room[NUMBER_TEXT_SIZE];
  Text text = value.type == VALUE_NUMERAL ? value_as_text(value)
                                          : (Text){room, scalar_format(&value, room)};
  if (value_is_table(value))
    return problem_set(problem, PROBLEM_DATA,
                       "a sheet's cell cannot hold a table; use flatten or weir.to_json");
  if (text.length == 0)
    return scalar_refuse(value, "a cell", problem);
  if (value.type == VALUE_BOOLEAN) {
    APPEND(bytes, "\" t=\"b");
    text = text_of(value.as.boolean ? "1" : "0");
  }
  APPEND(bytes, "\"><v>");
  buffer_append(bytes, text.bytes, text.length);
  APPEND(bytes, "</v></c>");
  return check_integer(value, problem);
}

static bool write_cell(XlsxEncoder *xlsx, uint32_t column, Styled styled, Value value,
                       Buffer *bytes, Problem *problem) {
  if (styled.type != NULL && !value_is_missing(value) &&
      !apply_type(&styled, &value, &xlsx->cell_arena, problem))
    return false;
  if (value_is_missing(value))
    return true;
  start_cell(xlsx, column, styled.style, bytes);
  return value.type == VALUE_TEXT ? write_text(value_as_text(value), bytes, problem)
                                  : write_scalar(value, bytes, problem);
}

static bool write_row(XlsxEncoder *xlsx, Lane lane, bool is_header, Buffer *bytes,
                      Problem *problem) {
  const TableColumns *table = &xlsx->table;
  if (xlsx->rows == SHEET_ROWS)
    return problem_set(problem, PROBLEM_LIMIT, "a sheet holds %d rows, its header among them",
                       SHEET_ROWS);
  arena_reset(&xlsx->cell_arena);
  xlsx->number_length = number_format_integer(xlsx->rows + 1, xlsx->number);
  APPEND(bytes, "<row r=\"");
  buffer_append(bytes, xlsx->number, xlsx->number_length);
  APPEND(bytes, "\">");
  size_t start = bytes->length;
  for (uint32_t i = 0; i < table->width; i++) {
    Styled styled = is_header ? (Styled){NULL, xlsx->encoding.header_style} : xlsx->columns[i];
    if (table->cells[i] != NULL &&
        !write_cell(xlsx, i, styled, table->cells[i][lane], bytes, problem))
      return shape_blame_column(
          table->names != NULL ? table->names[i] : value_integer((int64_t)i + 1), problem);
  }
  if (bytes->length == start) {
    start_cell(xlsx, 0, xlsx->encoding.kept_style, bytes);
    APPEND(bytes, "\"/>");
  }
  APPEND(bytes, "</row>");
  xlsx->rows++;
  return true;
}

/* The opening */

static bool find_types(XlsxEncoder *xlsx) {
  const TableColumns *table = &xlsx->table;
  Typings typings = xlsx->encoding.typings;
  const Shape *shape = NULL;
  if (table->names != NULL &&
      (shape = shape_of_names(&xlsx->arena, value_array(table->names, table->width, false))) ==
          NULL)
    return false;
  xlsx->columns = ARENA_NEW(&xlsx->arena, Styled, table->width);
  for (uint32_t i = 0; xlsx->columns != NULL && i < table->width; i++)
    xlsx->columns[i] = (Styled){0};
  for (uint32_t i = 0; xlsx->columns != NULL && i < typings.count; i++) {
    Value key = typings.items[i].column;
    int64_t column = key.type == VALUE_INTEGER ? key.as.integer - 1
                     : shape != NULL           ? shape_find(shape, key)
                                               : -1;
    if (column >= 0 && column < table->width)
      xlsx->columns[column] =
          (Styled){&typings.items[i].type, xlsx->encoding.styles.as.items[i].as.integer};
  }
  return xlsx->columns != NULL;
}

/* A spreadsheet shows #### for a time that its column has no room for. */
static void write_widths(const XlsxEncoder *xlsx, Buffer *bytes) {
  enum { LEAST = 12, OF_TIME = 24, MOST = 50, MARGIN = 2 };
  APPEND(bytes, "<cols>");
  for (uint32_t i = 0; i < xlsx->table.width; i++) {
    const CellType *type = xlsx->columns[i].type;
    const Value *name = xlsx->table.names != NULL ? &xlsx->table.names[i] : NULL;
    int64_t width =
        type != NULL && (type->kind == CELL_TIMESTAMP || type->format.length > 0) ? OF_TIME : LEAST;
    if (name != NULL && name->type == VALUE_TEXT && name->length + MARGIN > width)
      width = name->length + MARGIN < MOST ? name->length + MARGIN : MOST;
    APPEND(bytes, "<col min=\"");
    append_integer(bytes, i + 1);
    APPEND(bytes, "\" max=\"");
    append_integer(bytes, i + 1);
    APPEND(bytes, "\" width=\"");
    append_integer(bytes, width);
    APPEND(bytes, "\" customWidth=\"1\"/>");
  }
  APPEND(bytes, "</cols>");
}

static bool open_sheet(XlsxEncoder *xlsx, Buffer *bytes, Problem *problem) {
  TableColumns *table = &xlsx->table;
  if (table->width > SHEET_COLUMNS)
    return problem_set(problem, PROBLEM_LIMIT, "a sheet holds %d columns, not %u", SHEET_COLUMNS,
                       table->width);
  if (!find_types(xlsx))
    return problem_no_memory(problem);
  APPEND(bytes, "<?xml version=\"1.0\" encoding=\"UTF-8\" standalone=\"yes\"?>\n"
                "<worksheet xmlns=\"http://schemas.openxmlformats.org/spreadsheetml/2006/main\">");
  if (table->width > 0)
    write_widths(xlsx, bytes);
  APPEND(bytes, "<sheetData>");
  if (!xlsx->encoding.has_header || table->names == NULL || table->width == 0)
    return true;
  table_columns_point_at(table, table->names);
  return write_row(xlsx, 0, true, bytes, problem);
}

/* Batches */

static bool write_item(XlsxEncoder *xlsx, const Batch *batch, Lane lane, Buffer *bytes,
                       Problem *problem) {
  Value row;
  return table_columns_take_row(&xlsx->table, batch, lane, "a sheet's", &row, problem) &&
         (xlsx->columns != NULL || open_sheet(xlsx, bytes, problem)) &&
         table_columns_point_at_row(&xlsx->table, row, problem) &&
         write_row(xlsx, 0, false, bytes, problem);
}

static uint32_t encode(Encoder *encoder, const Batch *batch, Buffer *bytes, Problem *problem) {
  XlsxEncoder *xlsx = (XlsxEncoder *)encoder;
  uint32_t opening = xlsx->columns == NULL; /* rows that settle the header */
  bool by_columns = false;
  for (uint32_t i = 0; i < batch->selection.count; i++) {
    Lane lane = batch->selection.lanes[i];
    size_t start = bytes->length;
    if (i == opening)
      by_columns = table_columns_point_at_batch(&xlsx->table, batch);
    bool written = by_columns ? write_row(xlsx, lane, false, bytes, problem)
                              : write_item(xlsx, batch, lane, bytes, problem);
    if (!encoder_keep_item(written, bytes, start, problem))
      return i;
  }
  return batch->selection.count;
}

/* With no row, the names were only ever given or read, and Lua has seen that a sheet holds them. */
static void finish(Encoder *encoder, Buffer *bytes) {
  XlsxEncoder *xlsx = (XlsxEncoder *)encoder;
  Problem unused;
  if (xlsx->columns == NULL && !open_sheet(xlsx, bytes, &unused))
    bytes->failed = true;
  APPEND(bytes, "</sheetData></worksheet>");
}

static size_t whole_items(const Encoder *encoder, Text bytes) {
  (void)encoder;
  return bytes.length; /* nobody asks it of bytes that are packed */
}

static void free_encoder(Encoder *encoder) {
  XlsxEncoder *xlsx = (XlsxEncoder *)encoder;
  table_columns_free(&xlsx->table);
  arena_free(&xlsx->arena);
  arena_free(&xlsx->cell_arena);
  memory_free(xlsx);
}

Encoder *xlsx_encoder_new(const XlsxEncoding *encoding) {
  static const EncoderClass class = {
      .encode = encode, .finish = finish, .whole_items = whole_items, .free = free_encoder};
  XlsxEncoder *xlsx = memory_zeroed(1, sizeof *xlsx);
  if (xlsx == NULL)
    return NULL;
  xlsx->encoder.class = &class;
  xlsx->encoding = *encoding;
  if (table_columns_open(&xlsx->table, &encoding->plan) &&
      typings_copy(&xlsx->encoding.typings, &xlsx->arena) &&
      value_copy(&xlsx->encoding.styles, &xlsx->arena))
    return &xlsx->encoder;
  free_encoder(&xlsx->encoder);
  return NULL;
}
