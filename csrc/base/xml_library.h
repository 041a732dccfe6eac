/* A parser of XML, which comes from `weir.xml_core`. format/xlsx/xml.h is its one user. */
#ifndef WEIR_BASE_XML_LIBRARY_H
#define WEIR_BASE_XML_LIBRARY_H

#include "base/text.h"

/* Texts are UTF-8. `attributes` has names and values in turn, and then NULL. */
typedef struct XmlCallbacks {
  void *(*alloc)(size_t size);
  void *(*resize)(void *block, size_t size);
  void (*release)(void *block);
  void (*start)(void *client, const char *name, const char **attributes);
  void (*end)(void *client, const char *name);
  void (*text)(void *client, const char *bytes, int length);
  void (*doctype)(void *client, const char *name, const char *system, const char *public,
                  int has_subset);
} XmlCallbacks;

typedef struct XmlLibrary {
  void *(*open)(const XmlCallbacks *callbacks, void *client); /* NULL without memory */
  const char *(*parse)(void *parser, Text bytes, bool last);  /* returns the fault, or NULL */
  void (*stop)(void *parser);                                 /* from a callback */
  void (*close)(void *parser);
} XmlLibrary;

#endif
