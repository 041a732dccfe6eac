#include "format/csv/batch.h"

#include "base/decimal.h"
#include "format/cell/number.h"
#include "format/cell/short_number.h"
#include "format/csv/scan.h"

static inline Text raw_cell(const CsvRows *rows, uint32_t row, uint32_t position) {
  return csv_raw_cell(rows->bytes, rows->marks + rows->first_marks[row] + position);
}

/* Quotes keep the text of a null as text, in a column that can hold text. */
bool csv_cell_text(const CsvRows *rows, uint32_t row, const CsvColumn *column, Text *text) {
  const CsvDialect *dialect = &rows->dialect;
  *text = text_of("");
  if (column->is_padding && column->position >= rows->widths[row])
    return true;
  Text cell = raw_cell(rows, row, column->position);
  if (dialect->trim != CSV_TRIM_NONE || dialect->escape != 0)
    cell = csv_trim(dialect, cell);
  bool is_quoted = csv_is_quoted(dialect, cell);
  *text = cell;
  if (is_quoted || dialect->escape != 0)
    *text = csv_unquote(dialect, cell,
                        rows->room == NULL ? NULL : rows->room + (cell.bytes - rows->bytes));
  return (is_quoted && column->type.kind == CELL_TEXT) ||
         !csv_is_null(dialect, is_quoted ? *text : cell);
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
  const CsvDialect *dialect = &rows.dialect;
  uint32_t position = own->position;
  Value *cells = column->cells;
  if (dialect->nulls.length > 0 || dialect->trim != CSV_TRIM_NONE || dialect->escape != 0 ||
      own->is_padding) {
    for (uint32_t row = 0; row < rows.count; row++)
      cells[row] = text_cell(&rows, row, own);
    return;
  }
  char quote = dialect->quote;
  for (uint32_t row = 0; row < rows.count; row++) {
    Text raw = raw_cell(&rows, row, position);
    cells[row] = raw.bytes[0] != quote ? value_text(raw) : text_cell(&rows, row, own);
  }
}

/* Reads short, plain numbers from `row` on, and returns the first row that has anything else. */
static ALWAYS_INLINE uint32_t read_short(CellKind kind, const CsvRows *shared, uint32_t which,
                                         uint32_t row, Value *cells) {
  const CsvRows rows = *shared;
  const CellType type = rows.columns[which].type;
  uint32_t position = rows.columns[which].position;
  bool doubts_three = type.decimal == 0 && rows.spellings[which] != SPELLING_POINT_MAY_GROUP;
  char point = (char)(type.decimal == 0 ? '.' : type.decimal);
  for (ShortNumber number = {0}; row < rows.count; row++) {
    Text raw = raw_cell(&rows, row, position);
    if (kind == CELL_INTEGER ? !short_integer_read(raw, &number)
                             : !short_decimal_read(raw, point, &number))
      break;
    if ((type.is_inferred && number.has_leading_zero) ||
        (doubts_three && number.decimals == 3 && number.digits >= 1000 && number.digits < 1000000))
      break;
    if (kind == CELL_SCALED &&
        ((int)number.decimals > type.scale ||
         __builtin_mul_overflow(number.digits, decimal_powers[type.scale - (int)number.decimals],
                                &number.digits)))
      break;
    cells[row] = kind == CELL_NUMBER ? value_float(short_number_as_float(number))
                                     : value_integer(number.digits);
  }
  return row;
}

static uint32_t read_short_numbers(const CsvRows *rows, uint32_t which, uint32_t row,
                                   Value *cells) {
  switch (rows->columns[which].type.kind) {
  case CELL_INTEGER:
    return read_short(CELL_INTEGER, rows, which, row, cells);
  case CELL_NUMBER:
    return read_short(CELL_NUMBER, rows, which, row, cells);
  default:
    return read_short(CELL_SCALED, rows, which, row, cells);
  }
}

static bool has_decimals(CellKind kind) {
  return kind == CELL_NUMBER || kind == CELL_SCALED;
}

static bool may_be_short_numbers(const CsvRows *rows, const CsvColumn *column) {
  Value nulls = rows->dialect.nulls;
  for (uint32_t i = 0; i < nulls.length; i++) {
    if (nulls.as.items[i].length > 0 && is_digit(nulls.as.items[i].as.bytes[0]))
      return false;
  }
  return (column->type.kind == CELL_INTEGER || has_decimals(column->type.kind)) &&
         !column->is_padding;
}

/* 1.000 is one, unless its column has decimal commas. */
static bool check_spelling(const CsvRows *rows, uint32_t which, Text text, Problem *problem) {
  const CellType *type = &rows->columns[which].type;
  if (!has_decimals(type->kind) || type->decimal != 0 || type->point_may_group)
    return true;
  Spelling spelling = cell_number_spelling(cell_trim(text)), before = rows->spellings[which];
  if (spelling == SPELLING_PLAIN || spelling == before)
    return true;
  if (before == SPELLING_PLAIN && !rows->is_copy) {
    rows->spellings[which] = (uint8_t)spelling;
    return true;
  }
  return problem_set(problem, PROBLEM_USAGE,
                     spelling == SPELLING_COMMA
                         ? "%s has a decimal comma, so an earlier cell such as 1.000 has two "
                           "readings: set decimal = \",\" if its point parts thousands"
                         : "%s has two readings, since an earlier cell has a decimal comma: set "
                           "decimal = \",\" if its point parts thousands",
                     text_excerpt(text).string);
}

static bool read_cell(const CsvRows *rows, uint32_t which, Text text, char *room, Value *cell,
                      Problem *problem) {
  if (cell_read(&rows->columns[which].type, text, room, cell, problem))
    return check_spelling(rows, which, text, problem);
  CellType type = rows->columns[which].type;
  if (!rows->tolerates || !type.is_inferred)
    return false;
  type.kind = CELL_NUMBER;
  if (!cell_read(&type, text, room, cell, problem))
    *cell = value_text(text);
  return true;
}

/* Returns the first row whose cell does not fit, or the count. */
static uint32_t read_typed(const CsvRows *rows, uint32_t which, Value *cells, char *rooms,
                           Problem *problem) {
  const CsvColumn *column = &rows->columns[which];
  bool tries_short = may_be_short_numbers(rows, column);
  for (uint32_t row = 0;; row++) {
    row = tries_short ? read_short_numbers(rows, which, row, cells) : row;
    if (row == rows->count)
      return row;
    Text text;
    char *room = rooms + (column->type.kind == CELL_DATE ? (size_t)row * CELL_ROOM : 0);
    cells[row] = value_null();
    if (csv_cell_text(rows, row, column, &text) &&
        !read_cell(rows, which, text, room, &cells[row], problem))
      return row;
  }
}

static bool fill_column(CsvRows *rows, uint32_t number, Column *column, Value key, Arena *arena,
                        Problem *problem) {
  const CsvColumn *own = &rows->columns[number];
  if (own->position == CSV_NOWHERE) {
    memset(column->cells, 0, rows->count * sizeof *column->cells);
    return true;
  }
  if (own->type.kind == CELL_TEXT) {
    *column = (Column){column->cells, decode_text, rows, number, .is_full = !own->is_padding};
    return true;
  }
  column->is_full = true;
  char *rooms = arena_alloc(arena, (own->type.kind == CELL_DATE ? rows->count : 1) * CELL_ROOM);
  if (rooms == NULL)
    return false;
  uint32_t fitting = read_typed(rows, number, column->cells, rooms, problem);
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
