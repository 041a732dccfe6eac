/*
 * Reads one XML part of a workbook, which nobody vouches for. A document type is refused, so no
 * entity expands, and the parser has a budget, which ends endless nesting, tags and new names.
 */
#ifndef WEIR_FORMAT_XLSX_XML_H
#define WEIR_FORMAT_XLSX_XML_H

#include "base/buffer.h"
#include "base/problem.h"
#include "base/xml_library.h"

typedef struct Xml Xml;

/* Names come without their prefix. A handler that returns false has set the problem. */
typedef struct XmlHandlers {
  bool (*start)(Xml *xml, const char *name, const char **attributes);
  bool (*end)(Xml *xml, const char *name); /* may be NULL, as may `text` */
  bool (*text)(Xml *xml, Text text);
} XmlHandlers;

/* The first member of its user's struct. Zero it, then set the first two. It must not move. */
struct Xml {
  const XmlLibrary *library;
  const XmlHandlers *handlers;
  void *parser;
  size_t depth;     /* of the element in hand; the root's is 1 */
  size_t allocated; /* by the parser, in all */
  bool has_ended;   /* after the last bytes, or a problem */
  Problem problem;
};

/* Takes a block at most, and returns false if there is a problem. */
bool xml_feed(Xml *xml, Text bytes, bool last);

void xml_close(Xml *xml);

/* A problem of data, for a part that no spreadsheet would write. Returns false. */
bool xml_refuse(Xml *xml, const char *fault);

static inline const char *xml_local_name(const char *name) {
  for (const char *at = name; *at != '\0'; at++) {
    if (*at == ':')
      return at + 1;
  }
  return name;
}

static inline bool xml_is(const char *name, const char *wanted) {
  return name[0] == wanted[0] && (wanted[1] == '\0' ? name[1] == '\0' : strcmp(name, wanted) == 0);
}

#endif
