#include "format/csv/batch.h"

#include "format/cell/short_number.h"
#include "format/csv/scan.h"

static inline Text raw_cell(const CsvRows *rows, uint32_t row, uint32_t position) {
  return csv_raw_cell(rows->bytes, rows->marks + rows->first_marks[row] + position);
}

/* Quotes keep the text of a null as text, in a column that can hold text. */
bool csv_cell_text(const CsvRows *rows, uint32_t row, const CsvColumn *column, Text *text) {
  Text raw = *text = raw_cell(rows, row, column->position);
  if (csv_is_quoted(raw))
    *text = csv_unquote(raw, rows->room == NULL ? NULL : rows->room + (raw.bytes - rows->bytes));
  return rows->null.bytes == NULL || (csv_is_quoted(raw) && column->type.kind == CELL_TEXT) ||
         !text_equal(*text, rows->null);
}

static Value text_cell(const CsvRows *rows, uint32_t row, const CsvColumn *column) {
  Text text;
  bool is_text = csv_cell_text(rows, row, column, &text);
  if (column->is_padding && text.length == 0)
    return value_nil();
  return is_text ? value_text(text) : value_null();
}

static void decode_text(Column *column) {
  const CsvRows rows = *(const CsvRows *)column->source;
  const CsvColumn *own = &rows.columns[column->number];
  bool is_plain = rows.null.bytes == NULL && !own->is_padding;
  uint32_t position = own->position;
  Value *cells = column->cells;
  for (uint32_t row = 0; row < rows.count; row++) {
    Text raw = raw_cell(&rows, row, position);
    cells[row] = is_plain && raw.bytes[0] != '"' ? value_text(raw) : text_cell(&rows, row, own);
  }
}

/* Reads short, plain numbers from `row` on, and returns the first row that has anything else. */
static uint32_t read_short_numbers(const CsvRows *shared, const CsvColumn *column, uint32_t row,
                                   Value *cells) {
  const CsvRows rows = *shared;
  const CellType type = column->type;
  uint32_t position = column->position;
  bool doubts_three = type.decimal == 0 && type.point_may_group;
  char point = (char)(type.decimal == 0 ? '.' : type.decimal);
  for (ShortNumber number = {0}; row < rows.count; row++) {
    Text raw = raw_cell(&rows, row, position);
    if (type.kind == CELL_INTEGER ? !short_integer_read(raw, &number)
                                  : !short_decimal_read(raw, point, &number))
      break;
    if ((type.is_inferred && number.has_leading_zero) || (doubts_three && number.decimals == 3))
      break;
    cells[row] = type.kind == CELL_INTEGER ? value_integer(number.digits)
                                           : value_float(short_number_as_float(number));
  }
  return row;
}

static bool may_be_short_numbers(const CsvRows *rows, const CsvColumn *column) {
  Text null = rows->null;
  bool null_is_digits = null.length > 0 && is_digit(null.bytes[0]);
  return (column->type.kind == CELL_INTEGER || column->type.kind == CELL_NUMBER) && !null_is_digits;
}

/* Returns the first row whose cell does not fit, or the count. */
static uint32_t read_typed(const CsvRows *rows, const CsvColumn *column, Value *cells, char *rooms,
                           Problem *problem) {
  bool tries_short = may_be_short_numbers(rows, column);
  for (uint32_t row = 0;; row++) {
    row = tries_short ? read_short_numbers(rows, column, row, cells) : row;
    if (row == rows->count)
      return row;
    Text text;
    char *room = rooms + (column->type.kind == CELL_DATE ? (size_t)row * CELL_ROOM : 0);
    cells[row] = value_null();
    if (csv_cell_text(rows, row, column, &text) &&
        !cell_read(&column->type, text, room, &cells[row], problem))
      return row;
  }
}

static bool fill_column(CsvRows *rows, uint32_t number, Column *column, Value key, Arena *arena,
                        Problem *problem) {
  const CsvColumn *own = &rows->columns[number];
  if (own->type.kind == CELL_TEXT) {
    *column = (Column){column->cells, decode_text, rows, number, !own->is_padding};
    return true;
  }
  column->is_full = true;
  char *rooms = arena_alloc(arena, (own->type.kind == CELL_DATE ? rows->count : 1) * CELL_ROOM);
  if (rooms == NULL)
    return false;
  uint32_t fitting = read_typed(rows, own, column->cells, rooms, problem);
  if (fitting < rows->count)
    shape_blame_column(key, problem);
  rows->count = fitting;
  return true;
}

bool csv_batch_make(CsvRows *rows, const Shape *shape, Arena *arena, Batch *batch,
                    Problem *problem) {
  if (!batch_new(batch, arena, shape, rows->count))
    return false;
  for (uint32_t i = 0; i < shape->count; i++) {
    if (!fill_column(rows, i, batch->columns[i], shape->fields[i].key, arena, problem))
      return false;
  }
  batch->size = rows->count;
  batch->selection = selection_all(rows->count);
  return true;
}
