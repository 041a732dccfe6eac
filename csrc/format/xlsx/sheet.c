#include "format/xlsx/sheet.h"

#include "base/number.h"
#include "format/cell/cell.h"
#include "format/xlsx/grid.h"

/* worksheet, sheetData, row, c, and then v, f or is. */
enum { ROOT_DEPTH = 1, DATA_DEPTH, ROW_DEPTH, CELL_DEPTH, VALUE_DEPTH };

static SheetMark end_of_queue(const Sheet *sheet) {
  return (SheetMark){sheet->gone.cells + BUFFER_COUNT(&sheet->cells, SheetCell),
                     sheet->gone.text + sheet->text.length};
}

static bool append(Sheet *sheet, Buffer *buffer, const void *bytes, size_t length) {
  return buffer_append(buffer, bytes, length) || problem_no_memory(&sheet->xml.problem);
}

/* Digits alone; -1 for any other text, and for a number that no sheet has. */
static int64_t read_count(const char *digits) {
  int64_t count = is_digit(*digits) ? 0 : -1;
  for (; count >= 0 && *digits != '\0'; digits++)
    count = is_digit(*digits) && count < INT32_MAX ? count * 10 + (*digits - '0') : -1;
  return count;
}

/* Rows */

static bool start_row(Sheet *sheet, const char **attributes) {
  int64_t number = sheet->row.number + 1;
  for (; *attributes != NULL; attributes += 2)
    number = xml_is(attributes[0], "r") ? read_count(attributes[1]) : number;
  if (number > SHEET_ROWS)
    return problem_set(&sheet->xml.problem, PROBLEM_LIMIT, "a sheet has at most %d rows",
                       SHEET_ROWS);
  if (number <= sheet->row.number)
    return xml_refuse(&sheet->xml, "its rows are out of order");
  sheet->row = (SheetRow){.number = (uint32_t)number, .start = end_of_queue(sheet)};
  sheet->in_row = sheet->is_blank = true;
  sheet->next_column = 0;
  return true;
}

static bool check_row_length(Sheet *sheet, size_t more) {
  size_t length = end_of_queue(sheet).text - sheet->row.start.text + sheet->row.shared_bytes;
  return length + more <= sheet->options->table.max_row ||
         problem_set(&sheet->xml.problem, PROBLEM_LIMIT,
                     "the row is longer than %zu bytes; to read it, raise max_row",
                     sheet->options->table.max_row);
}

static bool end_row(Sheet *sheet) {
  sheet->in_row = false;
  if (!sheet->is_blank && sheet->row.number > sheet->options->table.skip)
    return append(sheet, &sheet->rows, &sheet->row, sizeof sheet->row);
  sheet->cells.length = (sheet->row.start.cells - sheet->gone.cells) * sizeof(SheetCell);
  sheet->text.length = sheet->row.start.text - sheet->gone.text;
  return true;
}

/* Cells */

/* Of a reference such as "B7", from 0. */
static int64_t read_column(const char *reference) {
  int64_t number = 0;
  for (; number <= SHEET_COLUMNS && (unsigned)((*reference | 0x20) - 'a') < 26; reference++)
    number = number * 26 + ((*reference | 0x20) - 'a' + 1);
  return number - 1;
}

static bool read_content(Sheet *sheet, const char *type) {
  static const struct {
    const char *type;
    Content content;
  } contents[] = {{"s", CONTENT_SHARED},  {"n", CONTENT_NUMBER},  {"inlineStr", CONTENT_TEXT},
                  {"str", CONTENT_TEXT},  {"b", CONTENT_BOOLEAN}, {"e", CONTENT_ERROR},
                  {"d", CONTENT_ISO_TIME}};
  for (size_t i = 0; i < sizeof contents / sizeof *contents; i++) {
    sheet->cell.content = (uint8_t)contents[i].content;
    if (xml_is(type, contents[i].type))
      return true;
  }
  return xml_refuse(&sheet->xml, "a cell is of no known type");
}

