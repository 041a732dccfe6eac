#include "format/xlsx/xml.h"

#include "base/memory.h"

/* The parser reuses its blocks, so what it has ever asked for stays near what it holds. */
enum { BUDGET_MIB = 16 };

/* Its allocator is told nothing of whom it serves. */
static _Thread_local Xml *parsing;

static bool has_problem(const Xml *xml) {
  return xml->problem.code != PROBLEM_NONE;
}

static void *resize(void *block, size_t size) {
  if (size > ((size_t)BUDGET_MIB << 20) - parsing->allocated) {
    problem_set(&parsing->problem, PROBLEM_LIMIT,
                "the workbook's XML nests too deeply, or has tags too long or too many in kind, to "
                "be read in %d MiB",
                BUDGET_MIB);
    return NULL;
  }
  parsing->allocated += size;
  void *resized = memory_resize(block, size);
  if (resized == NULL)
    problem_no_memory(&parsing->problem);
  return resized;
}

static void *allocate(size_t size) {
  return resize(NULL, size);
}

static void stop_unless(const Xml *xml, bool goes_on) {
  if (!goes_on)
    xml->library->stop(xml->parser);
}

static void on_start(void *client, const char *name, const char **attributes) {
  Xml *xml = client;
  xml->depth++;
  if (!has_problem(xml))
    stop_unless(xml, xml->handlers->start(xml, xml_local_name(name), attributes));
}

static void on_end(void *client, const char *name) {
  Xml *xml = client;
  if (!has_problem(xml) && xml->handlers->end != NULL)
    stop_unless(xml, xml->handlers->end(xml, xml_local_name(name)));
  xml->depth--;
}

static void on_text(void *client, const char *bytes, int length) {
  Xml *xml = client;
  if (!has_problem(xml) && xml->handlers->text != NULL)
    stop_unless(xml, xml->handlers->text(xml, (Text){bytes, (size_t)length}));
}

static void on_doctype(void *client, const char *name, const char *system, const char *public,
                       int has_subset) {
  (void)name;
  (void)system;
  (void)public;
  (void)has_subset;
  stop_unless(client, xml_refuse(client, "its XML declares a document type"));
}

bool xml_feed(Xml *xml, Text bytes, bool last) {
  static const XmlCallbacks callbacks = {allocate, resize,  memory_free, on_start,
                                         on_end,   on_text, on_doctype};
  parsing = xml;
  if (xml->parser == NULL)
    xml->parser = xml->library->open(&callbacks, xml);
  const char *fault = xml->parser != NULL ? xml->library->parse(xml->parser, bytes, last) : NULL;
  parsing = NULL;
  if (fault != NULL && !has_problem(xml))
    problem_set(&xml->problem, PROBLEM_DATA, "not a valid workbook: its XML is broken: %s", fault);
  xml->has_ended = last || has_problem(xml);
  if (xml->has_ended)
    xml_close(xml);
  return !has_problem(xml);
}

void xml_close(Xml *xml) {
  if (xml->parser != NULL)
    xml->library->close(xml->parser);
  xml->parser = NULL;
}

bool xml_refuse(Xml *xml, const char *fault) {
  return problem_set(&xml->problem, PROBLEM_DATA, "not a valid workbook: %s", fault);
}
