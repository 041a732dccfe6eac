#include "format/json/report.h"

Problem json_locate_fault(const JsonParser *parser, Text row, JsonPlace start) {
  Problem problem = parser->problem;
  if (parser->fault == JSON_NO_MEMORY)
    return problem;
  json_place_advance(&start, (Text){row.bytes, (size_t)(parser->fault_at - row.bytes)});
  if (parser->fault == JSON_NOT_UTF8 && parser->dialect != JSON_VALUE)
    problem_set(&problem, PROBLEM_USAGE,
                "%s; name the file's encoding, as in encoding = \"CP1252\"",
                parser->problem.message);
  problem.line = start.line;
  problem.position = start.column + 1;
  return problem;
}

DecodeStatus json_report_fault(const JsonParser *parser, Text row, JsonPlace start,
                               Decoded *decoded) {
  decoded->problem = json_locate_fault(parser, row, start);
  /* Only a line end shows for certain where a malformed row stops. */
  if (parser->fault != JSON_UNFIT &&
      !(parser->fault == JSON_MALFORMED && parser->dialect == JSON_LINES))
    return DECODE_FAILED;
  decoded->problem.raw = row;
  return DECODE_BAD_ROW;
}

DecodeStatus json_report_drafts(const Drafts *drafts, Arena *arena, Decoded *decoded) {
  if (drafts->count == 0)
    return DECODE_MORE;
  return drafts_to_batch(drafts, arena, &decoded->batch) ? DECODE_BATCH
                                                         : json_report_no_memory(decoded);
}

DecodeStatus json_report_no_memory(Decoded *decoded) {
  problem_no_memory(&decoded->problem);
  return DECODE_FAILED;
}
