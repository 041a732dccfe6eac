/* `weir.xml_core`: expat as an XmlLibrary, in a light userdata, if the part xlsx was built. */
#include <lauxlib.h>

#include "base/xml_library.h"
#include "parts.h"

#ifdef WEIR_HAS_xlsx
#include <expat.h>

static void *open_parser(const XmlCallbacks *callbacks, void *client) {
  XML_Memory_Handling_Suite memory = {callbacks->alloc, callbacks->resize, callbacks->release};
  XML_Parser parser = XML_ParserCreate_MM(NULL, &memory, NULL);
  if (parser == NULL)
    return NULL;
  XML_SetUserData(parser, client);
  XML_SetElementHandler(parser, callbacks->start, callbacks->end);
  XML_SetCharacterDataHandler(parser, callbacks->text);
  XML_SetStartDoctypeDeclHandler(parser, callbacks->doctype);
  return parser;
}

static const char *parse(void *parser, Text bytes, bool last) {
  return XML_Parse(parser, bytes.bytes, (int)bytes.length, last) == XML_STATUS_OK
             ? NULL
             : XML_ErrorString(XML_GetErrorCode(parser));
}

static void stop(void *parser) {
  (void)XML_StopParser(parser, XML_FALSE);
}

static void close_parser(void *parser) {
  XML_ParserFree(parser);
}

static const XmlLibrary library = {open_parser, parse, stop, close_parser};
#else
static const XmlLibrary library = {0};
#endif

__attribute__((visibility("default"))) int luaopen_weir_xml_core(lua_State *L);

int luaopen_weir_xml_core(lua_State *L) {
  lua_pushlightuserdata(L, (void *)&library);
  return 1;
}
