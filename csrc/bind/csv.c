#include <lauxlib.h>

#include "bind/bind.h"
#include "format/cell/typed_encoder.h"
#include "format/csv/decoder.h"
#include "format/csv/encoder.h"
#include "stream/files/reader.h"
#include "stream/files/typings.h"
#include "stream/files/writer.h"

static CsvDialect read_dialect(lua_State *L, int node) {
  return (CsvDialect){.separator = node_byte(L, node, "separator"),
                      .quote = node_byte(L, node, "quote"),
                      .escape = node_byte(L, node, "escape"),
                      .trim = node_flag(L, node, "trim") ? CSV_TRIM_BOTH : CSV_TRIM_NONE,
                      .nulls = node_kept_list(L, node, "null", "null_values")};
}

static Decoder *new_csv_decoder(lua_State *L, int node) {
  CsvOptions options = {
      .table = node_table_options(L, node),
      .dialect = read_dialect(L, node),
      .finds_trim = node_flag(L, node, "finds_trim"),
      .doubts_separator = node_flag(L, node, "doubts_separator"),
      .doubts_quotes = node_flag(L, node, "doubts_quotes"),
      .infers = node_flag(L, node, "infer"),
  };
  return csv_decoder_new(&options);
}

static Encoder *new_csv_encoder(lua_State *L, int settings) {
  CsvEncoding encoding = {
      .plan = node_table_plan(L, settings),
      .style = {.dialect = read_dialect(L, settings),
                .decimal = node_byte(L, settings, "decimal"),
                .spreadsheet = node_flag(L, settings, "spreadsheet")},
      .has_header = node_flag(L, settings, "header"),
      .continues = node_flag(L, settings, "continues"),
  };
  Typings typings = node_typings(L, settings);
  return typed_encoder_new(csv_encoder_new(&encoding), typings);
}

void bind_csv(lua_State *L) {
  static const ReaderFormat reading = {"csv", new_csv_decoder};
  static const WriterFormat writing = {"csv", new_csv_encoder};
  reader_register_format(L, &reading);
  writer_register_format(L, &writing);
}
