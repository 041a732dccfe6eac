/* A workbook's shared strings, to which the cells of its sheets refer by number. */
#ifndef WEIR_FORMAT_XLSX_STRINGS_H
#define WEIR_FORMAT_XLSX_STRINGS_H

#include "format/xlsx/text.h"

/* Feed its `xml` the part. */
typedef struct SharedStrings {
  Xml xml;
  RichText rich;
  bool in_string;
  size_t most; /* bytes of the two below, up to 1 GiB */
  Buffer bytes;
  Buffer ends; /* uint32_t: of each string in `bytes` */
} SharedStrings;

void shared_strings_open(SharedStrings *strings, const XmlLibrary *library, size_t most);

/* False if there is no such string. */
static inline bool shared_strings_find(const SharedStrings *strings, int64_t number, Text *text) {
  if (number < 0 || (size_t)number >= BUFFER_COUNT(&strings->ends, uint32_t))
    return false;
  const uint32_t *ends = BUFFER_ITEMS(&strings->ends, const uint32_t);
  uint32_t start = number == 0 ? 0 : ends[number - 1], length = ends[number] - start;
  *text = (Text){length > 0 ? strings->bytes.bytes + start : "", length};
  return true;
}

/* Safe to repeat. */
void shared_strings_close(SharedStrings *strings);

#endif