static bool start_cell(Sheet *sheet, const char **attributes) {
  int64_t column = sheet->next_column, style = 0;
  sheet->cell = (SheetCell){.content = CONTENT_NUMBER, .look = LOOK_PLAIN};
  for (; *attributes != NULL; attributes += 2) {
    if (xml_is(attributes[0], "r"))
      column = read_column(attributes[1]);
    else if (xml_is(attributes[0], "s"))
      style = read_count(attributes[1]);
    else if (xml_is(attributes[0], "t") && !read_content(sheet, attributes[1]))
      return false;
  }
  if (column >= SHEET_COLUMNS)
    return problem_set(&sheet->xml.problem, PROBLEM_LIMIT, "a sheet has at most %d columns",
                       SHEET_COLUMNS);
  if (column < sheet->next_column)
    return xml_refuse(&sheet->xml, "its cells are out of order");
  if (style >= 0 && (size_t)style < sheet->options->looks.length)
    sheet->cell.look = sheet->options->looks.bytes[style];
  if (sheet->cell.look == LOOK_KEPT) {
    sheet->cell.look = LOOK_PLAIN;
    sheet->is_blank = false;
  }
  sheet->cell.column = (uint16_t)column;
  sheet->next_column = (uint32_t)column + 1;
  sheet->cell_text = end_of_queue(sheet).text;
  sheet->in_cell = true;
  sheet->has_formula = sheet->has_value = false;
  return true;
}

static bool read_number(Text text, Value *value) {
  int64_t integer = 0;
  double real = 0;
  if (number_parse_integer(text, &integer) == NUMBER_OK)
    *value = value_integer(integer);
  else if (number_parse_float(text, &real) != NUMBER_OK)
    return false;
  else if (fabs(real) <= (double)SHEET_GREATEST_INTEGER && real == (double)(int64_t)real)
    *value = value_integer((int64_t)real);
  else
    *value = value_float(real);
  return true;
}

/* False if the text is none that the cell's type may have. */
static bool read_scalar(const Sheet *sheet, Text text, SheetCell *cell) {
  int64_t number = 0;
  if (cell->content == CONTENT_NUMBER)
    return read_number(text, &cell->value);
  if (cell->content == CONTENT_BOOLEAN) {
    cell->value = value_boolean(text_equal(text, text_of("1")) ||
                                text_equal_in_any_case(text, text_of("true")));
    return cell->value.as.boolean || text_equal(text, text_of("0")) ||
           text_equal_in_any_case(text, text_of("false"));
  }
  if (number_parse_integer(text, &number) != NUMBER_OK ||
      !shared_strings_find(sheet->options->strings, number, &text))
    return false;
  cell->value = value_text(text);
  return true;
}

/* Whether the cell had only spaces. */
static bool trim_cell(const Sheet *sheet, SheetCell *cell) {
  if (cell->value.type != VALUE_TEXT || cell->value.length == 0)
    return false;
  Text whole = value_as_text(sheet_value(sheet, cell)), text = cell_trim(whole);
  if (cell->content >= CONTENT_TEXT)
    cell->value.as.integer += text.bytes - whole.bytes;
  else
    cell->value.as.bytes = text.bytes;
  cell->value.length = (uint32_t)text.length;
  return text.length == 0;
}

static bool add_cell(Sheet *sheet) {
  bool was_spaces = sheet->options->trims && trim_cell(sheet, &sheet->cell);
  if (was_spaces || (sheet->has_formula && sheet_cell_is_empty(&sheet->cell))) {
    sheet->cell.content = CONTENT_SHARED;
    sheet->cell.value = value_text(text_of(""));
  }
  sheet->is_blank &= sheet_cell_is_blank(&sheet->cell);
  sheet->row.count++;
  return append(sheet, &sheet->cells, &sheet->cell, sizeof sheet->cell);
}

/* A number that is none, such as NaN, counts as an error in its cell. */
static bool end_cell(Sheet *sheet) {
  SheetCell *cell = &sheet->cell;
  size_t start = sheet->cell_text - sheet->gone.text;
  Text text = start < sheet->text.length ? cell_trim(text_after(buffer_text(&sheet->text), start))
                                         : text_of("");
  sheet->in_cell = false;
  if (cell->content == CONTENT_TEXT ? !sheet->has_value : text.length == 0) {
    sheet->text.length = start;
    cell->content = CONTENT_UNCOMPUTED;
    return !sheet->has_formula || add_cell(sheet);
  }
  if (cell->content < CONTENT_TEXT && read_scalar(sheet, text, cell)) {
    sheet->text.length = start;
    sheet->row.shared_bytes += cell->content == CONTENT_SHARED ? cell->value.length : 0;
    return check_row_length(sheet, 0) && add_cell(sheet);
  }
  if (cell->content == CONTENT_SHARED)
    return xml_refuse(&sheet->xml, "a cell refers to a shared string that is not there");
  cell->content = cell->content < CONTENT_TEXT ? CONTENT_ERROR : cell->content;
  xlsx_unescape(&sheet->text, start);
  cell->value = (Value){.as.integer = (int64_t)sheet->cell_text,
                        .length = (uint32_t)(sheet->text.length - start),
                        .type = VALUE_TEXT};
  return add_cell(sheet);
}

