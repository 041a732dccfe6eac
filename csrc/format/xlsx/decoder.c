/*
 * All the bytes that come are parsed into the sheet's queue, and batches are made from its front.
 * The first rows wait there until the columns have been worked out from them. No lines are ever
 * consumed, so that a row's line is its number less one.
 */
#include "format/xlsx/decoder.h"

#include "base/memory.h"
#include "format/xlsx/cells.h"
#include "format/xlsx/columns.h"
#include "format/xlsx/title.h"

enum { SAMPLE_ROWS = 1000, SAMPLE_BYTES = 4 << 20, BATCH_CELLS = 1 << 18, BATCH_BYTES = 8 << 20 };

typedef struct XlsxDecoder {
  Decoder decoder;
  XlsxOptions options;
  Sheet sheet;
  XlsxColumns columns;
  uint32_t given; /* the number of the last row that was */
  uint32_t lanes; /* to try for; few among bad rows, each of which ends a batch */
} XlsxDecoder;

/* The opening */

/* How many rows the columns are worked out from; 0 until they are all there. */
static size_t count_sample(const Sheet *sheet) {
  size_t count = sheet_count(sheet);
  for (size_t i = 0; i < count; i++) {
    SheetMark start = sheet_rows(sheet)[i].start;
    if (i == SAMPLE_ROWS || start.cells * sizeof(SheetCell) + start.text > SAMPLE_BYTES)
      return i;
  }
  return sheet->xml.has_ended ? count : 0;
}

static const Heading *make_heading(const XlsxColumns *made, Text title, Arena *arena) {
  uint32_t count = made->shape->count;
  Heading *heading = ARENA_NEW(arena, Heading, 1);
  Value *names = ARENA_NEW(arena, Value, count), *types = ARENA_NEW(arena, Value, count);
  bool *is_own = ARENA_NEW(arena, bool, count);
  if (heading == NULL || names == NULL || types == NULL || is_own == NULL)
    return NULL;
  for (uint32_t i = 0; i < count; i++) {
    const XlsxColumn *column = xlsx_column(made, i);
    names[i] = made->shape->fields[i].key;
    is_own[i] = column->is_own;
    types[i] = column->type.is_inferred ? value_text(text_of(cell_kind_name(column->type.kind)))
                                        : value_boolean(false);
  }
  *heading =
      (Heading){.names = names, .is_own = is_own, .types = types, .count = count, .title = title};
  return heading;
}

static DecodeStatus open_table(XlsxDecoder *xlsx, size_t sample, Arena *arena, Decoded *decoded) {
  Sheet *sheet = &xlsx->sheet;
  Text title = text_of("");
  size_t above = 0;
  if (xlsx->options.table.finds_title &&
      !xlsx_find_title(sheet, sample, arena, &above, &title, &decoded->problem))
    return DECODE_FAILED;
  sheet_take(sheet, above);
  uint32_t first = sheet_rows(sheet)->number;
  if (!xlsx_columns_make(&xlsx->columns, sheet, sample - above, arena, &decoded->problem)) {
    decoded->problem.line = first - 1;
    return DECODE_FAILED;
  }
  xlsx->given = xlsx->options.table.has_header ? first : (uint32_t)xlsx->options.table.skip;
  sheet_take(sheet, xlsx->options.table.has_header);
  decoded->heading = make_heading(&xlsx->columns, title, arena);
  return decoded->heading != NULL || problem_no_memory(&decoded->problem) ? DECODE_HEADER
                                                                          : DECODE_FAILED;
}

/* Batches */

static Column *new_filled_column(Arena *arena, uint32_t size, Value value) {
  Column *column = column_new(arena, size);
  for (uint32_t i = 0; column != NULL && i < size; i++)
    column->cells[i] = value;
  if (column != NULL)
    column->is_full = value.type != VALUE_NIL;
  return column;
}

/* Columns share their nulls until they get a value, so a wide and sparse sheet costs little. */
typedef struct Filling {
  Column **columns, *nulls;
  uint32_t *lines, size;
  Arena *arena;
} Filling;

static bool start_filling(const XlsxColumns *made, uint32_t size, Arena *arena, Filling *filling) {
  Column *absent = new_filled_column(arena, size, value_nil());
  *filling = (Filling){.size = size, .arena = arena};
  filling->nulls = new_filled_column(arena, size, value_null());
  filling->columns = ARENA_NEW(arena, Column *, made->shape->count);
  filling->lines = ARENA_NEW(arena, uint32_t, size);
  if (absent == NULL || filling->nulls == NULL || filling->columns == NULL ||
      filling->lines == NULL)
    return false;
  for (uint32_t i = 0; i < made->shape->count; i++)
    filling->columns[i] = xlsx_column(made, i)->is_own ? filling->nulls : absent;
  return true;
}

static bool fill_lane(const XlsxDecoder *xlsx, const SheetRow *row, Filling *filling, uint32_t lane,
                      Problem *problem) {
  const XlsxColumns *made = &xlsx->columns;
  for (uint32_t i = 0; i < row->count; i++) {
    const SheetCell *cell = sheet_cell(&xlsx->sheet, row, i);
    if (made->fields[cell->column] == 0)
      continue;
    uint32_t field = made->fields[cell->column] - 1;
    Column **column = &filling->columns[field];
    if (*column == filling->nulls) {
      Column *own = new_filled_column(filling->arena, filling->size, value_null());
      if (own == NULL)
        return problem_no_memory(problem);
      *column = own;
    }
    const XlsxColumn *typed = xlsx_column(made, field);
    if (!xlsx_read_cell(&xlsx->sheet, cell, typed->has_type ? &typed->type : NULL, filling->arena,
                        &(*column)->cells[lane], problem))
      return shape_blame_column(made->shape->fields[field].key, problem);
  }
  return true;
}

