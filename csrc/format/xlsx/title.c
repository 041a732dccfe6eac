#include "format/xlsx/title.h"

#include "base/memory.h"
#include "base/utf8.h"
#include "format/csv/layout.h"
#include "format/decoder.h"
#include "format/xlsx/cells.h"
#include "format/xlsx/grid.h"

/* CSV's rules look at no more rows than this. */
enum { LOOKED_AT = 16, LONGEST_CELL = 200 };

static void append_quoted(Text text, Buffer *line) {
  bool is_quoted = text.length == 0;
  text.length =
      utf8_valid_prefix(text.bytes, text.length < LONGEST_CELL ? text.length : LONGEST_CELL);
  for (size_t i = 0; i < text.length; i++)
    is_quoted |= is_one_of(text.bytes[i], ",\"=");
  buffer_append(line, "\"", is_quoted);
  for (size_t i = 0; i < text.length; i++) {
    buffer_append(line, "\"", text.bytes[i] == '"');
    buffer_append(line, (unsigned char)text.bytes[i] < ' ' ? " " : &text.bytes[i], 1);
  }
  buffer_append(line, "\"", is_quoted);
}

/* Has a cell for each column from `first` to `last`, or to the row's own last. */
static void append_row(const Sheet *sheet, const SheetRow *row, uint32_t first, uint32_t last,
                       Arena *arena, Buffer *line) {
  uint32_t column = first;
  for (uint32_t i = 0; i < row->count; i++) {
    const SheetCell *cell = sheet_cell(sheet, row, i);
    if (sheet_cell_is_blank(cell))
      continue;
    for (; column < cell->column; column++)
      buffer_append_byte(line, ',');
    Text text = xlsx_cell_as_text(sheet, cell, arena);
    if (text.bytes == NULL)
      line->failed = true;
    else
      append_quoted(text, line);
  }
  for (; column < last; column++)
    buffer_append_byte(line, ',');
}

static Text move_to_arena(Buffer *bytes, Arena *arena) {
  size_t length = bytes->length;
  bool is_whole = buffer_extend(bytes, length + DECODER_PADDING) && !bytes->failed;
  const char *copy = is_whole ? arena_copy(arena, bytes->bytes, bytes->length) : NULL;
  buffer_free(bytes);
  return (Text){copy, copy != NULL ? length : 0};
}

Text xlsx_row_as_text(const Sheet *sheet, const SheetRow *row, Arena *arena) {
  Buffer line = {0};
  append_row(sheet, row, 0, 0, arena, &line);
  return move_to_arena(&line, arena);
}

/* Line n is row n, after those that `skip` passes over. */
static Text as_lines(const Sheet *sheet, size_t count, Arena *arena) {
  const SheetRow *rows = sheet_rows(sheet);
  uint32_t first = SHEET_COLUMNS, last = 0;
  for (const SheetRow *row = rows; row < rows + count; row++) {
    for (uint32_t i = 0; i < row->count; i++) {
      const SheetCell *cell = sheet_cell(sheet, row, i);
      first = !sheet_cell_is_blank(cell) && cell->column < first ? cell->column : first;
      last = !sheet_cell_is_blank(cell) && cell->column > last ? cell->column : last;
    }
  }
  Buffer lines = {0};
  int64_t number = sheet->options->table.skip + 1;
  for (const SheetRow *row = rows; row < rows + count; row++) {
    for (; number < row->number; number++)
      buffer_append_byte(&lines, '\n');
    append_row(sheet, row, first, last, arena, &lines);
  }
  buffer_append_byte(&lines, '\n');
  return move_to_arena(&lines, arena);
}

bool xlsx_find_title(const Sheet *sheet, size_t sample, Arena *arena, size_t *count, Text *title,
                     Problem *problem) {
  const TableOptions *given = &sheet->options->table;
  CsvOptions options = {
      .table = {.has_header = true,
                .finds_title = true,
                .typings = given->typings,
                .skip = given->skip},
      .dialect = {.separator = ',', .quote = '"'},
  };
  Text lines = as_lines(sheet, sample < LOOKED_AT ? sample : LOOKED_AT, arena);
  CsvScan *scan = lines.bytes != NULL ? memory_zeroed(1, sizeof *scan) : NULL;
  if (scan == NULL)
    return problem_no_memory(problem);
  Layout layout = {0};
  LayoutStatus status = csv_find_layout(&options, scan, lines, true, &layout, problem);
  csv_scan_free(scan);
  memory_free(scan);
  int64_t above = given->skip + layout.lines;
  *title = status == LAYOUT_FOUND ? layout.title : text_of("");
  for (*count = 0; status == LAYOUT_FOUND && sheet_rows(sheet)[*count].number <= above;)
    ++*count;
  problem->line = above;
  return status != LAYOUT_FAILED;
}
