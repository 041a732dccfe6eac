#include "format/csv/encoder.h"

#include "base/memory.h"
#include "base/utf8.h"
#include "format/cell/scalar_text.h"

typedef struct CsvEncoder {
  Encoder encoder;
  CsvEncoding encoding;  /* its width is 0 until the columns are known; arrays give no names */
  const Value **columns; /* of the rows in hand, as CsvLine has them */
  const Shape *expected; /* the encoding's, or NULL */
  Arena arena;           /* of those three */
  /* how the fields of the last shape meet the columns */
  const Shape *shape;
  int *fields;      /* of each column, or -1 */
  uint32_t *others; /* the fields that have no column, and must be absent */
  uint32_t other_count;
  Arena shape_arena, item_arena;
} CsvEncoder;

/* The columns */

static bool set_columns(CsvEncoder *csv, const Value *names, size_t width) {
  Value copy = value_array(names, width, false);
  csv->columns = ARENA_NEW(&csv->arena, const Value *, width);
  if (csv->columns == NULL || (names != NULL && !value_copy(&copy, &csv->arena)))
    return false;
  csv->encoding.names = copy.as.items;
  csv->encoding.width = (uint32_t)width;
  return true;
}

static bool as_array(Value row, const Value **items, size_t *length) {
  *items = row.type == VALUE_ARRAY ? row.as.items : row.as.record->cells;
  *length = row.length;
  return row.type == VALUE_ARRAY || record_is_array(row.as.record, length);
}

static bool is_expected(const CsvEncoder *csv, Value name) {
  return csv->expected != NULL && shape_find(csv->expected, name) >= 0;
}

static bool take_columns_from(CsvEncoder *csv, Value row, Problem *problem) {
  const Value *cells = NULL;
  Value *names = NULL;
  size_t width = 0;
  if (!as_array(row, &cells, &width)) {
    const Shape *shape = row.as.record->shape;
    names = ARENA_NEW(&csv->item_arena, Value, shape->count);
    if (names == NULL)
      return problem_no_memory(problem);
    width = 0;
    for (uint32_t i = 0; i < shape->count; i++) {
      if (cells[i].type != VALUE_NIL || is_expected(csv, shape->fields[i].key))
        names[width++] = shape->fields[i].key;
    }
  }
  if (width == 0)
    return problem_set(problem, PROBLEM_DATA, "the first row has no columns; set columns");
  return set_columns(csv, names, width) || problem_no_memory(problem);
}

/* A name in another letter case takes a field only if no other name does. */
static void assign_fields(CsvEncoder *csv, const Shape *shape) {
  uint32_t *has_column = csv->others; /* the list overwrites only marks that it has read */
  memset(has_column, 0, shape->count * sizeof *has_column);
  for (uint32_t i = 0; i < csv->encoding.width; i++) {
    csv->fields[i] = shape_find_exact(shape, csv->encoding.names[i]);
    if (csv->fields[i] >= 0)
      has_column[csv->fields[i]] = true;
  }
  for (uint32_t i = 0; i < csv->encoding.width; i++) {
    int field = csv->fields[i] < 0 ? shape_find(shape, csv->encoding.names[i]) : -1;
    if (field >= 0 && !has_column[field]) {
      csv->fields[i] = field;
      has_column[field] = true;
    }
  }
  csv->other_count = 0;
  for (uint32_t i = 0; i < shape->count && !csv->encoding.drops_others; i++) {
    if (!has_column[i])
      csv->others[csv->other_count++] = i;
  }
}

/* False without memory. */
static bool match_shape(CsvEncoder *csv, const Shape *shape) {
  if (csv->shape != NULL && shape_equal(csv->shape, shape))
    return true;
  csv->shape = NULL;
  arena_reset(&csv->shape_arena);
  csv->fields = ARENA_NEW(&csv->shape_arena, int, csv->encoding.width);
  csv->others = ARENA_NEW(&csv->shape_arena, uint32_t, shape->count);
  if (csv->fields == NULL || csv->others == NULL)
    return false;
  assign_fields(csv, shape);
  csv->shape = shape_new(&csv->shape_arena, shape);
  return csv->shape != NULL;
}