static bool fits_columns(const XlsxDecoder *xlsx, const SheetRow *row) {
  for (uint32_t i = 0; i < row->count; i++) {
    if (xlsx_columns_lack(&xlsx->columns, sheet_cell(&xlsx->sheet, row, i)))
      return false;
  }
  return true;
}

/* Whether the next row is a blank one that the queue lacks, and comes before this one. */
static bool follows_kept_blank(const XlsxDecoder *xlsx, const SheetRow *row, uint32_t last) {
  return xlsx->options.table.keeps_blank && row->number > last + 1;
}

static uint32_t count_lanes(const XlsxDecoder *xlsx) {
  const SheetRow *row = sheet_rows(&xlsx->sheet), *end = row + sheet_count(&xlsx->sheet);
  size_t width = xlsx->columns.shape->count, cells = 0, bytes = 0;
  uint32_t count = 0;
  for (; count < xlsx->lanes && row < end; count++) {
    if (follows_kept_blank(xlsx, row, xlsx->given + count))
      continue;
    cells += row->count;
    bytes += row->shared_bytes;
    if (!fits_columns(xlsx, row++) || (count > 0 && bytes > BATCH_BYTES) ||
        (count > 0 && (cells < width ? cells : width) * (count + 1) > BATCH_CELLS))
      break;
  }
  return count;
}

static void pass_rows(XlsxDecoder *xlsx, size_t queued, uint32_t count, uint32_t last,
                      Decoded *decoded) {
  decoded->dropped = last - xlsx->given - count;
  xlsx->given = last;
  xlsx->lanes = count < BATCH_LANES / 2 && xlsx->lanes < BATCH_LANES ? 2 * count : BATCH_LANES;
  sheet_take(&xlsx->sheet, queued);
}

static DecodeStatus refuse_row(XlsxDecoder *xlsx, Arena *arena, Decoded *decoded) {
  const SheetRow *row = sheet_rows(&xlsx->sheet);
  decoded->problem.line = row->number - 1;
  if (decoded->problem.code != PROBLEM_DATA)
    return DECODE_FAILED;
  decoded->problem.raw = xlsx_row_as_text(&xlsx->sheet, row, arena);
  pass_rows(xlsx, 1, 1, row->number, decoded);
  xlsx->lanes = 1;
  return DECODE_BAD_ROW;
}

static DecodeStatus give_rows(XlsxDecoder *xlsx, Arena *arena, Decoded *decoded) {
  const SheetRow *first = sheet_rows(&xlsx->sheet), *row = first;
  Problem *problem = &decoded->problem;
  if (!follows_kept_blank(xlsx, row, xlsx->given) && !fits_columns(xlsx, row) &&
      !xlsx_columns_widen(&xlsx->columns, &xlsx->sheet, row, arena, problem))
    return refuse_row(xlsx, arena, decoded);
  Filling filling;
  if (!start_filling(&xlsx->columns, count_lanes(xlsx), arena, &filling)) {
    problem_no_memory(problem);
    return DECODE_FAILED;
  }
  uint32_t count = 0, last = xlsx->given;
  for (; count < filling.size; filling.lines[count++] = last - 1) {
    if (follows_kept_blank(xlsx, row, last))
      last++;
    else if (fill_lane(xlsx, row, &filling, count, problem))
      last = row++->number;
    else
      break;
  }
  if (count == 0 || problem->code == PROBLEM_MEMORY)
    return refuse_row(xlsx, arena, decoded);
  decoded->batch = (Batch){.shape = xlsx->columns.shape,
                           .columns = filling.columns,
                           .size = count,
                           .selection = selection_all(count),
                           .origin = {.lines = filling.lines}};
  pass_rows(xlsx, (size_t)(row - first), count, last, decoded);
  return DECODE_BATCH;
}

static DecodeStatus decode(Decoder *decoder, Text input, bool last, Arena *arena,
                           Decoded *decoded) {
  XlsxDecoder *xlsx = (XlsxDecoder *)decoder;
  Sheet *sheet = &xlsx->sheet;
  decoded->consumed = input.length;
  if (!sheet->xml.has_ended && (input.length > 0 || last))
    xml_feed(&sheet->xml, input, last);
  size_t sample = xlsx->columns.shape == NULL ? count_sample(sheet) : 0;
  if (sample > 0)
    return open_table(xlsx, sample, arena, decoded);
  if (xlsx->columns.shape != NULL && sheet_count(sheet) > 0)
    return give_rows(xlsx, arena, decoded);
  if (sheet->xml.problem.code == PROBLEM_NONE)
    return DECODE_MORE;
  decoded->problem = sheet->xml.problem;
  decoded->problem.line = (int64_t)sheet->row.number - 1;
  return DECODE_FAILED;
}

static void free_decoder(Decoder *decoder) {
  XlsxDecoder *xlsx = (XlsxDecoder *)decoder;
  sheet_close(&xlsx->sheet);
  xlsx_columns_free(&xlsx->columns);
  memory_free(xlsx);
}

Decoder *xlsx_decoder_new(const XlsxOptions *options) {
  static const DecoderClass class = {.decode = decode, .free = free_decoder};
  XlsxDecoder *xlsx = memory_zeroed(1, sizeof *xlsx);
  if (xlsx == NULL)
    return NULL;
  xlsx->decoder.class = &class;
  xlsx->options = *options;
  xlsx->lanes = BATCH_LANES;
  sheet_open(&xlsx->sheet, &xlsx->options);
  return &xlsx->decoder;
}
