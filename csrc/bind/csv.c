#include <lauxlib.h>

#include "bind/bind.h"
#include "format/cell/typed_encoder.h"
#include "format/csv/decoder.h"
#include "format/csv/encoder.h"
#include "io/input.h"
#include "stream/files/reader.h"
#include "stream/files/typings.h"
#include "stream/files/writer.h"
#include "value/read.h"

/* As node_list, but what it stands on is kept in the node, under the name `keeper`. */
static Value kept_list(lua_State *L, int node, const char *name, const char *keeper) {
  Value list = node_list(L, node, name);
  lua_setfield(L, node, keeper);
  return list;
}

static CsvDialect read_dialect(lua_State *L, int node) {
  return (CsvDialect){.separator = node_byte(L, node, "separator"),
                      .quote = node_byte(L, node, "quote"),
                      .escape = node_byte(L, node, "escape"),
                      .trim = node_flag(L, node, "trim") ? CSV_TRIM_BOTH : CSV_TRIM_NONE,
                      .nulls = kept_list(L, node, "null", "null_values")};
}

static Decoder *new_csv_decoder(lua_State *L, int node) {
  CsvOptions options = {
      .dialect = read_dialect(L, node),
      .finds_trim = node_flag(L, node, "finds_trim"),
      .finds_title = node_flag(L, node, "finds_title"),
      .doubts_separator = node_flag(L, node, "doubts_separator"),
      .doubts_quotes = node_flag(L, node, "doubts_quotes"),
      .decimal = node_byte(L, node, "decimal"),
      .has_header = node_flag(L, node, "has_header"),
      .infers = node_flag(L, node, "infer"),
      .tolerates = node_flag(L, node, "tolerates"),
      .keeps_blank = node_flag(L, node, "keep_blank"),
      .names = kept_list(L, node, "given_names", "name_values"),
      .all_names = kept_list(L, node, "all_names", "all_name_values"),
      .skip = node_integer(L, node, "skip"),
      .skip_last = node_integer(L, node, "skip_last"),
      .max_row = (size_t)node_integer(L, node, "max_row"),
  };
  options.typings = node_typings(L, node);
  lua_setfield(L, node, "typings");
  return csv_decoder_new(&options);
}

static Encoder *new_csv_encoder(lua_State *L, int settings) {
  Value names = node_list(L, settings, "columns");
  CsvEncoding encoding = {
      .names = names.as.items,
      .width = names.length,
      .expected = node_list(L, settings, "expected"),
      .style = {.dialect = read_dialect(L, settings),
                .decimal = node_byte(L, settings, "decimal"),
                .spreadsheet = node_flag(L, settings, "spreadsheet")},
      .drops_others = node_flag(L, settings, "drops_others"),
      .has_header = node_flag(L, settings, "header"),
      .continues = node_flag(L, settings, "continues"),
  };
  Typings typings = node_typings(L, settings);
  return typed_encoder_new(csv_encoder_new(&encoding), typings);
}

/* Reading a header alone */

typedef struct Survey {
  Decoder *decoder;
  Input input;
  Arena arena;
} Survey;

/* The file's function for bytes, if it has one, is at the top. */
static InputStatus fill_survey(lua_State *L, Input *input, Problem *problem) {
  InputStatus status = input_fill(input, problem);
  if (status != INPUT_HUNGRY)
    return status;
  lua_pushvalue(L, -1);
  lua_call(L, 0, 1);
  input->fed.bytes = lua_tolstring(L, -1, &input->fed.length);
  input->fed_all = input->fed.bytes == NULL;
  lua_setfield(L, 1, "piece");
  return INPUT_READ;
}

static const Heading *find_heading(lua_State *L, Survey *survey) {
  Decoded decoded = {0};
  DecodeStatus status = DECODE_MORE;
  for (InputStatus read = INPUT_READ; status == DECODE_MORE && read == INPUT_READ;) {
    read = fill_survey(L, &survey->input, &decoded.problem);
    decoded = (Decoded){0};
    status = survey->decoder->class->decode(survey->decoder, input_text(&survey->input),
                                            read == INPUT_ENDED, &survey->arena, &decoded);
    input_consume(&survey->input, decoded.consumed);
  }
  return decoded.heading;
}

/* (node, file, survey) */
static int push_heading(lua_State *L) {
  enum { BLOCK = 4096 };
  Survey *survey = lua_touserdata(L, 3);
  InputOptions options = {.is_text = true,
                          .encoding = node_text(L, 1, "encoding").bytes,
                          .block = BLOCK,
                          .codec = node_pointer(L, 2, "codec")};
  Problem problem;
  survey->decoder = new_csv_decoder(L, 1);
  const char *path = node_text(L, 2, "name").bytes;
  if (lua_getfield(L, 2, "open") != LUA_TNIL) {
    lua_pushvalue(L, 1);
    lua_call(L, 1, 1);
    path = NULL;
  }
  bool is_open = survey->decoder != NULL && input_open(&survey->input, path, options, &problem);
  const Heading *heading = is_open ? find_heading(L, survey) : NULL;
  if (heading == NULL)
    return 0;
  value_push(L, value_array(heading->names, heading->count, false), NO_ANCHORS);
  lua_newtable(L);
  for (uint32_t i = 0; i < heading->count; i++) {
    lua_pushboolean(L, heading->is_own[i]);
    lua_rawseti(L, -2, (lua_Integer)i + 1);
  }
  return 2;
}

/*
 * core.csv_header(node, file): the `names` and the `is_own` of a Heading, as lists, for a file of
 * stream/files/reader.h that is no pipe. Nil for a failure of its own, which is left for the reader
 * to meet in its turn.
 */
static int csv_header(lua_State *L) {
  Survey survey = {0};
  lua_settop(L, 2);
  lua_pushcfunction(L, push_heading);
  lua_insert(L, 1);
  lua_pushlightuserdata(L, &survey);
  int status = lua_pcall(L, 3, 2, 0);
  if (survey.decoder != NULL)
    survey.decoder->class->free(survey.decoder);
  input_close(&survey.input);
  arena_free(&survey.arena);
  return status == LUA_OK ? 2 : lua_error(L);
}

void bind_csv(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"csv_header", csv_header},
      {NULL, NULL},
  };
  static const ReaderFormat reading = {"csv", new_csv_decoder};
  static const WriterFormat writing = {"csv", new_csv_encoder};
  luaL_setfuncs(L, functions, 0);
  reader_register_format(L, &reading);
  writer_register_format(L, &writing);
}