/* Lines */

static bool write_line(CsvEncoder *csv, Lane lane, Buffer *bytes, Problem *problem) {
  const CsvEncoding *encoding = &csv->encoding;
  CsvLine line = {csv->columns, encoding->width, lane, !encoding->continues,
                  !encoding->continues && encoding->has_header && encoding->names != NULL};
  if (line.is_first && encoding->style.spreadsheet)
    buffer_append(bytes, UTF8_BYTE_ORDER_MARK, strlen(UTF8_BYTE_ORDER_MARK));
  if (csv_write_line(&encoding->style, &line, bytes, problem)) {
    csv->encoding.continues = true;
    return true;
  }
  if (problem->position > 0 && encoding->names != NULL)
    shape_blame_column(encoding->names[problem->position - 1], problem);
  return false;
}

static bool write_cells(CsvEncoder *csv, const Value *cells, Buffer *bytes, Problem *problem) {
  for (uint32_t i = 0; i < csv->encoding.width; i++)
    csv->columns[i] = &cells[i];
  return write_line(csv, 0, bytes, problem);
}

static bool write_header_if_due(CsvEncoder *csv, Buffer *bytes, Problem *problem) {
  const CsvEncoding *encoding = &csv->encoding;
  if (encoding->continues || !encoding->has_header || encoding->names == NULL)
    return true;
  return write_cells(csv, encoding->names, bytes, problem);
}

static bool refuse_new_column(Value key, Problem *problem) {
  problem_set(
      problem, PROBLEM_DATA,
      "the header has no such column; list all that are to be written in the columns option");
  return shape_blame_column(key, problem);
}

static bool write_record(CsvEncoder *csv, const Record *record, Buffer *bytes, Problem *problem) {
  if (csv->encoding.names == NULL)
    return problem_set(problem, PROBLEM_DATA, "the first row was an array, and this one is not");
  if (!match_shape(csv, record->shape))
    return problem_no_memory(problem);
  for (uint32_t i = 0; i < csv->other_count; i++) {
    if (record->cells[csv->others[i]].type != VALUE_NIL)
      return refuse_new_column(record->shape->fields[csv->others[i]].key, problem);
  }
  for (uint32_t i = 0; i < csv->encoding.width; i++)
    csv->columns[i] = csv->fields[i] < 0 ? NULL : &record->cells[csv->fields[i]];
  return write_line(csv, 0, bytes, problem);
}

static bool write_item(CsvEncoder *csv, const Batch *batch, Lane lane, Buffer *bytes,
                       Problem *problem) {
  Value row;
  arena_reset(&csv->item_arena);
  if (!batch_item(batch, lane, &csv->item_arena, &row))
    return problem_no_memory(problem);
  if (!value_is_table(row))
    return problem_set(problem, PROBLEM_DATA, "a CSV row must be a table, not %s",
                       value_describe_type(row));
  if ((csv->encoding.width == 0 && !take_columns_from(csv, row, problem)) ||
      !write_header_if_due(csv, bytes, problem))
    return false;
  const Value *cells = NULL;
  size_t length = 0;
  if (!as_array(row, &cells, &length))
    return write_record(csv, row.as.record, bytes, problem);
  if (length != csv->encoding.width)
    return problem_set(problem, PROBLEM_DATA, "%u fields expected, %zu found", csv->encoding.width,
                       length);
  return write_cells(csv, cells, bytes, problem);
}

/* Batches */

static bool is_absent(const Value *cells, Selection selection) {
  for (uint32_t i = 0; i < selection.count; i++) {
    if (cells[selection.lanes[i]].type != VALUE_NIL)
      return false;
  }
  return true;
}

/* Points `columns` into the batch. False if its rows must be looked at one by one. */
static bool point_at_columns(CsvEncoder *csv, const Batch *batch) {
  if (batch->shape == NULL || batch->shape->kind == SHAPE_ARRAY || csv->encoding.names == NULL ||
      !match_shape(csv, batch->shape))
    return false;
  for (uint32_t i = 0; i < csv->other_count; i++) {
    if (!is_absent(column_cells(batch->columns[csv->others[i]]), batch->selection))
      return false;
  }
  for (uint32_t i = 0; i < csv->encoding.width; i++)
    csv->columns[i] = csv->fields[i] < 0 ? NULL : column_cells(batch->columns[csv->fields[i]]);
  return true;
}

