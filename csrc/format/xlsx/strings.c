#include "format/xlsx/strings.h"

enum { STRING_DEPTH = 2 };

static bool append(SharedStrings *strings, Buffer *buffer, const void *bytes, size_t length) {
  if (strings->bytes.length + strings->ends.length + length > strings->most)
    return problem_set(&strings->xml.problem, PROBLEM_LIMIT,
                       "the workbook's shared strings take more than %zu bytes; they may take a "
                       "quarter of `memory`, up to 1 GiB",
                       strings->most);
  return buffer_append(buffer, bytes, length) || problem_no_memory(&strings->xml.problem);
}

static bool start_element(Xml *xml, const char *name, const char **attributes) {
  (void)attributes;
  SharedStrings *strings = (SharedStrings *)xml;
  if (xml->depth == STRING_DEPTH)
    strings->in_string = xml_is(name, "si");
  else if (strings->in_string)
    rich_text_pass(&strings->rich, name, true);
  return true;
}

static bool end_element(Xml *xml, const char *name) {
  SharedStrings *strings = (SharedStrings *)xml;
  rich_text_pass(&strings->rich, name, false);
  if (xml->depth != STRING_DEPTH || !strings->in_string)
    return true;
  size_t count = BUFFER_COUNT(&strings->ends, uint32_t);
  xlsx_unescape(&strings->bytes,
                count == 0 ? 0 : BUFFER_ITEMS(&strings->ends, uint32_t)[count - 1]);
  uint32_t end = (uint32_t)strings->bytes.length;
  return append(strings, &strings->ends, &end, sizeof end);
}

static bool add_text(Xml *xml, Text text) {
  SharedStrings *strings = (SharedStrings *)xml;
  return !strings->rich.in_text || append(strings, &strings->bytes, text.bytes, text.length);
}

void shared_strings_open(SharedStrings *strings, const XmlLibrary *library, size_t most) {
  static const XmlHandlers handlers = {start_element, end_element, add_text};
  *strings = (SharedStrings){.xml = {.library = library, .handlers = &handlers}, .most = most};
}

void shared_strings_close(SharedStrings *strings) {
  xml_close(&strings->xml);
  buffer_free(&strings->bytes);
  buffer_free(&strings->ends);
}
