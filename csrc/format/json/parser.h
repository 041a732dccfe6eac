/* JSON text to drafts of values, as RFC 8259 has it. */
#ifndef WEIR_FORMAT_JSON_PARSER_H
#define WEIR_FORMAT_JSON_PARSER_H

#include "base/problem.h"
#include "format/json/draft.h"
#include "format/json/keys.h"
#include "format/json/scan.h"

typedef enum JsonDialect {
  JSON_VALUE,    /* a value by itself */
  JSON_DOCUMENT, /* an outermost object is a row */
  JSON_LINES,    /* so it is here, and a line end is no white space */
} JsonDialect;

typedef enum JsonFault {
  JSON_MALFORMED,
  JSON_UNFIT, /* it may be JSON, but no value can hold it unchanged */
  JSON_NOT_UTF8,
  JSON_NO_MEMORY,
} JsonFault;

typedef struct JsonParser {
  JsonDialect dialect;
  bool takes_nan; /* and the infinities, as Python writes them */
  JsonStringScan *scan;
  JsonKeys keys;
  Buffer stack; /* of Value: what the open arrays and objects hold so far */
  const char *end;
  /* after a failure */
  JsonFault fault;
  const char *fault_at;
  Problem problem; /* with no place */
} JsonParser;

/* A parser needs json_parser_restart before its first text. */
void json_parser_open(JsonParser *parser, JsonDialect dialect, bool takes_nan, uint64_t seed);

/* Values stand on their text and on `arena`, and all texts must last until the next restart. */
void json_parser_restart(JsonParser *parser, Arena *arena);

/*
 * Parses the value at the front of `text`, and returns its end; NULL after a fault. The parser
 * does not watch for the end of the text: a byte at which it must stop, such as a line end in
 * JSON_LINES, has to be in the text or right after it, and DECODER_PADDING has to follow.
 */
const char *json_parse(JsonParser *parser, Text text, Value *draft);

/* Makes any text fit for json_parse, as a copy. False, with a fault, without memory. */
bool json_terminate(JsonParser *parser, Text *text);

/* Sets a fault that shows what stands at the start of `rest` instead. Returns NULL. */
const char *json_expected(JsonParser *parser, const char *what, Text rest);

void json_parser_free(JsonParser *parser);

#endif
