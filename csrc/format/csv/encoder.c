#include "format/csv/encoder.h"

#include "base/memory.h"
#include "base/utf8.h"

typedef struct CsvEncoder {
  Encoder encoder;
  CsvEncoding encoding; /* without its plan */
  TableColumns table;
  Arena arena;
} CsvEncoder;

/* Lines */

static bool write_line(CsvEncoder *csv, Lane lane, Buffer *bytes, Problem *problem) {
  const CsvEncoding *encoding = &csv->encoding;
  CsvLine line = {csv->table.cells, csv->table.width, lane, !encoding->continues,
                  !encoding->continues && encoding->has_header && csv->table.names != NULL};
  if (line.is_first && encoding->style.spreadsheet)
    buffer_append(bytes, UTF8_BYTE_ORDER_MARK, strlen(UTF8_BYTE_ORDER_MARK));
  if (csv_write_line(&encoding->style, &line, bytes, problem)) {
    csv->encoding.continues = true;
    return true;
  }
  if (problem->position > 0 && csv->table.names != NULL)
    shape_blame_column(csv->table.names[problem->position - 1], problem);
  return false;
}

static bool write_header_if_due(CsvEncoder *csv, Buffer *bytes, Problem *problem) {
  if (csv->encoding.continues || !csv->encoding.has_header || csv->table.names == NULL)
    return true;
  table_columns_point_at(&csv->table, csv->table.names);
  return write_line(csv, 0, bytes, problem);
}

static bool write_item(CsvEncoder *csv, const Batch *batch, Lane lane, Buffer *bytes,
                       Problem *problem) {
  Value row;
  return table_columns_take_row(&csv->table, batch, lane, "a CSV", &row, problem) &&
         write_header_if_due(csv, bytes, problem) &&
         table_columns_point_at_row(&csv->table, row, problem) &&
         write_line(csv, 0, bytes, problem);
}

/* Batches */

static uint32_t encode_csv(Encoder *encoder, const Batch *batch, Buffer *bytes, Problem *problem) {
  CsvEncoder *csv = (CsvEncoder *)encoder;
  uint32_t opening = csv->encoding.continues ? 0 : 1; /* rows that settle the header */
  bool by_columns = false;
  for (uint32_t i = 0; i < batch->selection.count; i++) {
    Lane lane = batch->selection.lanes[i];
    size_t start = bytes->length;
    if (i == opening)
      by_columns = table_columns_point_at_batch(&csv->table, batch);
    bool written = by_columns ? write_line(csv, lane, bytes, problem)
                              : write_item(csv, batch, lane, bytes, problem);
    if (!encoder_keep_item(written, bytes, start, problem)) {
      csv->encoding.continues = i >= opening; /* or else the header went with it */
      return i;
    }
  }
  return batch->selection.count;
}

static bool accepts_csv(const Encoder *encoder, const Batch *batch, Lane lane) {
  return table_columns_accept(&((const CsvEncoder *)encoder)->table, batch, lane);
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
  const CsvEncoder *csv = (const CsvEncoder *)encoder;
  CsvEncoding encoding = csv->encoding;
  encoding.plan = (TablePlan){csv->table.names, csv->table.width,
                              .drops_others = csv->table.drops_others, .places = csv->table.places};
  return encoding.continues && csv->table.width > 0 ? csv_encoder_new(&encoding) : NULL;
}

static void save_csv(const Encoder *encoder, Saver *saver) {
  const CsvEncoder *csv = (const CsvEncoder *)encoder;
  const TableColumns *table = &csv->table;
  save_number(saver, csv->encoding.continues);
  save_value(saver, table->names != NULL ? value_array(table->names, table->width, false)
                                         : value_integer(table->width));
}

static void restore_csv(Encoder *encoder, Loader *loader) {
  CsvEncoder *csv = (CsvEncoder *)encoder;
  csv->encoding.continues = load_number(loader) != 0;
  Value columns = load_value(loader);
  bool has_names = columns.type == VALUE_ARRAY;
  uint32_t width = has_names ? columns.length : (uint32_t)columns.as.integer;
  if (load_expect(loader, has_names || columns.type == VALUE_INTEGER) && width > 0)
    load_expect_memory(loader,
                       table_columns_set(&csv->table, has_names ? columns.as.items : NULL, width));
}

static void free_csv(Encoder *encoder) {
  CsvEncoder *csv = (CsvEncoder *)encoder;
  arena_free(&csv->arena);
  table_columns_free(&csv->table);
  memory_free(csv);
}

Encoder *csv_encoder_new(const CsvEncoding *encoding) {
  static const EncoderClass class = {.encode = encode_csv,
                                     .accepts = accepts_csv,
                                     .finish = finish_csv,
                                     .whole_items = whole_rows,
                                     .clone = clone_csv,
                                     .free = free_csv,
                                     .save = save_csv,
                                     .restore = restore_csv};
  CsvEncoder *csv = memory_zeroed(1, sizeof *csv);
  if (csv == NULL)
    return NULL;
  csv->encoder.class = &class;
  csv->encoding = *encoding;
  csv->encoding.plan = (TablePlan){0};
  if (value_copy(&csv->encoding.style.dialect.nulls, &csv->arena) &&
      table_columns_open(&csv->table, &encoding->plan))
    return &csv->encoder;
  free_csv(&csv->encoder);
  return NULL;
}