/* Elements */

static void start_in_cell(Sheet *sheet, const char *name) {
  if (sheet->xml.depth > VALUE_DEPTH) {
    if (sheet->in_string)
      rich_text_pass(&sheet->rich, name, true);
    return;
  }
  sheet->in_value = xml_is(name, "v");
  sheet->in_string = xml_is(name, "is");
  sheet->has_formula |= xml_is(name, "f");
  if (sheet->in_string) { /* it stands for any value before it */
    sheet->text.length = sheet->cell_text - sheet->gone.text;
    sheet->cell.content = CONTENT_TEXT;
  }
  sheet->has_value |= sheet->in_value || sheet->in_string;
}

static bool start_element(Xml *xml, const char *name, const char **attributes) {
  Sheet *sheet = (Sheet *)xml;
  if (sheet->in_cell)
    start_in_cell(sheet, name);
  else if (xml->depth == CELL_DEPTH && sheet->in_row && xml_is(name, "c"))
    return start_cell(sheet, attributes);
  else if (xml->depth == ROW_DEPTH && sheet->in_data && xml_is(name, "row"))
    return start_row(sheet, attributes);
  else if (xml->depth == DATA_DEPTH)
    sheet->in_data = xml_is(name, "sheetData");
  else if (xml->depth == ROOT_DEPTH && !xml_is(name, "worksheet"))
    return xml_refuse(xml, "the sheet's part is no worksheet");
  return true;
}

static bool end_element(Xml *xml, const char *name) {
  Sheet *sheet = (Sheet *)xml;
  if (xml->depth == CELL_DEPTH && sheet->in_cell)
    return end_cell(sheet);
  if (xml->depth == ROW_DEPTH && sheet->in_row)
    return end_row(sheet);
  if (xml->depth == VALUE_DEPTH)
    sheet->in_value = sheet->in_string = false;
  else if (sheet->in_string)
    rich_text_pass(&sheet->rich, name, false);
  return true;
}

static bool add_text(Xml *xml, Text text) {
  Sheet *sheet = (Sheet *)xml;
  if (!sheet->in_value && !sheet->rich.in_text)
    return true;
  return check_row_length(sheet, text.length) &&
         append(sheet, &sheet->text, text.bytes, text.length);
}

void sheet_open(Sheet *sheet, const XlsxOptions *options) {
  static const XmlHandlers handlers = {start_element, end_element, add_text};
  *sheet = (Sheet){.xml = {.library = options->library, .handlers = &handlers}, .options = options};
}

/* The queue */

static void cut_front(Buffer *buffer, size_t length) {
  buffer->length -= length;
  if (length > 0)
    memmove(buffer->bytes, buffer->bytes + length, buffer->length);
}

void sheet_take(Sheet *sheet, size_t count) {
  size_t total = BUFFER_COUNT(&sheet->rows, SheetRow);
  sheet->taken += count;
  if (2 * sheet->taken <= total)
    return;
  SheetMark first = sheet->taken < total ? sheet_rows(sheet)->start
                    : sheet->in_row      ? sheet->row.start
                                         : end_of_queue(sheet);
  cut_front(&sheet->rows, sheet->taken * sizeof(SheetRow));
  cut_front(&sheet->cells, (first.cells - sheet->gone.cells) * sizeof(SheetCell));
  cut_front(&sheet->text, first.text - sheet->gone.text);
  sheet->taken = 0;
  sheet->gone = first;
}

void sheet_close(Sheet *sheet) {
  xml_close(&sheet->xml);
  buffer_free(&sheet->rows);
  buffer_free(&sheet->cells);
  buffer_free(&sheet->text);
}
