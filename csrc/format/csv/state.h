/*
 * What the parts of the CSV decoder share. A file goes through the phases in order: lines to skip,
 * the header, types to infer, then rows.
 */
#ifndef WEIR_FORMAT_CSV_STATE_H
#define WEIR_FORMAT_CSV_STATE_H

#include "format/csv/batch.h"
#include "format/csv/footer.h"
#include "format/csv/scan.h"
#include "format/decoder.h"

/* A longer opening is looked at again only when it has doubled. */
enum { CSV_LIVE_BYTES = 1 << 16 };

typedef enum Phase { PHASE_SKIP, PHASE_HEADER, PHASE_INFER, PHASE_ROWS } Phase;

typedef struct CsvDecoder {
  Decoder decoder;
  CsvOptions options;
  Phase phase;
  int64_t skipped;
  size_t tried;       /* the bytes that were too few for the phase, or 0 */
  bool after_cr;      /* the last row ended at a CR, whose LF may be still to come */
  uint32_t wanted;    /* rows to scan: few after a bad one, since those past the next are wasted */
  bool is_copy;       /* it works on another thread, and borrows the columns */
  bool doubts_quotes; /* the file is tab-separated, and may know no quoting */
  CsvColumns columns, common; /* of this file, and of all or else the first */
  uint8_t *spellings;         /* see CsvRows */
  Arena file_arena, common_arena;
  CsvScan scan;
  size_t offset;     /* of the next byte, from the file's first row */
  CsvFooter *footer; /* NULL without `skip_last` */
} CsvDecoder;

/* The decoder's arguments. `rest` is what has not been consumed. */
typedef struct Work {
  Text rest;
  bool last;
  Arena *arena;
  Decoded *decoded;
} Work;

/* The problem is with the row at the front. */
static inline DecodeStatus csv_fail(Work *work) {
  work->decoded->problem.line = work->decoded->lines;
  return DECODE_FAILED;
}

static inline DecodeStatus csv_fail_no_memory(Work *work) {
  problem_no_memory(&work->decoded->problem);
  return csv_fail(work);
}

/* decoder.c */

void csv_consume(CsvDecoder *csv, Work *work, size_t length, int64_t lines);

/* Consumes up to `end`, and the line end that is there. */
void csv_consume_to_line_end(CsvDecoder *csv, Work *work, size_t end);

/* faults.c: what is wrong with the row at the front, if it is not merely unfinished */

DecodeStatus csv_wait_for_row(const CsvDecoder *csv, Work *work);

DecodeStatus csv_refuse_encoding(Work *work, Text row);

DecodeStatus csv_refuse_width(Work *work);

/* For a scan that found no row. */
DecodeStatus csv_report_stop(CsvDecoder *csv, Work *work);

DecodeStatus csv_reject_first_row(CsvDecoder *csv, Work *work);

/* opening.c: a phase that is done moves on to the next, and returns DECODE_MORE or DECODE_HEADER */

DecodeStatus csv_skip_lines(CsvDecoder *csv, Work *work);

DecodeStatus csv_read_header(CsvDecoder *csv, Work *work);

/* Looks at the first rows without consuming them, passing over ragged ones. */
DecodeStatus csv_infer_types(CsvDecoder *csv, Work *work);

/* rows.c */

/* Whether a scanned row may as well be several, of a file in which quotes are plain text. */
bool csv_may_have_merged_rows(const CsvDecoder *csv, const char *bytes, uint32_t row);

/* The scanned rows as far as they are sound, and in `*taken` how many those were. */
CsvRows *csv_take_rows(const CsvDecoder *csv, const Work *work, uint32_t *taken);

DecodeStatus csv_decode_rows(CsvDecoder *csv, Work *work);

#endif
