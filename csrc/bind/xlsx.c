#include <lauxlib.h>

#include "bind/bind.h"
#include "format/xlsx/decoder.h"
#include "format/xlsx/encoder.h"
#include "stream/files/reader.h"
#include "stream/files/typings.h"
#include "stream/files/writer.h"
#include "value/account.h"
#include "value/error.h"
#include "value/metatable.h"

#define PART "weir.xlsx_part"

/* A part of a workbook that is read before its sheet: the shared strings, or else an outline. */
typedef struct Part {
  SharedStrings strings; /* an outline uses only the `xml` */
  Buffer tags;           /* each as its depth in a byte, then texts that end in NUL, then a NUL */
} Part;

static bool add_tag(Xml *xml, const char *name, const char **attributes) {
  enum { DEEPEST = 3 };
  Buffer *tags = &((Part *)xml)->tags;
  if (xml->depth > DEEPEST)
    return true;
  buffer_append_byte(tags, (char)xml->depth);
  buffer_append(tags, name, strlen(name) + 1);
  for (; *attributes != NULL; attributes += 2) {
    const char *key =
        *xml_local_name(attributes[0]) != '\0' ? xml_local_name(attributes[0]) : attributes[0];
    buffer_append(tags, key, strlen(key) + 1);
    buffer_append(tags, attributes[1], strlen(attributes[1]) + 1);
  }
  buffer_append_byte(tags, '\0');
  return !tags->failed || problem_no_memory(&xml->problem);
}

static const char *push_next(lua_State *L, const char *text) {
  return text + strlen(lua_pushstring(L, text)) + 1;
}

static void push_tags(lua_State *L, Text tags) {
  lua_newtable(L);
  lua_Integer count = 0;
  for (const char *at = tags.bytes; tags.length > 0 && at < tags.bytes + tags.length; at++) {
    lua_newtable(L);
    lua_pushinteger(L, *at);
    lua_rawseti(L, -2, 2);
    at = push_next(L, at + 1);
    lua_rawseti(L, -2, 1);
    for (; *at != '\0'; lua_rawset(L, -3))
      at = push_next(L, push_next(L, at));
    lua_rawseti(L, -2, ++count);
  }
}

/*
 * part:feed(bytes), or with false after the last. Returns the tags of an outline that they
 * completed, three deep, each as { name, depth, attribute = value, ... }.
 */
static int feed_part(lua_State *L) {
  Part *part = luaL_checkudata(L, 1, PART);
  Xml *xml = &part->strings.xml;
  Text bytes = {0};
  bytes.bytes = lua_tolstring(L, 2, &bytes.length);
  luaL_argcheck(L, !xml->has_ended, 1, "it has ended");
  account_enter_state(L);
  buffer_clear(&part->tags);
  if (!xml_feed(xml, bytes, bytes.bytes == NULL))
    return error_raise(L, &xml->problem);
  push_tags(L, buffer_text(&part->tags));
  return 1;
}

static int close_part(lua_State *L) {
  Part *part = luaL_checkudata(L, 1, PART);
  shared_strings_close(&part->strings);
  buffer_free(&part->tags);
  part->strings.xml.has_ended = true;
  return 0;
}

/* core.xlsx_part(library, most): for the shared strings, or with no `most` for an outline. */
static int new_part(lua_State *L) {
  static const XmlHandlers outline = {.start = add_tag};
  static const luaL_Reg methods[] = {
      {"feed", feed_part}, {"__gc", close_part}, {"__close", close_part}, {NULL, NULL}};
  lua_settop(L, 2);
  Part *part = lua_newuserdatauv(L, sizeof *part, 0);
  part->tags = (Buffer){0};
  shared_strings_open(&part->strings, lua_touserdata(L, 1), (size_t)lua_tointeger(L, 2));
  if (lua_isnil(L, 2))
    part->strings.xml.handlers = &outline;
  metatable_register(L, PART, methods);
  luaL_setmetatable(L, PART);
  return 1;
}

static Decoder *new_decoder(lua_State *L, int node) {
  const Part *strings = node_pointer(L, node, "strings");
  XlsxOptions options = {
      .table = node_table_options(L, node),
      .library = strings->strings.xml.library,
      .strings = &strings->strings,
      .looks = node_text(L, node, "looks"),
      .counts_from_1904 = node_flag(L, node, "counts_from_1904"),
      .trims = node_flag(L, node, "trim"),
      .spells_out = node_flag(L, node, "spells_out"),
      .zone = node_zone(L, node),
      .time_columns = node_kept_list(L, node, "time_columns", "time_column_values"),
      .nulls = node_kept_list(L, node, "null", "null_values"),
  };
  return xlsx_decoder_new(&options);
}

static Encoder *new_encoder(lua_State *L, int settings) {
  XlsxEncoding encoding = {
      .plan = node_table_plan(L, settings),
      .has_header = node_flag(L, settings, "header"),
      .typings = node_typings(L, settings),
      .styles = node_list(L, settings, "styles"),
      .header_style = (int)node_integer(L, settings, "header_style"),
      .kept_style = (int)node_integer(L, settings, "kept_style"),
  };
  return xlsx_encoder_new(&encoding);
}

void bind_xlsx(lua_State *L) {
  static const ReaderFormat reading = {"xlsx", new_decoder};
  static const WriterFormat writing = {"xlsx", new_encoder};
  lua_pushcfunction(L, new_part);
  lua_setfield(L, -2, "xlsx_part");
  reader_register_format(L, &reading);
  writer_register_format(L, &writing);
}