static uint32_t encode_csv(Encoder *encoder, const Batch *batch, Buffer *bytes, Problem *problem) {
  CsvEncoder *csv = (CsvEncoder *)encoder;
  uint32_t opening = csv->encoding.continues ? 0 : 1; /* rows that settle the header */
  bool by_columns = false;
  for (uint32_t i = 0; i < batch->selection.count; i++) {
    Lane lane = batch->selection.lanes[i];
    size_t start = bytes->length;
    if (i == opening)
      by_columns = point_at_columns(csv, batch);
    bool written = by_columns ? write_line(csv, lane, bytes, problem)
                              : write_item(csv, batch, lane, bytes, problem);
    if (!encoder_keep_item(written, bytes, start, problem)) {
      csv->encoding.continues = i >= opening; /* or else the header went with it */
      return i;
    }
  }
  return batch->selection.count;
}

/* Only rows of the last shape, if each of its fields has a column. */
static bool accepts_csv(const Encoder *encoder, const Batch *batch, Lane lane) {
  const CsvEncoder *csv = (const CsvEncoder *)encoder;
  Value row = batch_glance(batch, lane);
  if (row.type != VALUE_RECORD || csv->shape == NULL || csv->other_count > 0 ||
      csv->shape->kind == SHAPE_ARRAY ||
      !shape_equal(csv->shape, batch->shape != NULL ? batch->shape : row.as.record->shape))
    return false;
  for (uint32_t i = 0; i < csv->encoding.width; i++) {
    int field = csv->fields[i];
    if (field >= 0 &&
        !scalar_is_writable(batch->shape != NULL ? column_cells(batch->columns[field])[lane]
                                                 : row.as.record->cells[field]))
      return false;
  }
  return true;
}

/* Names that were given are UTF-8, so only memory can fail. */
static void finish_csv(Encoder *encoder, Buffer *bytes) {
  Problem unused;
  write_header_if_due((CsvEncoder *)encoder, bytes, &unused);
}

static size_t whole_rows(const Encoder *encoder, Text bytes) {
  return csv_whole_lines(&((const CsvEncoder *)encoder)->encoding.style, bytes);
}

static Encoder *clone_csv(const Encoder *encoder) {
  const CsvEncoding *encoding = &((const CsvEncoder *)encoder)->encoding;
  return encoding->continues && encoding->width > 0 ? csv_encoder_new(encoding) : NULL;
}

static void free_csv(Encoder *encoder) {
  CsvEncoder *csv = (CsvEncoder *)encoder;
  arena_free(&csv->arena);
  arena_free(&csv->shape_arena);
  arena_free(&csv->item_arena);
  memory_free(csv);
}

static bool copy_encoding(CsvEncoder *csv, const CsvEncoding *encoding) {
  csv->encoding = *encoding;
  if (!value_copy(&csv->encoding.style.dialect.nulls, &csv->arena))
    return false;
  if (encoding->width == 0 && encoding->expected.length > 0) {
    csv->expected = shape_of_names(&csv->arena, encoding->expected);
    if (csv->expected == NULL)
      return false;
  }
  return encoding->width == 0 || set_columns(csv, encoding->names, encoding->width);
}

Encoder *csv_encoder_new(const CsvEncoding *encoding) {
  static const EncoderClass class = {.encode = encode_csv,
                                     .accepts = accepts_csv,
                                     .finish = finish_csv,
                                     .whole_items = whole_rows,
                                     .clone = clone_csv,
                                     .free = free_csv};
  CsvEncoder *csv = memory_zeroed(1, sizeof *csv);
  if (csv == NULL)
    return NULL;
  csv->encoder.class = &class;
  if (copy_encoding(csv, encoding))
    return &csv->encoder;
  free_csv(&csv->encoder);
  return NULL;
}
