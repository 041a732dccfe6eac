/* How a call of either JSON decoder ends. */
#ifndef WEIR_FORMAT_JSON_REPORT_H
#define WEIR_FORMAT_JSON_REPORT_H

#include "format/decoder.h"
#include "format/json/parser.h"

/* The parser's fault, which is in `row`, whose first byte is at `start`. */
Problem json_locate_fault(const JsonParser *parser, Text row, JsonPlace start);

/* That fault as a bad row, unless it is not the row's own. */
DecodeStatus json_report_fault(const JsonParser *parser, Text row, JsonPlace start,
                               Decoded *decoded);

/* The drafts as a batch; if there are none, a wish for more bytes. */
DecodeStatus json_report_drafts(const Drafts *drafts, Arena *arena, Decoded *decoded);

DecodeStatus json_report_no_memory(Decoded *decoded);

#endif
