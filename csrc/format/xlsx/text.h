/* Text as a workbook spells it, with _x001B_ for what XML cannot hold. */
#ifndef WEIR_FORMAT_XLSX_TEXT_H
#define WEIR_FORMAT_XLSX_TEXT_H

#include "format/xlsx/xml.h"

/* Where a parser is within a string, which may have runs in several fonts, and hints for reading.
 */
typedef struct RichText {
  bool in_text, in_hint;
} RichText;

/* To be told of each start and end of an element in the string. */
static inline void rich_text_pass(RichText *rich, const char *name, bool starts) {
  if (xml_is(name, "rPh"))
    rich->in_hint = starts;
  rich->in_text = starts && !rich->in_hint && xml_is(name, "t");
}

/* Resolves the escapes in what the buffer has from `start` on. */
void xlsx_unescape(Buffer *bytes, size_t start);

/* Appends valid UTF-8 as the content of an element. */
void xlsx_escape(Text text, Buffer *bytes);

#endif
