/* CSV as RFC 4180 has it, and as people save it. docs/csv.md has the rules. */
#ifndef WEIR_FORMAT_CSV_DECODER_H
#define WEIR_FORMAT_CSV_DECODER_H

#include "format/csv/options.h"
#include "format/decoder.h"

/* NULL without memory. */
Decoder *csv_decoder_new(const CsvOptions *options);

#endif
